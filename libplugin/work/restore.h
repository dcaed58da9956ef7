/* Recovery: puts objects back into an expected state, to undo a write or a late call. */
#pragma once

#include "work/work.h"

#define LANDED_LATE                                                                                \
    "a call that had got no answer landed late, and was undone; any files that it deleted are "    \
    "gone"

/* Goes back to the expected state. `was_needed`, unless NULL, tells whether anything differed. */
gboolean work_restore(Work *work, Metastore *metastore, const ExpectedState *expected,
                      const char *reason, gboolean *was_needed);
/* Invalidates the read set's tables, where an earlier host may have changed them and died. */
gboolean work_announce_restored(Work *work, ReadSet *read_set);

/* The parts of work_restore. This one reads the objects so that each rename shows as one. */
ObjectSet *work_read_without_name_reuses(Work *work, Metastore *metastore,
                                         const ExpectedState *expected);
/* Removes those of expected_state_name_reuses that a rule matches. */
gboolean work_undo_name_reuses(Work *work, Metastore *metastore, const ExpectedState *expected,
                               ObjectSet *reading, const Relocation *confirmed, gboolean *had_any);
/* The change that leads from `reading` back to the expected state, for names that rules match. */
Change *work_way_back(const Work *work, const ExpectedState *expected, ObjectSet *reading);
/* Applies a change that undoes calls of this zone's, and reports its objects as restored. */
gboolean work_go_back(Work *work, Metastore *metastore, const Change *back, const char *reason);
