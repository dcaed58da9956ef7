/* Takes each publication from its claim, through its job, to the end of that claim. */
#include "file_scan/publications.h"

#include "engine/background_claims.h"
#include "engine/jobs.h"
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
};

typedef struct {
    GQueue cases;
    Suspects *suspects;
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

/* Only a change that is agreed shows that the job has ended, so that the verdicts may be read. */
static void conclude(Engine *engine, void *owner, gboolean is_agreed)
{
    Publication *publication = owner;
    FileScan *scan = engine->file_scan;
    FOR_EACH (const Suspect, suspect, publication->suspects) {
        Verdict verdict = is_agreed ? suspect->verdict : VERDICT_UNKNOWN;
        scan->counts.published += verdict == VERDICT_CHANGED;
        scan->counts.deferred += verdict == VERDICT_UNKNOWN;
        (verdict == VERDICT_UNKNOWN ? scan_close : scan_settle)(scan, suspect);
    }
    while (!g_queue_is_empty(&publication->cases))
        case_requeue(g_queue_pop_head(&publication->cases), &scan->to_publish);
    g_ptr_array_remove(scan->publications, publication);
}

static void finish(Engine *engine, Job *job)
{
    const InspectionWork *work = (InspectionWork *)job->work;
    if (job->has_failed)
        runtime_log_write(&engine->runtime, SKEP_LOG_WARNING, job->id,
                          "the files that a scan has found cannot be published yet: %s",
                          job->work->error->message);
    background_claims_finish(engine, job, (ClaimResult){work->change, .conflicts = work->conflicts},
                             job->has_failed);
}

static const JobKind PUBLISH_FILES = {
    .size = sizeof(InspectionWork),
    .traits = JOB_HOLDS_CLAIM | JOB_IGNORES_BARRIER | JOB_NEVER_WAITS,
    .run = work_find_changes,
    .finish = finish,
    .clear = inspection_work_clear,
    .rewrites = job_never_rewrites,
};

static void add_job(Engine *engine, const Claim *claim, void *publication)
{
    InspectionWork *work = (InspectionWork *)jobs_add(engine, &PUBLISH_FILES, claim)->work;
    work->suspects = g_ptr_array_ref(((const Publication *)publication)->suspects);
}

static const BackgroundClaimKind PUBLICATION = {CLAIM_METHOD_OF_SCAN, add_job, conclude};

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
    background_claims_propose(engine, &PUBLICATION, publication, scope, FALSE);
}

void publications_pump(Engine *engine)
{
    FileScan *scan = engine->file_scan;
    while (!engine->is_paused &&
           scan->publications->len < (engine->runtime.options.workers + 1) / 2 &&
           deferral_find_next(engine, &scan->to_publish))
        propose(engine);
}
