/*
 * A job waits when a metastore that is up refuses it for a cause that may pass. It keeps its turn,
 * so later work on its objects queues behind it, but it has no worker between its tries. This
 * decides when it tries again, and when it gives up: its next refusal then marks its objects.
 */
#pragma once

#include "engine/job.h"

/* For g_free. */
struct Waits *waits_new(void);

static inline gboolean job_is_waiting(const Job *job)
{
    return job->wait.reason != NULL;
}

/* Counts the try's refusal, if it had one. */
void waits_count_refusal(const Engine *engine, Job *job);
/* For a job that is to be tried again: whether it waits, until `wait.next_try_ms`. */
gboolean waits_take(Engine *engine, Job *job);
/* For a job that has succeeded, or is no more needed. `jobs` is all of them, by id. */
void waits_release(Engine *engine, Job *job, GTree *jobs);

/*
 * Now and then sets each job's `behind`, and ends the waits that must not go on. Gives the repair
 * units of checks and repairs that are newly found to be held up, borrowed.
 */
GPtrArray *waits_review(Engine *engine, GTree *jobs);
/* Says what a job that waits is waiting for. */
char *waits_explain(const Engine *engine, const Job *job);
/* Adds "waiting". */
void waits_describe(const Engine *engine, json_t *status);
