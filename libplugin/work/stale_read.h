/*
 * An alter carries the whole object, as its client last read it. If this zone lagged then, the
 * alter would erase what another zone has acknowledged. So that change is carried over into it, or
 * it is refused where its client may have meant to undo the change.
 */
#pragma once

#include "work/work.h"

/* Another zone's change, which became visible here between two times. Immutable and counted. */
typedef struct {
    Scope *scope;
    Ruleset *rules;
    GBytes *packed;
    guint64 began_ms, ended_ms;
} AppliedChange;

void applied_change_unref(AppliedChange *change);

/* FALSE refuses the write. Otherwise it may have replaced `work->submission`. */
gboolean stale_read_judge(Work *work, ObjectSet *agreed);
/* For a lock: FALSE if its statement may have been planned for a table whose files lay otherwise.
 */
gboolean stale_read_judge_lock(Work *work);
