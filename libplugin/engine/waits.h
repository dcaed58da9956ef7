/*
 * A job waits when a metastore that is up refuses it for a cause that may pass. It keeps its locks,
 * so later work on its objects queues behind it, but it has no worker between its tries. This
 * decides when it tries again, and when it gives up: its next refusal then marks its objects.
 */
#pragma once

#include "engine/job.h"

/* For g_free. */
struct Waits *waits_new(GTree *all_jobs);

static inline gboolean job_is_waiting(const Job *job)
{
    return job->wait.reason != NULL;
}

/* Counts the try's refusal, if it had one. */
void waits_count_refusal(const Engine *engine, Job *job);
/* For a job that is to be tried again: whether it waits, until `wait.next_try_ms`. */
gboolean waits_take(Engine *engine, Job *job);
/* For a job that has succeeded, or is no more needed. */
void waits_release(Engine *engine, Job *job);

/*
 * Now and then sets each job's `behind`, and ends the waits that must not go on. Gives the jobs
 * that are to report their delay, borrowed. `only_waits` says that no other job of the backlog can
 * run.
 */
GPtrArray *waits_review(Engine *engine, gboolean only_waits);
/* Gives the job its last try. So it does for the changes behind it whose ids are below `before`. */
void waits_give_up(Engine *engine, Job *job, guint64 before, const char *why);
/* Says what a job that waits is waiting for. */
char *waits_explain(const Engine *engine, const Job *job);
/* Adds "waiting". */
void waits_describe(const Engine *engine, json_t *status);
