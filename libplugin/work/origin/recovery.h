/* What a write does when things go wrong: late calls, unreadable objects, an expired claim. */
#pragma once

#include "work/origin/write_work.h"

/* Before the first reading: adds the objects that are in doubt. `first_try` is the submission's. */
void write_include_in_doubt(const Work *work, guint64 first_try, ExpectedState *expected);
/* After a reading back amid late calls: undoes or adopts them, and saves the in-doubt records. */
gboolean write_resolve_late_calls(WriteWork *work, Metastore *metastore, ObjectSet *after);
/* After a failed reading back: whether to stop trying. If so, the objects are marked diverged. */
gboolean write_give_up_reading(WriteWork *work);
/* Takes back what was altered so that a drop would delete files, if the table is still there. */
gboolean write_end_interims(const Work *work, Metastore *metastore, GError **error);
/* Puts back what a write changed, since its claim has expired. `base` is that of a WriteWork. */
gboolean work_undo(Work *base, Metastore *metastore);
