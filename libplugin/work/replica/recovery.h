/*
 * What an apply does when something went wrong before: a call may land late, an earlier try was cut
 * short, or the zone has a leftover (apply/leftovers.h). In the order in which apply.c calls them.
 */
#pragma once

#include "apply/applier.h"
#include "work/replica/apply_work.h"

/* Completes the applier. Before the first try, undoes late calls and notes what is missing. */
gboolean replica_prepare(Work *work, Applier *applier, const Change *change);
/* Puts back the statistics that an earlier try set aside, and removes leftovers in the way. */
gboolean replica_make_way(ApplyWork *work, const Applier *applier, const Change *change);
/* Calls apply_change. If a late call has landed in its way, undoes that and fails the try. */
gboolean replica_apply_change(Work *work, const Applier *applier, const Change *change);
/* Notes the steps that an earlier host's call, or a leftover's removal, may have made in part. */
void replica_note_disturbed(ApplyWork *work, const Change *change);
/* Has the in-doubt records expect what the change leaves, and starts one for a late call of its. */
gboolean replica_update_in_doubt(Work *work, const Applier *applier, const Change *change);
