/*
 * A long operation: a task (check, repair or transfer) or a run (dump, load or copy). Each is shown
 * as a JSON record with an identity, a "type", "startedAt", "elapsedMs" and these members:
 *
 *   state      "running", and then "done" or "failed". A task's stored status has none until then.
 *   error      why it failed
 *   cancelled  somebody asked it to stop. It then ends as failed, unless it was done first.
 *
 * Tasks are kept in the replicated state, as every zone takes part. Runs are kept in their zone's
 * own state. Both are listed newest first, and api/ waits for both with route_await_end.
 */
#pragma once

#include "common/json.h"

#define OPERATION_RUNNING "running"

/* How many that have ended are remembered: of all tasks, and of each policy's runs. */
enum { OPERATION_HISTORY = 50 };

static inline gboolean operation_is_done(const json_t *record)
{
    return member_is(record, "state", "done");
}

static inline gboolean operation_has_failed(const json_t *record)
{
    return member_is(record, "state", "failed");
}

static inline gboolean operation_is_running(const json_t *record)
{
    return !operation_is_done(record) && !operation_has_failed(record);
}

/* Ends it, as done if `failure` is NULL. Returns `record`. */
static inline json_t *operation_end(json_t *record, const char *failure)
{
    g_autofree char *reason = failure != NULL ? g_utf8_make_valid(failure, -1) : NULL;
    json_object_set_new(record, "state", json_string(reason != NULL ? "failed" : "done"));
    if (reason != NULL)
        json_object_set_new(record, "error", json_string(reason));
    return record;
}
