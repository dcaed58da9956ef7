/* Takes and saves checkpoints, and proposes the zone's progress reports. */
#include "engine/checkpoint.h"

#include "engine/anomalies.h"
#include "engine/jobs.h"
#include "engine/outbox.h"
#include "state/snapshot.h"

enum { CHECKPOINT_BYTES = 8 << 20, RETRY_MS = 1000, REPORT_DELAY_MS = 200 };

/* The replicated state at one position. It is saved once the jobs up to there are done. */
typedef struct {
    skep_task task;
    const Runtime *runtime;
    guint64 position;
    GBytes *snapshot;
    char *stale_reason;
    gboolean must_invalidate; /* Until the event that invalidates all tables is stored. */
    GTree *open_claims;
    RecordBatch *batch; /* Each try adds to it. */

    gboolean is_running;
    LogFingerprint fingerprint;
    GTree *finished; /* The claims whose saved progress it replaces, as a set. */
    guint64 trim_before;
    GError *error;
} Checkpoint;

struct Checkpoints {
    guint64 saved_position;
    gboolean is_stale;        /* At the last request. */
    gboolean must_invalidate; /* The zone became stale, or resumed, since the last was taken. */
    guint64 entries;          /* Since the last was taken. */
    guint64 bytes;
    gboolean is_requested;
    Checkpoint *next;
    guint64 retry_ms;

    guint64 report_ms; /* When to report, or 0. */
    guint64 report_ticket;
};

struct Checkpoints *checkpoints_new(void)
{
    return g_new0(struct Checkpoints, 1);
}

static void checkpoint_free(Checkpoint *checkpoint)
{
    g_bytes_unref(checkpoint->snapshot);
    g_free(checkpoint->stale_reason);
    g_tree_unref(checkpoint->open_claims);
    g_tree_unref(checkpoint->batch);
    g_tree_unref(checkpoint->finished);
    g_clear_error(&checkpoint->error);
    g_free(checkpoint);
}

void checkpoints_free(struct Checkpoints *checkpoints)
{
    g_clear_pointer(&checkpoints->next, checkpoint_free);
    g_free(checkpoints);
}

static void save_checkpoint(skep_task *task)
{
    Checkpoint *checkpoint = (Checkpoint *)task;
    const skep_host *host = &checkpoint->runtime->host;
    /* A stale zone has dropped work, whose calls may have changed tables without an event. */
    if (checkpoint->must_invalidate && host->announce != NULL &&
        host->announce(host->context, SKEP_EVENTS_INVALIDATE_ALL) != SKEP_OK) {
        error_set(&checkpoint->error, SKEP_UNAVAILABLE, "the host did not store an event");
        return;
    }
    checkpoint->must_invalidate = FALSE;
    RecordBatch *batch = checkpoint->batch;
    batch_put_fingerprint(batch, checkpoint->fingerprint);
    batch_put_checkpoint(batch, checkpoint->snapshot, checkpoint->stale_reason);
    FOR_EACH_NODE (claim, checkpoint->finished)
        batch_put_progress(batch, number_key(claim), NULL);
    if (batch_save(batch, host, &checkpoint->error) && host->save_snapshot != NULL &&
        host->save_snapshot(host->context, checkpoint->position, bytes_view(checkpoint->snapshot),
                            checkpoint->trim_before) != SKEP_OK)
        runtime_log(checkpoint->runtime, SKEP_LOG_WARNING, "the order did not store a snapshot");
}

static void finish_checkpoint(Engine *engine, skep_task *task)
{
    struct Checkpoints *checkpoints = engine->checkpoints;
    Checkpoint *checkpoint = (Checkpoint *)task;
    checkpoint->is_running = FALSE;
    if (checkpoint->error != NULL) {
        runtime_log(&engine->runtime, SKEP_LOG_WARNING, "%s", checkpoint->error->message);
        checkpoints->retry_ms = engine_now(engine) + RETRY_MS;
        return;
    }
    FOR_EACH_NODE (claim, checkpoint->finished)
        g_tree_remove(jobs_saved_progress(engine), g_tree_node_key(claim));
    checkpoints->saved_position = checkpoint->position;
    g_clear_pointer(&checkpoints->next, checkpoint_free);
}

static void take_checkpoint(Engine *engine)
{
    struct Checkpoints *checkpoints = engine->checkpoints;
    Checkpoint *checkpoint = g_new(Checkpoint, 1);
    *checkpoint = (Checkpoint){.task = {save_checkpoint, finish_checkpoint},
                               .runtime = &engine->runtime,
                               .position = engine->replicated->last.position,
                               .snapshot = replicated_snapshot(engine->replicated),
                               .stale_reason = g_strdup(engine->stale_reason),
                               .must_invalidate = checkpoints->must_invalidate,
                               .open_claims = number_tree_new(NULL),
                               .batch = batch_new(),
                               .finished = number_tree_new(NULL)};
    FOR_EACH_NODE (node, engine->replicated->claims)
        g_tree_insert(checkpoint->open_claims, number_new(number_key(node)), checkpoint);
    anomalies_erase_dropped(engine, checkpoint->batch);
    checkpoints->next = checkpoint;
    checkpoints->entries = checkpoints->bytes = 0;
    checkpoints->is_requested = checkpoints->must_invalidate = FALSE;
}

static void start_saving(Engine *engine, Checkpoint *checkpoint)
{
    g_tree_remove_all(checkpoint->finished);
    FOR_EACH_NODE (node, jobs_saved_progress(engine)) {
        guint64 claim = number_key(node);
        if (claim <= checkpoint->position &&
            g_tree_lookup(checkpoint->open_claims, &claim) == NULL &&
            !registry_awaits(engine->replicated->registry, claim, engine->runtime.host.zone))
            g_tree_insert(checkpoint->finished, number_new(claim), NULL);
    }
    g_clear_error(&checkpoint->error);
    checkpoint->fingerprint = engine->replicated->last;
    checkpoint->trim_before = MIN(replicated_needed_from(engine->replicated), checkpoint->position);
    checkpoint->is_running = TRUE;
    engine->runtime.host.run(engine->runtime.host.context, &checkpoint->task);
}

void checkpoints_on_loaded(Engine *engine)
{
    engine->checkpoints->saved_position = engine->replicated->last.position;
    engine->checkpoints->is_stale = engine->stale_reason != NULL;
}

void checkpoints_on_entry(Engine *engine, gsize size)
{
    engine->checkpoints->entries++;
    engine->checkpoints->bytes += size;
}

void checkpoints_request(Engine *engine)
{
    struct Checkpoints *checkpoints = engine->checkpoints;
    gboolean is_stale = engine->stale_reason != NULL;
    checkpoints->must_invalidate |= is_stale != checkpoints->is_stale;
    checkpoints->is_stale = is_stale;
    checkpoints->is_requested = TRUE;
}

void checkpoints_replace(Engine *engine)
{
    struct Checkpoints *checkpoints = engine->checkpoints;
    if (checkpoints->next != NULL && !checkpoints->next->is_running) {
        checkpoints->must_invalidate |= checkpoints->next->must_invalidate;
        g_clear_pointer(&checkpoints->next, checkpoint_free);
    }
    checkpoints_request(engine);
}

static guint64 count_applied(const Engine *engine)
{
    guint64 changes = engine->replicated->changes;
    return changes - MIN(changes, jobs_backlog_count(engine));
}

static gboolean has_news(const Engine *engine)
{
    const Member *member = g_tree_lookup(engine->replicated->members, engine->runtime.host.zone);
    if (!engine->has_joined || outbox_is_pending(engine, engine->checkpoints->report_ticket))
        return FALSE;
    return count_applied(engine) != member->applied ||
           anomalies_count_diverged(engine) != member->diverged ||
           engine->checkpoints->saved_position != member->checkpoint ||
           g_strcmp0(anomalies_name_tables(engine), member->diverged_tables) != 0;
}

static gboolean is_due(const Engine *engine)
{
    const struct Checkpoints *checkpoints = engine->checkpoints;
    /* Each zone reports each checkpoint in an entry, and those alone must not call for the next. */
    guint64 entries = MAX(engine->runtime.options.checkpoint_entries,
                          2 * (guint64)g_tree_nnodes(engine->replicated->members));
    return checkpoints->is_requested || checkpoints->bytes >= CHECKPOINT_BYTES ||
           checkpoints->entries >= entries;
}

guint64 checkpoints_awaited_position(const Engine *engine)
{
    const Checkpoint *next = engine->checkpoints->next;
    return next != NULL && jobs_done_through(engine, next->position) ? next->position : 0;
}

void checkpoints_pump(Engine *engine)
{
    struct Checkpoints *checkpoints = engine->checkpoints;
    if (!engine_may_work(engine))
        return;
    if (checkpoints->next == NULL && is_due(engine))
        take_checkpoint(engine);
    Checkpoint *next = checkpoints->next;
    if (next != NULL && !next->is_running && jobs_done_through(engine, next->position) &&
        next->position <= engine->agreed_through && engine_is_due(engine, checkpoints->retry_ms))
        start_saving(engine, next);
    if (checkpoints->report_ms == 0 && has_news(engine))
        checkpoints->report_ms = engine_now(engine) + REPORT_DELAY_MS;
    if (checkpoints->report_ms != 0)
        engine_wake_by(engine, checkpoints->report_ms);
}

void checkpoints_tick(Engine *engine)
{
    struct Checkpoints *checkpoints = engine->checkpoints;
    if (checkpoints->report_ms == 0 || engine_now(engine) < checkpoints->report_ms)
        return;
    checkpoints->report_ms = 0;
    Value *report = fields("uuus", count_applied(engine), checkpoints->saved_position,
                           anomalies_count_diverged(engine), anomalies_name_tables(engine));
    checkpoints->report_ticket = outbox_propose(engine, PROPOSAL_PROGRESS, report, NULL, NULL);
}
