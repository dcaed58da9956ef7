/* The job that reads ahead for a write. */
#include "engine/job_kinds.h"

#include "engine/anomalies.h"
#include "engine/jobs.h"
#include "engine/known_tables.h"
#include "work/origin/write.h"

static void clear(Work *work)
{
    submission_unref(((ReadAheadWork *)work)->submission);
}

static const JobKind READ_AHEAD = {
    .size = sizeof(ReadAheadWork),
    .traits = JOB_IS_AWAITED | JOB_IGNORES_BARRIER | JOB_LEAVES_TABLES,
    .run = work_read_ahead,
    .finish = jobs_end,
    .clear = clear,
};

void job_read_ahead_start(Engine *engine, Scope *scope, Submission *submission)
{
    /* An in-doubt record may be kept for a job that is yet to come, and would wait behind this. */
    if (!jobs_are_idle(engine) || anomalies_any_in_doubt(engine))
        return;
    Job *job = jobs_add_unclaimed(engine, &READ_AHEAD, scope, engine->replicated->rules);
    ((ReadAheadWork *)job->work)->submission = submission_ref(submission);
    submission->ahead.job_number = jobs_count_added(engine);
    submission->ahead.rules_version = engine->replicated->rules->version;
    submission->ahead.began_ms = engine_now(engine);
    jobs_pump(engine);
}

gboolean job_read_ahead_is_fresh(const Engine *engine, const ReadAhead *ahead, const Claim *claim)
{
    return ahead->job_number == jobs_count_added(engine) &&
           ahead->rules_version == claim->rules->version &&
           engine_now(engine) < ahead->began_ms + READING_KEEPS_MS;
}
