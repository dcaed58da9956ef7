/* Answers what other parts of the engine ask about jobs. It changes none. */
#include "engine/job_queues.h"
#include "engine/jobs.h"

#include "engine/waits.h"

OwnJobState jobs_state_of(const Engine *engine, guint64 claim)
{
    const Job *job = jobs_find(engine, claim);
    if (job == NULL)
        return OWN_JOB_NONE;
    return !job->has_begun ? OWN_JOB_QUEUED : job->has_failed ? OWN_JOB_STALLED : OWN_JOB_WORKING;
}

char *jobs_explain_delay(const Engine *engine, guint64 claim)
{
    const Job *job = jobs_find(engine, claim);
    const Job *ahead = job != NULL ? jobs_find(engine, job->behind) : NULL;
    return ahead != NULL && job_is_waiting(ahead) ? waits_explain(engine, ahead) : NULL;
}

guint64 jobs_backlog_count(const Engine *engine)
{
    guint64 count = engine->jobs->backlog.length;
    FOR_EACH_NODE (node, engine->replicated->claims) {
        const Job *job = jobs_find(engine, number_key(node));
        count += job != NULL && job_has_trait(job, JOB_IS_OVERDUE) ? 1 : 0;
    }
    return count;
}

guint64 jobs_backlog_age_ms(const Engine *engine)
{
    const Job *oldest = g_queue_peek_head(&engine->jobs->backlog);
    return oldest != NULL ? engine_now(engine) - oldest->added_ms : 0;
}

guint64 jobs_backlog_bytes(const Engine *engine)
{
    return engine->jobs->backlog_bytes;
}

gboolean jobs_done_through(const Engine *engine, guint64 position)
{
    const Job *oldest = g_queue_peek_head(&engine->jobs->backlog);
    return oldest == NULL || oldest->backlog_position > position;
}

guint64 jobs_count_added(const Engine *engine)
{
    return engine->jobs->added;
}

gboolean jobs_are_idle(const Engine *engine)
{
    return g_tree_nnodes(engine->jobs->all) == 0;
}

CopyingJobs jobs_count_copying(const Engine *engine, gboolean only_running)
{
    if (!only_running)
        return engine->jobs->copying;
    CopyingJobs count = {0};
    FOR_EACH (const Job, job, engine->jobs->running)
        copying_jobs_add(&count, job, 1);
    return count;
}

gboolean jobs_are_copying_for(const Engine *engine, Scope *scope)
{
    FOR_EACH (const Job, job, engine->jobs->running) {
        if (job->copies_files && scope_conflicts(job->work->scope, scope))
            return TRUE;
    }
    return FALSE;
}

gboolean jobs_are_moving_for(const Engine *engine, guint64 claim)
{
    const struct Jobs *jobs = engine->jobs;
    const Job *own = jobs_find(engine, claim);
    if (own == NULL || engine->is_unreachable || jobs->backoff_until_ms != 0)
        return FALSE;
    FOR_EACH_NODE (node, jobs->all) {
        const Job *job = g_tree_node_value(node);
        gboolean is_next = job->queue == &jobs->others.ready || job->queue == &jobs->writes.ready;
        if ((job->is_running || is_next) && !job->has_failed &&
            scope_conflicts(job->work->scope, own->work->scope))
            return TRUE;
    }
    return FALSE;
}

gboolean jobs_are_on(const Engine *engine, Scope *scope)
{
    FOR_EACH_NODE (node, engine->jobs->all) {
        const Job *job = g_tree_node_value(node);
        if (job->kind->rewrites != job_never_rewrites && scope_conflicts(job->work->scope, scope))
            return TRUE;
    }
    return FALSE;
}
