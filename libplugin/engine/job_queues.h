/* What the scheduler's parts share: jobs.c, job_starts.c and job_reports.c. */
#pragma once

#include "engine/folder_claims.h"
#include "engine/job.h"
#include "engine/waits.h"

typedef struct {
    GQueue ready;
    guint running;
} Pool;

struct Jobs {
    GTree *all; /* By id. */
    LockQueue *lock_queue;
    Pool writes; /* Of the jobs that a client waits for. */
    Pool others;
    Pool copies;        /* Of those that fetch files, which must not keep the others waiting. */
    Pool bulk;          /* Of a task's work on files, which must not keep those waiting. */
    Pool retries;       /* Of the jobs that wait: a refusal may take the metastore long. */
    GQueue backing_off; /* Those, between their tries. */
    GQueue held;        /* They have their locks, but they wait for something else. */
    GPtrArray *running;
    GQueue backlog; /* By position. */
    guint64 backlog_bytes;
    CopyingJobs copying;
    guint64 backoff_until_ms; /* After a failure, only clients' writes start until then. */
    Backoff backoff;
    guint64 next_unclaimed_id;
    GTree *saved; /* Claim to the Progress that was loaded, or to one of STAGE_NONE. */
    FolderClaims *folder_claims;
    guint64 added; /* How many jobs there have been. */
};

static inline Pool *job_pool_of(struct Jobs *jobs, const Job *job)
{
    if (job_is_waiting(job))
        return &jobs->retries;
    if (job->copies_files)
        return job->is_bulk ? &jobs->bulk : &jobs->copies;
    return job_has_trait(job, JOB_IS_AWAITED) ? &jobs->writes : &jobs->others;
}

static inline void job_move_to(Job *job, GQueue *queue)
{
    if (job->queue != NULL)
        g_queue_unlink(job->queue, &job->link);
    job->queue = queue;
    if (queue != NULL)
        g_queue_push_tail_link(queue, &job->link);
}

static inline Job *jobs_find(const Engine *engine, guint64 id)
{
    return g_tree_lookup(engine->jobs->all, &id);
}

static inline void copying_jobs_add(CopyingJobs *count, const Job *job, int sign)
{
    count->jobs += job->waiting_files > 0 ? (guint64)sign : 0;
    count->files += (guint64)sign * job->waiting_files;
    count->bytes += (guint64)sign * job->waiting_bytes;
}
