/* Begins each scan, takes it through its stages, and answers the commands about it. */
#include "file_scan/file_scan.h"

#include "engine/command.h"
#include "engine/journal.h"
#include "file_scan/catalog_folders.h"
#include "file_scan/emptied.h"
#include "file_scan/incoming.h"
#include "file_scan/publications.h"
#include "file_scan/retries.h"
#include "file_scan/survey.h"
#include "file_scan/visits.h"

enum {
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30000,
    SWEEP_INTERVALS = 60, /* Of the scan, between two sweeps of the incoming folders. */
};

/* What a survey needs on its worker, and keeps for the next. */
typedef struct Surveyor {
    skep_task task; /* It is no background job, as a long check would keep it waiting. */
    const Runtime *runtime;
    Ruleset *rules;
    CatalogFolders *catalog;
    guint64 journal_time;
    GHashTable *sparse, *orphans;
    guint64 sweep_ms;

    gboolean sweeps;
    Suspects *suspects;
    guint listings;
    GError *error;
} Surveyor;

static GHashTable *text_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

FileScan *file_scan_new(void)
{
    Surveyor surveyor = {
        .catalog = catalog_folders_new(), .sparse = text_set_new(), .suspects = suspects_new()};
    FileScan scan = {.backoff = {FIRST_RETRY_MS, LONGEST_RETRY_MS, 0},
                     .surveyor = g_memdup2(&surveyor, sizeof surveyor),
                     .open = text_set_new(),
                     .visits = visits_new(),
                     .publications = publications_new(),
                     .emptied = suspects_new(),
                     .held =
                         g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)key_unref),
                     .confirmed = text_set_new(),
                     .retries = retries_new()};
    return g_memdup2(&scan, sizeof scan);
}

static void surveyor_free(Surveyor *surveyor)
{
    g_clear_pointer(&surveyor->rules, ruleset_unref);
    catalog_folders_free(surveyor->catalog);
    g_hash_table_unref(surveyor->sparse);
    g_clear_pointer(&surveyor->orphans, g_hash_table_unref);
    g_ptr_array_unref(surveyor->suspects);
    g_clear_error(&surveyor->error);
    g_free(surveyor);
}

void file_scan_free(FileScan *scan)
{
    surveyor_free(scan->surveyor);
    g_free(scan->error);
    g_hash_table_unref(scan->open);
    g_queue_clear_full(&scan->to_visit, (GDestroyNotify)case_free);
    g_queue_clear_full(&scan->to_publish, (GDestroyNotify)case_free);
    g_ptr_array_unref(scan->visits);
    g_ptr_array_unref(scan->publications);
    g_ptr_array_unref(scan->emptied);
    g_tree_unref(scan->held);
    g_hash_table_unref(scan->confirmed);
    g_tree_unref(scan->retries);
    g_free(scan);
}

/* ---- Surveying ---- */

static void run_survey(skep_task *task)
{
    Surveyor *surveyor = (Surveyor *)task;
    const Runtime *runtime = surveyor->runtime;
    const Mirror mirror = {&runtime->host, runtime->board, .rules = surveyor->rules};
    g_auto(Metastore) metastore = metastore_open(runtime->host.connector, &runtime->options);
    Survey survey = {&mirror, surveyor->catalog->paths, surveyor->sparse, surveyor->suspects, 0};
    if (catalog_folders_refresh(surveyor->catalog, &mirror, &metastore, &surveyor->error) &&
        survey_run(&survey, &surveyor->error) && surveyor->sweeps)
        incoming_sweep(&mirror, &surveyor->orphans);
    surveyor->listings = survey.listings;
}

/* Takes `error`, which is NULL unless the scan has failed. */
static void end_scan(Engine *engine, char *error)
{
    FileScan *scan = engine->file_scan;
    guint64 interval_ms = engine->runtime.options.file_scan_ms;
    if (error != NULL && g_strcmp0(error, scan->error) != 0)
        runtime_log(&engine->runtime, SKEP_LOG_WARNING, "the files cannot be scanned: %s", error);
    if (error == NULL)
        backoff_reset(&scan->backoff);
    g_free(scan->error);
    scan->error = error;
    scan->stage = SCAN_RESTING;
    scan->ended = scan->begun;
    scan->is_current |= error == NULL;
    scan->last_counts = scan->counts;
    scan->next_ms = engine_now(engine) +
                    (error != NULL ? MIN(backoff_next(&scan->backoff), interval_ms) : interval_ms);
}

/*
 * When a rule first mirrors many tables, none has an index. A first set removes no file anywhere,
 * so those need no second look. They pause only for a transfer that follows the rule at once.
 */
static void publish_unindexed(Engine *engine, const Suspects *suspects)
{
    FileScan *scan = engine->file_scan;
    g_autoptr(Suspects) unindexed = suspects_new();
    FOR_EACH (Suspect, suspect, suspects) {
        if (suspect->is_unindexed && g_hash_table_add(scan->open, g_strdup(suspect->path)))
            g_ptr_array_add(unindexed, suspect_ref(suspect));
    }
    cases_add(&scan->to_publish, unindexed, visits_after_pause(engine));
}

static void finish_survey(Engine *engine, skep_task *task)
{
    Surveyor *surveyor = (Surveyor *)task;
    FileScan *scan = engine->file_scan;
    g_autoptr(Suspects) suspects = surveyor->suspects;
    g_autoptr(GError) error = g_steal_pointer(&surveyor->error);
    surveyor->suspects = suspects_new();
    scan->counts =
        (ScanCounts){(guint64)g_tree_nnodes(surveyor->catalog->paths), surveyor->listings,
                     .survey_ms = engine_now(engine) - scan->began_ms};
    if (error != NULL) {
        end_scan(engine, g_strdup(error->message));
        return;
    }
    scan->stage = SCAN_VISITING;
    if (!scan->is_current && engine_refusal_reason(engine) == NULL)
        publish_unindexed(engine, suspects);
    g_ptr_array_extend_and_steal(suspects, retries_list_all(engine));
    visits_add(engine, suspects, TRUE);
}

/* A transfer or repair may fetch files long before any index wants them. */
static gboolean any_task_runs(const Engine *engine)
{
    FOR_EACH_NODE (node, engine->replicated->registry->tasks) {
        if (task_is_running(g_tree_node_value(node)))
            return TRUE;
    }
    return FALSE;
}

static void plan_sweep(Engine *engine, Surveyor *surveyor)
{
    surveyor->sweeps = surveyor->sweep_ms <= engine_now(engine) && !any_task_runs(engine);
    if (surveyor->sweeps)
        surveyor->sweep_ms =
            engine_now(engine) + SWEEP_INTERVALS * engine->runtime.options.file_scan_ms;
}

static void begin_scan(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    Surveyor *surveyor = scan->surveyor;
    const Ruleset *rules = engine->replicated->rules;
    if (!journal_collect(engine, &surveyor->journal_time, surveyor->catalog->unread))
        surveyor->catalog->is_read = FALSE;
    if (scan->rules_version != rules->version) {
        surveyor->catalog->is_read = scan->is_current = FALSE;
        g_hash_table_remove_all(surveyor->sparse);
    }
    g_clear_pointer(&surveyor->rules, ruleset_unref);
    surveyor->rules = ruleset_ref(rules);
    surveyor->runtime = &engine->runtime;
    surveyor->task = (skep_task){run_survey, finish_survey};
    plan_sweep(engine, surveyor);
    scan->stage = SCAN_SURVEYING;
    scan->begun++;
    scan->began_ms = engine_now(engine);
    scan->rules_version = rules->version;
    scan->is_wanted = FALSE;
    engine->runtime.host.run(engine->runtime.host.context, &surveyor->task);
}

/* ---- The stages ---- */

static gboolean is_on(const Engine *engine)
{
    return mirror_is_on(&engine->runtime.host, engine->replicated->rules);
}

static gboolean may_scan(const Engine *engine)
{
    return is_on(engine) && engine->has_joined && engine_may_work(engine) &&
           engine->stale_reason == NULL;
}

static void close_cases(FileScan *scan, GQueue *cases)
{
    while (cases->length > 0) {
        Case *each = g_queue_pop_head(cases);
        FOR_EACH (const Suspect, suspect, each->suspects)
            scan_close(scan, suspect);
        scan->counts.deferred += each->suspects->len - each->taken;
        case_free(each);
    }
}

/* Without a rule that mirrors, no folder has a fault, and none is worth remembering. */
static void forget_everything(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    if (folder_board_count_faults(engine->runtime.board) > 0) {
        g_autoptr(Suspects) faulty = retries_list_all(engine);
        FOR_EACH (const Suspect, suspect, faulty)
            folder_board_forget(engine->runtime.board, suspect->path);
    }
    g_tree_remove_all(scan->held);
    g_hash_table_remove_all(scan->confirmed);
    if (scan->stage != SCAN_SURVEYING) {
        g_tree_remove_all(scan->surveyor->catalog->paths);
        scan->surveyor->catalog->is_read = FALSE;
    }
}

static gboolean is_due(Engine *engine)
{
    const FileScan *scan = engine->file_scan;
    /* An emptied folder that a retry has found is counted with the others by a scan. */
    return scan->is_wanted || scan->rules_version != engine->replicated->rules->version ||
           (scan->emptied->len > 0 && scan->error == NULL) || engine_is_due(engine, scan->next_ms);
}

static void advance(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    guint64 stuck = 0;
    if (scan->stage == SCAN_VISITING && visits_are_done(engine, &stuck)) {
        scan->counts.deferred += stuck;
        scan->stage = SCAN_PUBLISHING;
        emptied_decide(engine);
    }
    if (!may_scan(engine))
        close_cases(scan, &scan->to_publish);
    publications_pump(engine);
    if (scan->stage == SCAN_PUBLISHING && scan->to_publish.length + scan->publications->len == 0)
        end_scan(engine, NULL);
    if (scan->stage == SCAN_RESTING && may_scan(engine) && is_due(engine))
        begin_scan(engine);
}

void file_scan_pump(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    if (engine->runtime.host.storage == NULL)
        return;
    if (!is_on(engine))
        forget_everything(engine);
    if (!may_scan(engine))
        close_cases(scan, &scan->to_visit);
    else if (scan->stage != SCAN_VISITING) /* Or that stage might never end. */
        retries_pump(engine);
    visits_pump(engine);
    advance(engine);
}

/* ---- Commands ---- */

static json_t *describe_last(const FileScan *scan)
{
    const ScanCounts *counts = &scan->last_counts;
    return json_pack("{s:I, s:s, s:o*, s:I, s:I, s:I, s:I, s:I, s:i}", "scan",
                     (json_int_t)scan->ended, "state", scan->error != NULL ? "failed" : "done",
                     "error", scan->error != NULL ? json_text(scan->error) : NULL, "folders",
                     (json_int_t)counts->folders, "listings", (json_int_t)counts->listings,
                     "listingMs", (json_int_t)counts->survey_ms, "published",
                     (json_int_t)counts->published, "deferred", (json_int_t)counts->deferred,
                     "held", g_tree_nnodes(scan->held));
}

static json_t *describe_running(guint64 number)
{
    return json_pack("{s:I, s:s}", "scan", (json_int_t)number, "state", "running");
}

json_t *file_scan_describe(const Engine *engine)
{
    const FileScan *scan = engine->file_scan;
    gboolean is_known = scan->rules_version == engine->replicated->rules->version &&
                        (scan->is_current || scan->error != NULL);
    return is_known ? describe_last(scan) : describe_running(scan->ended + 1);
}

static gboolean check_may_scan(const Engine *engine, GError **error)
{
    if (engine_refusal_reason(engine) != NULL)
        return error_set(error, SKEP_CONFLICT, "%s", engine_refusal_reason(engine));
    if (!engine->has_joined)
        return error_set(error, SKEP_UNAVAILABLE, "the zone has not joined yet");
    return is_on(engine) || error_set(error, SKEP_CONFLICT, "this zone mirrors no files");
}

json_t *run_scan_files(Engine *engine, const json_t *arguments G_GNUC_UNUSED, GError **error)
{
    if (!check_may_scan(engine, error))
        return NULL;
    engine->file_scan->is_wanted = TRUE;
    return describe_running(engine->file_scan->begun + 1);
}

json_t *run_confirm_files(Engine *engine, const json_t *arguments, GError **error)
{
    g_autoptr(Key) within = NULL;
    if (!command_read_container(arguments, &within, error) || !check_may_scan(engine, error))
        return NULL;
    if (emptied_confirm(engine, within) == 0)
        return error_set_null(error, SKEP_CONFLICT, "no emptied folder%s waits to be confirmed",
                              within != NULL ? " there" : "");
    return run_scan_files(engine, NULL, error);
}

json_t *run_get_scan(Engine *engine, const json_t *arguments, GError **error)
{
    const FileScan *scan = engine->file_scan;
    guint64 number = member_u64(arguments, "scan");
    if (number == 0 || number > scan->begun + (scan->is_wanted ? 1 : 0))
        return error_set_null(error, SKEP_NOT_FOUND,
                              "scan: this host has made no scan %" G_GUINT64_FORMAT, number);
    if (number <= scan->ended)
        return describe_last(scan);
    return check_may_scan(engine, error) ? describe_running(number) : NULL;
}
