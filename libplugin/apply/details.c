/* Applies steps to constraints and grants. Hive alters neither, so an update replaces them. */
#include "apply/action.h"

gboolean act_on_constraints(const Applier *applier, const GPtrArray *actions, GError **error)
{
    FOR_EACH (const Action, action, actions) {
        const Key *key = step_key(action->step);
        if (action->source != NULL && !metastore_drop_constraint(applier->metastore, key, error))
            return FALSE;
        if (action->wanted != NULL &&
            !metastore_add_constraint(applier->metastore, action_object(action), error))
            return FALSE;
    }
    return TRUE;
}

gboolean act_on_grants(const Applier *applier, const GPtrArray *actions, GError **error)
{
    FOR_EACH (const Action, action, actions) {
        const Key *key = step_key(action->step);
        if (action->source != NULL &&
            !metastore_revoke(applier->metastore, image_to_object(key, action->source), error))
            return FALSE;
        if (action->wanted != NULL &&
            !metastore_grant(applier->metastore, action_object(action), error))
            return FALSE;
    }
    return TRUE;
}
