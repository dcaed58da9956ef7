/* Takes each publication from its claim, through its job, to the end of that claim. */
#include "file_scan/publications.h"

#include "engine/claims.h"
#include "engine/jobs.h"
#include "engine/outbox.h"
#include "file_scan/deferral.h"
#include "file_scan/inspection.h"

enum {
    /*
     * The tables of one claim wait for each other in every zone. So a claim has just one, unless so
     * many are due that a claim for each would be slow; and then no more than are quickly copied.
     */
    MANY_TABLES = 64,
    FOLDERS_PER_CLAIM = 100,
    BYTES_PER_CLAIM = 256 << 20,
    /* How long a claim may keep others waiting while this zone applies earlier changes. */
    BEHIND_WAIT_MS = 5000,
};

typedef struct {
    GQueue cases;
    Suspects *suspects;
    guint64 ticket;
    guint64 position;   /* Its claim's, once that is made. */
    guint64 granted_ms; /* Or 0. */
} Publication;

static void publication_free(Publication *publication)
{
    g_queue_clear_full(&publication->cases, (GDestroyNotify)case_free);
    g_ptr_array_unref(publication->suspects);
    g_free(publication);
}

GPtrArray *publications_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)publication_free);
}

static Publication *find_by_claim(const Engine *engine, guint64 position)
{
    FOR_EACH (Publication, publication, engine->file_scan->publications) {
        if (publication->position == position)
            return publication;
    }
    return NULL;
}

gboolean publications_await(const Engine *engine, guint64 claim)
{
    return find_by_claim(engine, claim) != NULL;
}

/* Only a change that is agreed shows that the job has ended, so that the verdicts may be read. */
static void conclude(Engine *engine, Publication *publication, gboolean is_agreed)
{
    FileScan *scan = engine->file_scan;
    FOR_EACH (const Suspect, suspect, publication->suspects) {
        Verdict verdict = is_agreed ? suspect->verdict : VERDICT_UNKNOWN;
        scan->counts.published += verdict == VERDICT_CHANGED;
        scan->counts.deferred += verdict == VERDICT_UNKNOWN;
        (verdict == VERDICT_UNKNOWN ? scan_close : scan_settle)(scan, suspect);
    }
    while (!g_queue_is_empty(&publication->cases))
        case_requeue(g_queue_pop_head(&publication->cases), &scan->to_publish);
    outbox_abandon(engine, publication->ticket);
    g_ptr_array_remove(scan->publications, publication);
}

void publications_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change)
{
    Publication *publication = find_by_claim(engine, claim->position);
    if (publication != NULL)
        conclude(engine, publication, change != NULL);
}

/* With a change, the job keeps its locks until the claim ends, as a write's does. */
static void finish(Engine *engine, Job *job)
{
    const InspectionWork *work = (InspectionWork *)job->work;
    Publication *publication = find_by_claim(engine, job->id);
    if (job->has_failed)
        runtime_log_write(&engine->runtime, SKEP_LOG_WARNING, job->id,
                          "the files that a scan has found cannot be published yet: %s",
                          job->work->error->message);
    claims_publish(engine, job->id, (ClaimResult){work->change, .conflicts = work->conflicts});
    if (publication != NULL && work->change == NULL)
        conclude(engine, publication, !job->has_failed);
    if (work->change == NULL || job->claim_state != CLAIM_OPEN)
        jobs_end(engine, job);
    else
        jobs_release_records(engine, job);
}

static const JobKind PUBLISH_FILES = {
    .size = sizeof(InspectionWork),
    .traits = JOB_HOLDS_CLAIM | JOB_IGNORES_BARRIER | JOB_NEVER_WAITS,
    .run = work_find_changes,
    .finish = finish,
    .clear = inspection_work_clear,
    .rewrites = job_never_rewrites,
};

gboolean publications_on_claim_granted(Engine *engine, const Claim *claim)
{
    FOR_EACH (Publication, publication, engine->file_scan->publications) {
        if (claim->ticket != publication->ticket ||
            claim->incarnation != engine->runtime.host.incarnation)
            continue;
        publication->position = claim->position;
        if (publication->granted_ms != 0) /* A snapshot grants it again. */
            return TRUE;
        publication->granted_ms = MAX(engine_now(engine), 1);
        InspectionWork *work = (InspectionWork *)jobs_add(engine, &PUBLISH_FILES, claim)->work;
        work->suspects = g_ptr_array_ref(publication->suspects);
        return TRUE;
    }
    return FALSE;
}

static void on_claim_taken(Engine *engine, void *publication, const GError *error G_GNUC_UNUSED)
{
    ((Publication *)publication)->position = engine->replicated->last.position;
}

static guint64 count_bytes(const Case *each)
{
    guint64 bytes = 0;
    for (guint i = each->taken; i < MIN(each->suspects->len, each->taken + FOLDERS_PER_CLAIM); i++)
        bytes += ((const Suspect *)each->suspects->pdata[i])->bytes;
    return bytes;
}

static void take_cases(Engine *engine, Publication *publication, Scope *scope)
{
    FileScan *scan = engine->file_scan;
    GQueue *due = &scan->to_publish;
    scan->joins_claims |= due->length >= MANY_TABLES;
    guint64 bytes = 0;
    do {
        Case *each = g_queue_pop_head(due);
        bytes += count_bytes(each);
        g_queue_push_tail(&publication->cases, each);
        case_take(each, publication->suspects, FOLDERS_PER_CLAIM);
        scope_add_object(scope, each->table);
    } while (scan->joins_claims && deferral_find_next(engine, due) &&
             publication->suspects->len < FOLDERS_PER_CLAIM &&
             bytes + count_bytes(g_queue_peek_head(due)) <= BYTES_PER_CLAIM);
    scan->joins_claims &= due->length > 0;
}

static void propose(Engine *engine)
{
    Publication *publication = g_new0(Publication, 1);
    publication->suspects = suspects_new();
    g_autoptr(Scope) scope = scope_new();
    take_cases(engine, publication, scope);
    g_ptr_array_add(engine->file_scan->publications, publication);
    Value *terms = value_new_struct();
    value_set(terms, CLAIM_SCOPE, scope_encode(scope));
    value_set(terms, CLAIM_METHOD, value_new_string(CLAIM_METHOD_OF_SCAN));
    value_set_u64(terms, CLAIM_LEASE_MS, engine->runtime.options.claim_lease_ms);
    publication->ticket =
        outbox_propose(engine, PROPOSAL_CLAIM, terms, on_claim_taken, publication);
}

static void give_up_if_stuck(Engine *engine, Publication *publication)
{
    guint64 position = publication->position;
    /* A snapshot may have stood in for the entries that made or ended its claim. */
    gboolean is_lost = position == 0 ? !outbox_is_pending(engine, publication->ticket)
                                     : g_tree_lookup(engine->replicated->claims, &position) == NULL;
    if (!is_lost && (jobs_state_of(engine, position) != OWN_JOB_QUEUED ||
                     !engine_is_due(engine, publication->granted_ms + BEHIND_WAIT_MS)))
        return;
    if (position != 0)
        jobs_cancel(engine, position);
    claims_end(engine, position, NULL);
    conclude(engine, publication, FALSE);
}

void publications_pump(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    for (guint i = scan->publications->len; i-- > 0;)
        give_up_if_stuck(engine, scan->publications->pdata[i]);
    while (!engine->is_paused &&
           scan->publications->len < (engine->runtime.options.workers + 1) / 2 &&
           deferral_find_next(engine, &scan->to_publish))
        propose(engine);
}
