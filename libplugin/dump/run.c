#include "dump/run.h"

void run_init(Run *run, const skep_dump_host *host, const skep_engine_options *options,
              const Terms *terms)
{
    *run = (Run){.host = host,
                 .options = options,
                 .terms = terms,
                 .summary = json_pack("{s:{}}", "progress"),
                 .report = report_new()};
    json_object_clear(run->report.counts);
    json_object_set(run->summary, "counts", run->report.counts);
    g_mutex_init(&run->lock);
}

void run_clear(Run *run)
{
    json_decref(run->summary);
    report_clear(&run->report);
    g_clear_error(&run->failure);
    g_mutex_clear(&run->lock);
}

json_t *run_report(const Run *run)
{
    json_t *report = json_copy(run->summary);
    json_object_set(report, "rows", run->report.rows);
    json_object_set_new(report, "truncated", json_boolean(run->report.is_truncated));
    return report;
}

gboolean run_has_option(const Run *run, const char *flag)
{
    return member_flag(run->terms->options, flag);
}

static void add_to(json_t *counts, const char *counter, guint64 amount)
{
    member_set_u64(counts, counter, member_u64(counts, counter) + amount);
}

void run_count(Run *run, const char *counter, guint64 amount)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    add_to(run->report.counts, counter, amount);
}

void run_add_row(Run *run, json_t *row)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    report_add(&run->report, row);
}

void run_note(Run *run, const Key *key, const char *state, const char *reason)
{
    json_t *row = report_failure(key, reason);
    json_object_set_new(row, "state", json_string(state));
    run_add_row(run, row);
}

/* A later try does not find them again, so the host keeps them. */
static json_t *take_new_removals(Run *run)
{
    json_t *removals = json_array();
    for (; run->told_rows < json_array_size(run->report.rows); run->told_rows++) {
        json_t *row = json_array_get(run->report.rows, run->told_rows);
        if (member_is(row, "state", "removed") && !run_has_option(run, "dryRun"))
            json_array_append(removals, row);
    }
    return removals;
}

gboolean run_goes_on(Run *run, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    g_autoptr(json_t) summary = json_copy(run->summary);
    json_object_set_new(summary, "newRemovals", take_new_removals(run));
    g_autofree char *text = json_to_text(summary);
    gboolean is_cancelled =
        run->host->progress != NULL && run->host->progress(run->host->context, text) != 0;
    return (!is_cancelled && run->failure == NULL) ||
           error_set(error, SKEP_UNAVAILABLE, "it was stopped");
}

gboolean run_announce(const Run *run, const EventBatch *batch, GError **error)
{
    const skep_host listener = {.context = run->host->context, .announce = run->host->announce};
    return run_has_option(run, "dryRun") || event_batch_announce(batch, &listener, error);
}

typedef struct {
    Copied *copied;
    GError **error;
} Copying;

static void take_copy_result(void *argument, skep_status status, skep_bytes text)
{
    const Copying *copying = argument;
    *copying->copied = status != SKEP_OK                   ? COPIED_NO_FILES
                       : bytes_are_text(text, "unchanged") ? COPIED_NOTHING_NEW
                                                           : COPIED_SOME;
    if (status != SKEP_OK && status != SKEP_NOT_FOUND)
        error_set(copying->error, SKEP_CONFLICT, "its files were not copied: %.*s", (int)text.size,
                  text.size > 0 ? (const char *)text.data : "");
}

gboolean run_copy_files(Run *run, const char *from, const char *to, Copied *copied, GError **error)
{
    g_autoptr(GError) problem = NULL;
    run->host->copy(run->host->context, from, to, take_copy_result, &(Copying){copied, &problem});
    if (!run_goes_on(run, error))
        return FALSE;
    if (problem == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&problem));
    return FALSE;
}

typedef struct {
    Run *run;
    const char *name;
    EntryWorker work;
    void *context;
} Phase;

static void leave_undone(Run *run, const char *phase, const json_t *entry)
{
    Key key = entry_key(entry);
    g_autofree char *reason = g_strdup_printf(
        "the run stopped before it had finished with it, in the step \"%s\"", phase);
    run_note(run, &key, "undone", reason);
}

void run_leave_undone(Run *run, const char *phase, const json_t *entries)
{
    FOR_EACH_ITEM (entry, entries)
        leave_undone(run, phase, entry);
}

static void work_on(gpointer entry, gpointer argument)
{
    const Phase *phase = argument;
    Run *run = phase->run;
    g_auto(Metastore) metastore = metastore_open(run->host->connector, run->options);
    g_autoptr(GError) problem = NULL;
    if (run_goes_on(run, &problem) && !phase->work(phase->context, &metastore, entry, &problem) &&
        problem->code == SKEP_CONFLICT) {
        Key key = entry_key(entry);
        run_note(run, &key, "failed", problem->message);
        g_clear_error(&problem);
    }
    if (problem != NULL)
        leave_undone(run, phase->name, entry);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    add_to(json_object_get(run->summary, "progress"), "done", problem == NULL);
    if (run->failure == NULL)
        run->failure = g_steal_pointer(&problem);
}

gboolean run_each(Run *run, const char *phase, const json_t *entries, EntryWorker work,
                  void *context, GError **error)
{
    if (json_array_size(entries) == 0)
        return TRUE;
    json_object_set_new(run->summary, "progress",
                        json_pack("{s:s, s:i, s:I}", "phase", phase, "done", 0, "total",
                                  (json_int_t)json_array_size(entries)));
    Phase shared = {run, phase, work, context};
    GThreadPool *workers = g_thread_pool_new(
        work_on, &shared, (int)member_u64(run->terms->options, "parallel"), FALSE, NULL);
    FOR_EACH_ITEM (entry, entries)
        g_thread_pool_push(workers, entry, NULL);
    g_thread_pool_free(workers, FALSE, TRUE);
    if (run->failure == NULL)
        return TRUE;
    g_propagate_error(error, g_error_copy(run->failure));
    return FALSE;
}
