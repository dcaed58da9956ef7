/*
 * A leftover is a database, table, partition or function that the origin has dropped while it was
 * diverged here. Its files are never deleted. Its metadata goes, unless that would leave files with
 * no object, or files that a new object of its name would show. Until then its mark says so.
 */
#pragma once

#include "apply/context.h"

typedef enum {
    DISPOSITION_AS_USUAL,
    DISPOSITION_DISCARD, /* It is to be dropped as it is here, with its files kept. */
    DISPOSITION_KEEP,    /* It has its mark, and the step is not to be made. */
} Disposition;

/* Ends the reason of a mark, where a step gives an object a name that the zone was using. */
#define NAME_WAS_TAKEN "; this zone had its own of that name"

/* Whether its mark says that the zone's object is not the one that others know by its name. */
gboolean leftover_is_unknown_to_others(GTree *marks, const Key *key);
/* Whether a zone that lacks the object would stay diverged, since it keeps the folder. */
gboolean leftover_would_stay(const Applier *applier, const Step *removal);
/* Lends the removals that may leave files behind if this zone has already lost their objects. */
GPtrArray *leftovers_list_risky(const Applier *applier, const Change *change);
/* Marks those of them whose objects were missing before the first try. */
void leftovers_note_missing(const Applier *applier, const GPtrArray *removals);
/* Judges a removal. `found` is what the zone has, and `fits` whether the origin had the same. */
gboolean leftover_judge(const Applier *applier, const Step *step, GBytes *found, gboolean fits,
                        Disposition *disposition, GError **error);
/* After a change: the objects whose removal did not take are leftovers too. */
void leftovers_note(GTree *marks, const Change *change);
/* If the step reuses a leftover's name and no file is at risk, sets the steps that free it. */
gboolean leftover_plan_removal(const Applier *applier, const Step *step, Change **steps,
                               GError **error);
/* After those steps: takes the object's marks off, or with a `failure` says why it stays. */
void leftover_note_removal(const Applier *applier, const Key *key, const char *failure);
/* Whether the step is about a newer object with a leftover's name. If so, it marks the step. */
gboolean leftover_is_in_the_way(GTree *marks, const Step *step);
/* The marks that are to stay when the object has gone, since their folders do. */
GTree *leftovers_outlasting(GTree *marks, const Key *gone);
/* The reason to mark an object with after its rename, if `reason` was one of its marks before. */
const char *leftover_reason_after_rename(const char *reason);
