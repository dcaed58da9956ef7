/*
 * An alter carries the whole object, as its client last read it. If this zone lagged then, the
 * alter would erase what another zone has acknowledged. So that change is carried over into it, or
 * it is refused where its client may have meant to undo the change.
 */
#pragma once

#include "work/origin/write_work.h"

/* FALSE refuses the write. Otherwise it may have replaced `work->submission`. */
gboolean stale_read_judge(WriteWork *work, ObjectSet *agreed);
/* For a lock: FALSE if its statement may have been planned before a table's layout changed. */
gboolean stale_read_judge_lock(Work *work, const UnseenChanges *unseen, guint64 read_ms);
