/* The steps that the kinds of work share. Errors go into `work->error`. */
#pragma once

#include "work/work.h"

/* How often to read again what late calls keep changing. */
enum { MAX_READINGS = 4 };

/* Saves `progress`, and the marks and doubts with it. `is_changing` says that more is to come. */
gboolean work_save(Work *work, gboolean is_changing);
/* Saves `progress` alone, while the marks may yet be withdrawn. */
gboolean work_save_progress(Work *work);
/*
 * Saves that nothing is left to do for the claim. Even work that did nothing must: after a restart
 * it would wait for a doubt that is kept for later work, which waits behind it.
 */
gboolean work_save_done(Work *work);
/* Announces what the applied steps have of a change, as event_batch_add_applied does. */
gboolean work_announce(Work *work, const Change *change, const AppliedSteps *applied,
                       const char *kind, const char *origin);
/* Invalidates the read set's tables, where an earlier host may have changed them and died. */
gboolean work_announce_restored(Work *work, ReadSet *read_set);
/* Applies a change that undoes calls of this zone's, and reports its objects as restored. */
gboolean work_go_back(Work *work, Metastore *metastore, const Change *back, const char *reason);
/* Removes those of expected_state_intruders that a rule matches. */
gboolean work_remove_intruders(Work *work, Metastore *metastore, const ExpectedState *expected,
                               ObjectSet *reading, const Relocation *confirmed, gboolean *had_any);
/* Goes back to what the expected state expects. `*was_needed` tells whether anything differed. */
gboolean work_restore(Work *work, Metastore *metastore, const ExpectedState *expected,
                      const char *reason, gboolean *was_needed);
/* Undoes whatever late calls have landed. */
gboolean work_check_doubts(Work *work, Metastore *metastore, gboolean *any_landed);
/* The same, for the objects in a tree of marks alone, and those made in such a database. */
gboolean work_restore_suspects(Work *work, Metastore *metastore, GTree *suspects);
/* Checks the doubts after a reading, and tells whether that was free of late calls. */
gboolean work_vet_reading(Work *work, Metastore *metastore, ReadSet *read_set, ObjectSet *reading,
                          gboolean *is_agreed);
/* Starts `new_doubt` about the read set's objects, expecting them as they now are, or as older
 * doubts do. */
gboolean work_begin_doubt(Work *work, Metastore *metastore, ReadSet *read_set,
                          const Effects *effects);
/* The held doubts and the new one, borrowed. */
GPtrArray *work_all_doubts(const Work *work);
gboolean work_is_last_try(const Work *work);
/* The same for work that waits for no fault to pass. */
gboolean work_is_last_brief_try(const Work *work);
/* After `change`: undoes the late calls that landed on a table just before it was renamed. */
gboolean work_restore_renamed(Work *work, Metastore *metastore, const Change *change);
