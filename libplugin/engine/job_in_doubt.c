/* Checks in-doubt records. A check takes no lock: whoever works on the objects has the record. */
#include "engine/job_kinds.h"

#include "engine/anomalies.h"
#include "engine/jobs.h"
#include "work/in_doubt.h"

static void finish(Engine *engine, Job *job)
{
    if (jobs_retry_if_failed(engine, job))
        return;
    guint64 ended = job->has_failed ? 0 : ((InDoubtWork *)job->work)->ending;
    jobs_end(engine, job);
    anomalies_end_record(engine, ended);
}

static gboolean is_last_check(const Work *work)
{
    return ((const InDoubtWork *)work)->ending != 0;
}

static const JobKind CHECK = {
    .size = sizeof(InDoubtWork),
    .traits = JOB_IS_UNQUEUED,
    .run = in_doubt_settle,
    .finish = finish,
    .rewrites = is_last_check,
};

void job_in_doubt_tick(Engine *engine)
{
    const InDoubtRecord *record = NULL;
    while ((record = anomalies_next_due(engine)) != NULL) {
        Job *job = jobs_add_unclaimed(engine, &CHECK, record->scope, engine->replicated->rules);
        ((InDoubtWork *)job->work)->ending =
            record->settles_ms <= engine_now(engine) ? record->claim : 0;
        job->work->refusals = record->refusals;
        job->work->gives_up =
            record->fault != NULL &&
            engine_now(engine) - record->fault_since_ms >= engine->runtime.options.patience_ms;
        if (!engine_may_work(engine) || !jobs_start(engine, job))
            jobs_end(engine, job);
    }
}
