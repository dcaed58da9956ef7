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

/* Each makes the calls for one action. The applier reads the result back, and only that decides. */
typedef gboolean (*Actor)(const Applier *applier, const Action *action, GError **error);
gboolean act_on_database(const Applier *applier, const Action *action, GError **error);
gboolean act_on_function(const Applier *applier, const Action *action, GError **error);
gboolean act_on_routine(const Applier *applier, const Action *action, GError **error);
gboolean act_on_table(const Applier *applier, const Action *action, GError **error);
gboolean act_on_index(const Applier *applier, const Action *action, GError **error);
gboolean act_on_constraint(const Applier *applier, const Action *action, GError **error);
gboolean act_on_grant(const Applier *applier, const Action *action, GError **error);

/* These take a batch within one table: all removals, all renames, or creations and updates. */
gboolean act_on_partitions(const Applier *applier, const GPtrArray *actions, GError **error);
gboolean act_on_statistics(const Applier *applier, const GPtrArray *actions, GError **error);

/*
 * Hive 2.3 may commit a partition's rename, and then fail to move its folder. After such a refusal,
 * this gives the partition its old name and location, so that a later try moves it.
 */
gboolean failed_rename_undo(const Applier *applier, const Action *action, const GError *refusal,
                            GError **error);
/* Whether a new database has yet to get its managed location, which takes a second call. */
gboolean database_lacks_managed_location(const Applier *applier, const Action *action);
/* The table as it was before the step, if an earlier try has made only the first of its calls. */
GBytes *table_before_first_call(const Applier *applier, const Action *action);
/* Whether it is the view that was added with an index, in place of the index's table. */
gboolean table_is_placeholder(GBytes *image);

static inline Value *action_object(const Action *action)
{
    return image_to_object(action->step->after.key, action->wanted);
}
