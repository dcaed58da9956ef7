/* Applies steps to constraints and grants. Hive alters neither, so an update replaces them. */
#include "apply/action.h"

gboolean act_on_constraint(const Applier *applier, const Action *action, GError **error)
{
    Metastore *metastore = applier->metastore;
    if (action->source != NULL &&
        !metastore_drop_constraint(metastore, step_key(action->step), error))
        return FALSE;
    return action->wanted == NULL ||
           metastore_add_constraint(metastore, action_object(action), error);
}

gboolean act_on_grant(const Applier *applier, const Action *action, GError **error)
{
    Metastore *metastore = applier->metastore;
    const Key *key = step_key(action->step);
    if (action->source != NULL &&
        !metastore_revoke(metastore, image_to_object(key, action->source), error))
        return FALSE;
    return action->wanted == NULL || metastore_grant(metastore, action_object(action), error);
}
