/* Decides which of the ready jobs start, within each pool's limit. */
#include "engine/job_queues.h"
#include "engine/jobs.h"

#include "engine/file_waits.h"
#include "engine/replay_barrier.h"

enum {
    SLOW_MS = 1000,       /* A try that takes longer leaves its place to the next job, */
    SLOW_PER_WORKER = 32, /* up to this many. */
};

static gboolean is_behind_barrier(Engine *engine, const Job *job)
{
    if (job->has_run || job_has_trait(job, JOB_IGNORES_BARRIER))
        return FALSE;
    /* A process that was restored with its memory finds that out in the entries yet to come. */
    if (!job_has_trait(job, JOB_SENDS_REQUEST) && job->removes_folders && !engine->is_paused &&
        engine->replicated->last.position < job->known_head) {
        engine_wake_soon(engine);
        return TRUE;
    }
    return barrier_holds(engine, job->work->scope, job_has_trait(job, JOB_APPLIES_CHANGE));
}

static gboolean may_start(Engine *engine, Job *job)
{
    /* Until the zone has joined, an earlier host's change for the claim may still land. */
    if (job_has_trait(job, JOB_HOLDS_CLAIM) && !engine->has_joined)
        return FALSE;
    if (!file_waits_is_due(engine, job))
        return FALSE;
    return !is_behind_barrier(engine, job) &&
           (job->kind->may_start == NULL || job->kind->may_start(engine, job));
}

static void pump_pool(Engine *engine, Pool *pool, guint limit)
{
    Job *job = NULL;
    while (pool->running < limit && (job = g_queue_peek_head(&pool->ready)) != NULL) {
        if (job->kind->is_obsolete != NULL && job->kind->is_obsolete(engine, job))
            jobs_end(engine, job);
        else if (!may_start(engine, job) || !jobs_start(engine, job))
            job_move_to(job, &engine->jobs->held);
    }
}

/* A few long calls, such as drops of large tables, must not hold up every other table. */
static void pump_past_slow(Engine *engine, Pool *pool, guint limit)
{
    guint slow = 0;
    if (pool->ready.length == 0)
        return;
    FOR_EACH (const Job, job, engine->jobs->running) {
        if (job_pool_of(engine->jobs, job) == pool && !job->has_failed && job->waiting_files == 0)
            slow += engine_now(engine) >= job->began_ms + SLOW_MS ? 1 : 0;
    }
    pump_pool(engine, pool, limit + MIN(slow, engine->runtime.options.workers * SLOW_PER_WORKER));
    if (pool->ready.length > 0)
        engine_wake_soon(engine);
}

void jobs_pump(Engine *engine)
{
    struct Jobs *jobs = engine->jobs;
    if (!engine_may_work(engine))
        return;
    /* Hive 4.0 deadlocks if a new client comes while its 10 database connections are all in use. */
    pump_past_slow(engine, &jobs->writes, engine->runtime.options.workers);
    if (jobs->backoff_until_ms != 0)
        return;
    pump_past_slow(engine, &jobs->others, engine->runtime.options.workers);
    pump_past_slow(engine, &jobs->copies, engine->runtime.options.workers * COPIES_PER_WORKER);
    pump_pool(engine, &jobs->bulk, engine->runtime.options.workers * COPIES_PER_WORKER);
    pump_pool(engine, &jobs->retries, (engine->runtime.options.workers + 1) / 2);
}
