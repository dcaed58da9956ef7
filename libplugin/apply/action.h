/* What the applier hands to the code for each kind of object. */
#pragma once

#include "apply/context.h"

/* A step that is still to be made. */
typedef struct {
    const Step *step;
    GBytes *source; /* What the zone has under the name before the step, or NULL. */
    GBytes *target; /* What it has under the name after the step, or NULL. */
    GBytes *wanted; /* What it should have there; NULL for a removal. */
} Action;

/*
 * Each makes actions of one kind, within one table, and all of one sort: removals, renames, or
 * else creations and updates. The applier reads the result back, and only that decides.
 */
typedef gboolean (*Actor)(const Applier *applier, const GPtrArray *actions, GError **error);

gboolean act_on_databases(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_functions(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_routines(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_tables(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_partitions(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_indexes(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_constraints(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_statistics(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_grants(const Applier *applier, const GPtrArray *actions, GError **error);

/* Whether a new database has yet to get it, which takes a second call. */
gboolean database_lacks_managed_location(const Applier *applier, const Action *action);
/* The source, without what the first calls of this step would have done to it. */
GBytes *table_before_first_call(const Applier *applier, const Action *action);
/* Whether it is the view that was added with an index, in place of the index's table. */
gboolean table_is_placeholder(GBytes *image);

static inline Value *action_object(const Action *action)
{
    return image_to_object(action->step->after.key, action->wanted);
}
