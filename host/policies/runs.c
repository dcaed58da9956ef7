/* Starts, resumes and cancels runs, and keeps their history. */
#include "host/policies/runs.h"

#include "common/containers.h"
#include "common/json.h"
#include "common/log.h"
#include "common/operation.h"
#include "host/policies/execute.h"
#include "host/policies/records.h"
#include "host/policies/run_totals.h"

enum { MAX_UNFINISHED = 64 };

typedef struct {
    Runs *runs;
    json_t *record; /* Once the run has ended, its rows are only in the saved record. */
    json_t *shown;  /* A copy for those who list runs, without the rows. */
    char *series;   /* Names the records and the local folder that last from run to run. */
    RunTotals *totals;
    GCancellable *stop;
    gboolean has_thread;
} Run;

struct Runs {
    const HostServices *services;
    State *state;
    const Folder *root;
    void (*ended)(void *);
    void *listener;

    /* Saves hold `lock` and may hang, so readers of `all` and `shown` take only this. */
    GMutex view_lock;
    GMutex lock;      /* Guards what follows, and every Run. Take it first. */
    GPtrArray *all;   /* Oldest first. */
    json_t *marks;    /* RunContext's `mark`, for each source and target of a series. */
    Records *unsaved; /* Changes to the runs' records that the state has yet to take. */
    gint64 last_identity;
    guint threads;
    gboolean is_closed;
};

static void run_free(Run *run)
{
    json_decref(run->record);
    json_decref(run->shown);
    g_free(run->series);
    run_totals_free(run->totals);
    g_object_unref(run->stop);
    g_free(run);
}

static gboolean is_unfinished(const Run *run)
{
    return operation_is_running(run->record);
}

static const char *identity_of(const Run *run)
{
    return member_text(run->shown, "runIdentity");
}

static gboolean is_of(const Run *run, const char *policy)
{
    return g_strcmp0(member_text(run->shown, "policy"), policy) == 0;
}

static char *series_of_policy(const char *name)
{
    return g_strconcat(SERIES "/policy-", name, NULL);
}

static void drop_rows(json_t *record)
{
    json_object_del(json_object_get(record, "dump"), "rows");
    json_object_del(json_object_get(record, "load"), "rows");
}

static void publish(Run *run)
{
    json_t *shown = json_deep_copy(run->record);
    drop_rows(shown);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->runs->view_lock);
    json_decref(run->shown);
    run->shown = shown;
}

static void remove_run(Runs *runs, Run *run)
{
    records_add_removal(runs->unsaved, RUNS, identity_of(run));
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->view_lock);
    g_ptr_array_remove(runs->all, run);
}

/* Takes `record`. */
static Run *add_run(Runs *runs, json_t *record)
{
    const char *policy = member_text(record, "policy");
    Run *run = g_new(Run, 1);
    *run = (Run){runs,
                 record,
                 NULL,
                 policy != NULL
                     ? series_of_policy(policy)
                     : g_strconcat(SERIES "/", member_text(record, "type"), "-",
                                   member_text(json_object_get(record, "request"), "series"), NULL),
                 run_totals_new(runs->state, record),
                 g_cancellable_new(),
                 FALSE};
    drop_rows(record);
    publish(run);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->view_lock);
    g_ptr_array_add(runs->all, run);
    runs->last_identity = MAX(runs->last_identity, g_ascii_strtoll(identity_of(run), NULL, 10));
    return run;
}

static gboolean flush(Runs *runs, GError **error)
{
    if (!records_write(runs->state, runs->unsaved, error))
        return FALSE;
    g_tree_remove_all(runs->unsaved);
    return TRUE;
}

static gboolean save_report(const Run *run)
{
    g_autoptr(GError) problem = NULL;
    records_add_json(run->runs->unsaved, RUNS, identity_of(run), run->record);
    if (!flush(run->runs, &problem))
        log_warning("Cannot save a run's report: %s", problem->message);
    return problem == NULL;
}

static void set_elapsed(json_t *record)
{
    gint64 elapsed_ms = unix_now_ms() - member_integer(record, "startedAt");
    member_set_u64(record, "elapsedMs", MAX(0, elapsed_ms));
}

static json_t *describe(const Run *run)
{
    json_t *record = json_deep_copy(run->shown);
    if (operation_is_running(record))
        set_elapsed(record);
    return record;
}

/* Keeps the latest `kept` finished runs of a policy, or of those that have none. */
static void trim(Runs *runs, const char *policy, guint kept)
{
    for (guint i = runs->all->len; i-- > 0;) {
        Run *run = runs->all->pdata[i];
        if (!is_of(run, policy) || is_unfinished(run))
            continue;
        if (kept > 0)
            kept--;
        else
            remove_run(runs, run);
    }
}

static void finish(Run *run, const GError *error)
{
    Runs *runs = run->runs;
    json_t *record = run->record;
    gboolean was_cancelled = error != NULL && g_cancellable_is_cancelled(run->stop);
    operation_end(record, error == NULL   ? NULL
                          : was_cancelled ? "It was cancelled"
                                          : error->message);
    json_object_set_new(record, "cancelled", json_boolean(was_cancelled));
    set_elapsed(record);
    if (error != NULL)
        log_warning("Run %s (%s) failed: %s", identity_of(run),
                    member_text(json_object_get(record, "request"), "series"),
                    member_text(record, "error"));
    run_totals_complete(run->totals, record, runs->unsaved);
    if (save_report(run))
        drop_rows(record);
    publish(run);
    g_autofree char *policy = g_strdup(member_text(record, "policy"));
    trim(runs, policy, OPERATION_HISTORY);
}

static void take_report(void *listener, const char *part, json_t *report)
{
    Run *run = listener;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->runs->lock);
    if (run_totals_take(run->totals, run->record, part, report))
        save_report(run);
    publish(run);
}

static void start_due(Runs *runs);

static gpointer work(gpointer argument)
{
    Run *run = argument;
    Runs *runs = run->runs;
    g_mutex_lock(&runs->lock);
    json_auto_t *policy = json_deep_copy(json_object_get(run->record, "request"));
    g_autofree char *pair =
        g_strjoin(" ", run->series, member_text(policy, "source"), member_text(policy, "target"),
                  member_text(policy, "series"), NULL);
    RunContext context = {
        runs->services, policy,      runs->root, run->series,
        run->stop,      take_report, run,        g_strdup(member_text(runs->marks, pair))};
    g_mutex_unlock(&runs->lock);

    g_autoptr(GError) error = NULL;
    execute_run(&context, &error);
    g_autofree char *mark = context.mark;

    g_mutex_lock(&runs->lock);
    json_object_del(runs->marks, pair);
    json_object_set_new(runs->marks, pair, json_string(mark));
    run->has_thread = FALSE;
    if (error == NULL || !runs->is_closed)
        finish(run, error);
    start_due(runs);
    g_mutex_unlock(&runs->lock);
    runs->ended(runs->listener);
    g_atomic_int_add(&runs->threads, -1);
    return NULL;
}

static void start_due(Runs *runs)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (Run, run, runs->all) {
        if (runs->is_closed || !is_unfinished(run) || !g_hash_table_add(taken, run->series) ||
            run->has_thread)
            continue;
        run->has_thread = TRUE;
        g_atomic_int_inc(&runs->threads);
        g_thread_unref(g_thread_new("run", work, run));
    }
}

Runs *runs_new(const HostServices *services, const Folder *root, void (*ended)(void *),
               void *listener, GError **error)
{
    g_autoptr(Records) saved = records_read(services->state, RUNS, error);
    if (saved == NULL)
        return NULL;
    Runs *runs = g_new(Runs, 1);
    *runs = (Runs){services,
                   services->state,
                   root,
                   ended,
                   listener,
                   .all = g_ptr_array_new_with_free_func((GDestroyNotify)run_free),
                   .marks = json_object(),
                   .unsaved = record_tree_new()};
    g_mutex_init(&runs->lock);
    g_mutex_init(&runs->view_lock);
    FOR_EACH_RECORD (node, saved) {
        g_autoptr(GError) problem = NULL;
        json_t *record = record_json(node, &problem);
        if (record != NULL && operation_is_running(record))
            member_set_u64(record, "interruptions", member_u64(record, "interruptions") + 1);
        if (record != NULL)
            add_run(runs, record);
        else
            log_warning("A run is left out of the history: %s", problem->message);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    start_due(runs);
    return runs;
}

void runs_retry_saves(Runs *runs)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    flush(runs, NULL);
}

void runs_close(Runs *runs)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    runs->is_closed = TRUE;
    FOR_EACH (const Run, run, runs->all)
        g_cancellable_cancel(run->stop);
}

gboolean runs_are_idle(Runs *runs)
{
    return g_atomic_int_get(&runs->threads) == 0;
}

void runs_free(Runs *runs)
{
    g_ptr_array_unref(runs->all);
    json_decref(runs->marks);
    g_tree_unref(runs->unsaved);
    g_mutex_clear(&runs->lock);
    g_mutex_clear(&runs->view_lock);
    g_free(runs);
}

static guint count_unfinished(const Runs *runs, const char *policy)
{
    guint count = 0;
    FOR_EACH (const Run, run, runs->all)
        count += is_of(run, policy) && is_unfinished(run);
    return count;
}

static gboolean has_room(const Runs *runs, const char *policy, GError **error)
{
    if (runs->is_closed)
        return POLICY_FAIL(error, SKEP_UNAVAILABLE, "This host is stopping");
    if (policy != NULL)
        return count_unfinished(runs, policy) == 0 ||
               POLICY_FAIL(error, SKEP_CONFLICT, "The policy %s is running, and runs never overlap",
                           policy);
    return count_unfinished(runs, NULL) < MAX_UNFINISHED ||
           POLICY_FAIL(error, SKEP_CONFLICT,
                       "%d dumps and loads are under way: wait for one to end", MAX_UNFINISHED);
}

json_t *runs_start(Runs *runs, const json_t *policy, const char *trigger, Records *more,
                   GError **error)
{
    static const char *const TYPES[] = {
        [POLICY_DUMP] = "dump", [POLICY_LOAD] = "load", [POLICY_COPY] = "copy"};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    if (!has_room(runs, member_text(policy, "name"), error) || !flush(runs, error))
        return NULL;
    gint64 now = unix_now_ms();
    Run *run = add_run(
        runs,
        json_pack("{so ss ss* ss ss sb sI so}", "runIdentity",
                  json_sprintf("%" G_GINT64_FORMAT, MAX(now, runs->last_identity + 1)), "type",
                  TYPES[policy_kind(policy)], "policy", member_text(policy, "name"), "state",
                  OPERATION_RUNNING, "trigger", trigger, "dryRun", member_flag(policy, "dryRun"),
                  "startedAt", (json_int_t)now, "request", json_deep_copy(policy)));
    if (!record_save(runs->state, RUNS, identity_of(run), run->record, more, error)) {
        remove_run(runs, run); /* It may have been saved all the same. */
        return NULL;
    }
    start_due(runs);
    return describe(run);
}

static Run *find(const Runs *runs, const char *identity, GError **error)
{
    FOR_EACH (Run, run, runs->all)
        if (g_strcmp0(identity_of(run), identity) == 0)
            return run;
    return POLICY_FAIL_NULL(error, SKEP_NOT_FOUND, "This host has no run '%s'", identity);
}

/* The whole report of a run that has ended. */
static json_t *read_report(Runs *runs, const char *identity, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    const Run *run = find(runs, identity, error);
    if (run == NULL)
        return NULL;
    g_autofree char *name = g_strconcat(RUNS "/", identity, NULL);
    g_autoptr(Records) found = records_read(runs->state, name, NULL);
    GTreeNode *node = found != NULL ? g_tree_node_first(found) : NULL;
    json_auto_t *saved = node != NULL ? record_json(node, NULL) : NULL;
    return json_equal(json_object_get(saved, "state"), json_object_get(run->record, "state"))
               ? g_steal_pointer(&saved)
               : json_deep_copy(run->record);
}

json_t *runs_get(Runs *runs, const char *identity, GError **error)
{
    g_mutex_lock(&runs->view_lock);
    const Run *run = find(runs, identity, NULL);
    json_t *running = run != NULL && operation_is_running(run->shown) ? describe(run) : NULL;
    g_mutex_unlock(&runs->view_lock);
    return running ?: read_report(runs, identity, error);
}

json_t *runs_cancel(Runs *runs, const char *identity, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->view_lock);
    Run *run = find(runs, identity, error);
    if (run == NULL)
        return NULL;
    g_cancellable_cancel(run->stop);
    return describe(run);
}

json_t *runs_list(Runs *runs, const char *policy)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->view_lock);
    json_t *list = json_array();
    for (guint i = runs->all->len; i-- > 0;)
        if (policy == NULL || is_of(runs->all->pdata[i], policy))
            json_array_append_new(list, describe(runs->all->pdata[i]));
    return list;
}

gboolean runs_are_under_way(Runs *runs, const char *policy)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    return count_unfinished(runs, policy) > 0;
}

gboolean runs_forget(Runs *runs, const char *policy, Records *more, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&runs->lock);
    g_autofree char *series = series_of_policy(policy);
    FOR_EACH (const Run, run, runs->all)
        if (is_of(run, policy))
            records_add_removal(more, RUNS, identity_of(run));
    if (!flush(runs, error) || !records_remove(runs->state, series, more, error))
        return FALSE;
    trim(runs, policy, 0);
    g_autoptr(GError) problem = NULL;
    if (!folder_remove(runs->root, series, &problem))
        log_warning("The cache of policy %s stays: %s", policy, problem->message);
    return TRUE;
}
