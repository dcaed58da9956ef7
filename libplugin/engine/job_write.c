/*
 * A write's job begins as EXECUTE. It becomes PUBLISH if its request was sent but cannot be read
 * back yet, and UNDO if its claim expires. So it keeps its locks until its claim ends.
 */
#include "engine/job_kinds.h"

#include "engine/inventory_requests.h"
#include "engine/jobs.h"
#include "engine/known_tables.h"
#include "engine/recent_changes.h"
#include "engine/waits.h"
#include "engine/writes.h"
#include "work/origin/iceberg_commit.h"
#include "work/origin/recovery.h"
#include "work/origin/write.h"

static const JobKind PUBLISH, UNDO;

static gboolean has_inventories(Engine *engine, Job *job)
{
    return inventory_requests_conclude(engine, (WriteWork *)job->work);
}

static void prepare_write(Engine *engine, Job *job)
{
    WriteWork *work = (WriteWork *)job->work;
    Submission *joined = writes_on_job_begun(engine, job->id, &job->work->progress.terms);
    if (joined != NULL) {
        submission_unref(work->submission);
        work->submission = joined;
        work->may_use_ahead = FALSE;
    }
    known_table_free(work->known);
    work->known = known_tables_take(engine, job->work->scope);
    recent_changes_find_unseen(engine, job->work->scope, work->submission->read, &work->unseen);
}

static void pass_on_table(Engine *engine, const Job *job)
{
    WriteWork *work = (WriteWork *)job->work;
    if (work->known == NULL || job->has_failed || job->kind == &PUBLISH || !work->was_sent)
        return;
    if (work->known->read_ms == 0)
        work->known->read_ms =
            work->may_use_ahead ? work->submission->ahead.began_ms : job->began_ms;
    known_tables_put(engine, job->work->scope, g_steal_pointer(&work->known));
}

static gboolean has_made_change(const Work *work)
{
    return ((const WriteWork *)work)->change != NULL;
}

static gboolean always_rewrites(const Work *work G_GNUC_UNUSED)
{
    return TRUE;
}

static void end_or_undo(Engine *engine, Job *job)
{
    if (job->claim_state != CLAIM_EXPIRED || job->work->progress.stage != STAGE_EXECUTING) {
        jobs_end(engine, job);
        return;
    }
    job->kind = &UNDO;
    jobs_requeue(engine, job);
}

static void finish_write(Engine *engine, Job *job)
{
    const WriteWork *work = (WriteWork *)job->work;
    if (job->has_failed && work->was_sent)
        job->kind = &PUBLISH;
    pass_on_table(engine, job);
    gboolean must_go_on =
        job->kind == &PUBLISH || (work->commit.is_inherited && !work->commit.is_stale);
    if (job->has_failed && must_go_on) {
        writes_on_stalled(engine, work);
        if (job->claim_state == CLAIM_OPEN)
            jobs_back_off(engine, job);
    } else {
        waits_release(engine, job);
        if (job->claim_state == CLAIM_OPEN)
            jobs_release_records(engine, job);
        if (job->has_failed)
            writes_on_refused(engine, job->work, work->commit.is_stale);
        else
            writes_on_published(engine, work);
        job->has_failed = FALSE;
    }
    if (job->claim_state != CLAIM_OPEN)
        end_or_undo(engine, job);
}

static void finish_undo(Engine *engine, Job *job)
{
    if (!jobs_retry_if_failed(engine, job))
        jobs_end(engine, job);
}

static const JobKind EXECUTE = {
    .size = sizeof(WriteWork),
    .traits = JOB_IS_AWAITED | JOB_SENDS_REQUEST | JOB_HOLDS_CLAIM,
    .run = work_execute,
    .finish = finish_write,
    .clear = write_work_clear,
    .may_start = has_inventories,
    .prepare = prepare_write,
    .on_claim_ended = end_or_undo,
    .has_stored = has_made_change,
};

static const JobKind PUBLISH = {
    .size = sizeof(WriteWork),
    .traits = JOB_HOLDS_CLAIM | JOB_READS_BACK | JOB_IS_OVERDUE,
    .run = work_publish,
    .finish = finish_write,
    .clear = write_work_clear,
    .on_claim_ended = end_or_undo,
};

static const JobKind UNDO = {
    .size = sizeof(WriteWork),
    .traits = JOB_READS_BACK,
    .run = work_undo,
    .finish = finish_undo,
    .clear = write_work_clear,
    .on_claim_ended = end_or_undo,
    .rewrites = always_rewrites,
};

static void prepare_lookup(Engine *engine, Job *job)
{
    LookupWork *work = (LookupWork *)job->work;
    recent_changes_find_unseen(engine, job->work->scope, work->submission->read, &work->unseen);
}

static void finish_lookup(Engine *engine, Job *job)
{
    if (job->claim_state == CLAIM_OPEN)
        jobs_release_records(engine, job);
    if (job->has_failed)
        writes_on_refused(engine, job->work, FALSE);
    else
        writes_on_looked_up(engine, (LookupWork *)job->work);
    job->has_failed = FALSE;
    if (job->claim_state != CLAIM_OPEN)
        jobs_end(engine, job);
}

static const JobKind LOOKUP = {
    .size = sizeof(LookupWork),
    .traits = JOB_IS_AWAITED | JOB_SENDS_REQUEST | JOB_HOLDS_CLAIM,
    .run = work_look_up,
    .finish = finish_lookup,
    .clear = lookup_work_clear,
    .prepare = prepare_lookup,
};

/* `submission` may be NULL. */
static WriteWork *add_write(Engine *engine, const JobKind *kind, const Claim *claim,
                            Submission *submission)
{
    WriteWork *work = (WriteWork *)jobs_add(engine, kind, claim)->work;
    if (submission != NULL) {
        work->submission = submission_ref(submission);
        work->commit = commit_of(claim, engine->replicated->commits);
    }
    return work;
}

void job_write_start(Engine *engine, const Claim *claim)
{
    Submission *submission = writes_on_claim_granted(engine, claim);
    if (submission == NULL)
        return;
    if (submission->request->method->is_lookup) {
        LookupWork *work = (LookupWork *)jobs_add(engine, &LOOKUP, claim)->work;
        work->submission = submission_ref(submission);
        return;
    }
    gboolean is_fresh = job_read_ahead_is_fresh(engine, &submission->ahead, claim);
    add_write(engine, &EXECUTE, claim, submission)->may_use_ahead = is_fresh;
}

void job_write_recover(Engine *engine, const Claim *claim)
{
    g_autoptr(Submission) commit =
        commit_submission(claim->terms, engine->runtime.host.connector->protocol);
    Stage stage = jobs_saved_stage(engine, claim->position);
    const Progress *saved = g_tree_lookup(jobs_saved_progress(engine), &claim->position);
    if (saved != NULL)
        writes_recall(engine, saved->terms, claim->position, NULL);
    if (stage == STAGE_EXECUTING)
        add_write(engine, &PUBLISH, claim, commit);
    else if (stage == STAGE_NONE && commit != NULL && claim->rank != claim->position &&
             jobs_state_of(engine, claim->position) == OWN_JOB_NONE)
        add_write(engine, &EXECUTE, claim, commit);
}
