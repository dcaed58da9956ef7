/* The one applier: brings a zone's metastore through a change, or says which objects diverged. */
#pragma once

#include "apply/context.h"

/*
 * The change must be narrowed to the zone, and have its paths. FALSE means that the metastore did
 * not answer, or that a refusal is worth another try; trying again is always safe.
 */
gboolean apply_change(const Applier *applier, const Change *change, GError **error);
/* Whether the zone's image is, but for spellings, one that the step's object is to have. */
gboolean applier_fits(const Applier *applier, const Step *step, GBytes *local, GBytes *expected);
/* Leaves in `removals` the steps whose objects this zone could hold, and does not have. */
gboolean applier_keep_missing(const Applier *applier, GPtrArray *removals, GError **error);
/* Adds to `misfits` the steps whose objects are neither as before them, nor as after. */
gboolean applier_find_misfits(const Applier *applier, const GPtrArray *steps, GHashTable *misfits,
                              GError **error);

/* Call it before apply_change. It removes the leftovers whose names the change uses again. */
gboolean leftovers_make_way(const Applier *applier, const Change *change, GError **error);
