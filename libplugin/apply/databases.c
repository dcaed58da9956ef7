/* Applies steps to databases and to their functions and routines. */
#include "apply/action.h"
#include "hive/ids.h"

gboolean database_lacks_managed_location(const Applier *applier, const Action *action)
{
    const Step *step = action->step;
    if (!metastore_can(applier->metastore, CAN_HOLD_MANAGED_LOCATIONS) ||
        step->before.key != NULL || step->after.key->kind != SKEP_OBJECT_DATABASE ||
        action->target == NULL)
        return FALSE;
    g_autoptr(Value) wanted = image_open(step->after.image);
    g_autoptr(Value) found = image_open(action->target);
    return value_field(wanted, DATABASE_MANAGED_LOCATION) != NULL &&
           value_field(found, DATABASE_MANAGED_LOCATION) == NULL;
}

gboolean act_on_database(const Applier *applier, const Action *action, GError **error)
{
    const Key *key = step_key(action->step);
    if (action->wanted == NULL)
        return metastore_drop_database(applier->metastore, key, error);
    if (action->step->before.key != NULL && action->target != NULL)
        return metastore_alter_database(applier->metastore, key, action_object(action), error);
    return metastore_create_database(applier->metastore, key, action_object(action),
                                     action->target != NULL, error);
}

static gboolean resources_differ(const Action *action)
{
    g_autoptr(Value) source = image_open(action->source);
    g_autoptr(Value) wanted = image_open(action->wanted);
    return value_compare(value_field(source, FUNCTION_RESOURCES),
                         value_field(wanted, FUNCTION_RESOURCES)) != 0;
}

gboolean act_on_function(const Applier *applier, const Action *action, GError **error)
{
    const Key *old = action->step->before.key;
    const Key *new = action->step->after.key;
    if (action->wanted == NULL)
        return action->source == NULL || metastore_drop_function(applier->metastore, old, error);
    if (action->source == NULL)
        return metastore_create_function(applier->metastore, new, action_object(action), error);
    return metastore_alter_function(applier->metastore, old, new, action_object(action),
                                    resources_differ(action), error);
}

gboolean act_on_routine(const Applier *applier, const Action *action, GError **error)
{
    const Key *key = step_key(action->step);
    if (action->wanted == NULL)
        return metastore_drop_routine(applier->metastore, key, error);
    return metastore_put_routine(applier->metastore, key, action_object(action), error);
}
