/* Applies steps to databases and to their functions and routines. */
#include "apply/action.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "hive/routine.h"
#include "metastore/reader.h"

/*
 * Newer metastores make the caller the owner of what has none, and Hive 4 cannot alter a database
 * without one. So there it gets an empty name, which compares as none.
 */
static Value *object_to_store(Metastore *metastore, const Action *action, GError **error)
{
    const Key *key = action->step->after.key;
    gboolean is_database = key->kind == SKEP_OBJECT_DATABASE;
    int owner = is_database ? DATABASE_OWNER : FUNCTION_OWNER;
    g_autoptr(Value) object = action_object(action);
    if (value_field(object, owner) != NULL)
        return g_steal_pointer(&object);
    if (!read_capabilities(metastore, is_database ? NULL : key, CAN_ASSIGN_OWNERS, error))
        return NULL;
    if (metastore_can(metastore, CAN_ASSIGN_OWNERS))
        value_set_text(object, owner, "");
    return g_steal_pointer(&object);
}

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

/* No field shows that a metastore has them: one that does not passes over it in silence. */
static gboolean learn_of_managed_locations(Metastore *metastore, const Key *key, GError **error)
{
    g_autoptr(Value) stored = NULL;
    if (!read_object(metastore, *key, &stored, error))
        return FALSE;
    capabilities_settle(&metastore->capabilities, CAN_HOLD_MANAGED_LOCATIONS,
                        value_field(stored, DATABASE_MANAGED_LOCATION) != NULL);
    return TRUE;
}

static gboolean put_database(Metastore *metastore, const Action *action, GError **error)
{
    g_autoptr(Value) database = object_to_store(metastore, action, error);
    if (database == NULL)
        return FALSE;
    if (action->target == NULL) {
        /* Hive 4 refuses a new database whose managed directory exists. An alter does not. */
        Value *plain = value_copy(database);
        value_set(plain, DATABASE_MANAGED_LOCATION, NULL);
        if (!metastore_write(metastore, "create_database", fields("v", plain), error))
            return FALSE;
        if (value_field(database, DATABASE_MANAGED_LOCATION) == NULL)
            return TRUE;
    }
    const Key *key = action->step->after.key;
    return metastore_write(metastore, "alter_database",
                           fields("sv", key->database, g_steal_pointer(&database)), error) &&
           (action->step->before.key != NULL || learn_of_managed_locations(metastore, key, error));
}

static gboolean drop_routine(Metastore *metastore, const Key *key, GError **error)
{
    return metastore_write(metastore, routine_kind(key->kind)->drop,
                           fields("v", fields("sss", DEFAULT_CATALOG, key->database, key->name)),
                           error);
}

static gboolean put_routine(Metastore *metastore, const Action *action, GError **error)
{
    const RoutineKind *kind = routine_kind(action->step->after.key->kind);
    Value *routine = action_object(action);
    value_set_text(routine, kind->catalog_field, DEFAULT_CATALOG);
    return metastore_write(metastore, kind->put, fields("v", routine), error);
}

gboolean act_on_routines(const Applier *applier, const GPtrArray *actions, GError **error)
{
    FOR_EACH (const Action, action, actions) {
        if (!(action->wanted != NULL
                  ? put_routine(applier->metastore, action, error)
                  : drop_routine(applier->metastore, action->step->before.key, error)))
            return FALSE;
    }
    return TRUE;
}

/* They would keep the database from being dropped, and an older origin does not know of them. */
static gboolean drop_routines(Metastore *metastore, const Key *database, GError **error)
{
    if (!metastore_can(metastore, CAN_HOLD_PROCEDURES) &&
        !metastore_can(metastore, CAN_HOLD_PACKAGES))
        return TRUE;
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_select(read_set, *database, PART_ROUTINES);
    g_autoptr(ObjectSet) objects = read_objects(metastore, read_set, error);
    if (objects == NULL)
        return FALSE;
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (routine_kind(key->kind) != NULL && !drop_routine(metastore, key, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_none(const Value *names, const char *what, GError **error)
{
    enum { MAX_NAMED = 5 };
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(value_count(names), MAX_NAMED); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", value_text(value_at(names, i)));
    return value_count(names) == 0 ||
           error_set(error, SKEP_CONFLICT,
                     "it is not empty, and this zone keeps it for its %s: %s%s", what, text->str,
                     value_count(names) > MAX_NAMED ? " and more" : "");
}

/* Even as it refuses the drop, Hive 3 forgets the write ids of the database's ACID tables. */
static gboolean check_empty(Metastore *metastore, const char *name, GError **error)
{
    g_autoptr(Value) tables = NULL;
    g_autoptr(Value) functions = NULL;
    return metastore_read(metastore, "get_all_tables", fields("s", name), 0, &tables, error) &&
           check_none(tables, "tables", error) &&
           metastore_read(metastore, "get_functions", fields("ss", name, "*"), 0, &functions,
                          error) &&
           check_none(functions, "functions", error);
}

/* Never with its directory or in cascade: either may hold what does not replicate. */
static gboolean drop_database(Metastore *metastore, const Key *key, GError **error)
{
    return check_empty(metastore, key->database, error) && drop_routines(metastore, key, error) &&
           metastore_write(metastore, "drop_database", fields("sbb", key->database, FALSE, FALSE),
                           error);
}

gboolean act_on_databases(const Applier *applier, const GPtrArray *actions, GError **error)
{
    const Action *action = actions->pdata[0];
    return action->wanted == NULL
               ? drop_database(applier->metastore, action->step->before.key, error)
               : put_database(applier->metastore, action, error);
}

static gboolean resources_differ(const Action *action)
{
    g_autoptr(Value) source = image_open(action->source);
    g_autoptr(Value) wanted = image_open(action->wanted);
    return value_compare(value_field(source, FUNCTION_RESOURCES),
                         value_field(wanted, FUNCTION_RESOURCES)) != 0;
}

gboolean act_on_functions(const Applier *applier, const GPtrArray *actions, GError **error)
{
    const Action *action = actions->pdata[0];
    const Key *old = action->step->before.key;
    Metastore *metastore = applier->metastore;
    g_autoptr(Value) function =
        action->wanted != NULL ? object_to_store(metastore, action, error) : NULL;
    if (action->wanted != NULL && function == NULL)
        return FALSE;
    /* alter_function ignores the resources. */
    if (action->source != NULL && function != NULL && !resources_differ(action))
        return metastore_write(metastore, "alter_function",
                               fields("ssv", old->database, old->name, g_steal_pointer(&function)),
                               error);
    if (action->source != NULL &&
        !metastore_write(metastore, "drop_function", fields("ss", old->database, old->name), error))
        return FALSE;
    return function == NULL || metastore_write(metastore, "create_function",
                                               fields("v", g_steal_pointer(&function)), error);
}
