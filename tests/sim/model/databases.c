/* Databases and their functions. */
#include "model/call.h"

#include <string.h>

static Stored *need_database(ModelCall *call, const char *name, Thrown thrown)
{
    Stored *database = model_database(call->model, name);
    return database != NULL ? database : model_throw(call, thrown, "%s", name);
}

Value *hive_get_all_databases(ModelCall *call)
{
    return stored_names(call->model->databases);
}

Value *hive_get_database(ModelCall *call)
{
    const Stored *database = need_database(call, argument_text(call, 1), THROW_MISSING);
    return database == NULL ? NULL : value_copy(database->value);
}

Value *hive_create_database(ModelCall *call)
{
    const char *given = value_field_text(argument(call, 1), DB_NAME);
    if (model_database(call->model, given) != NULL)
        return model_throw(call, THROW_EXISTS, "Database %s already exists", given);
    if (!model_is_valid_name(given))
        return model_throw(call, THROW_INVALID_OBJECT, "%s is not a valid database name", given);
    Value *database = keep_database(argument(call, 1));
    const char *name = value_field_text(database, DB_NAME);
    const char *chosen = value_field_text(database, DB_LOCATION);
    g_autofree char *location = chosen != NULL
                                    ? files_qualify(chosen)
                                    : g_strdup_printf("%s/%s.db", call->model->warehouse, name);
    value_set_text(database, DB_LOCATION, location);
    files_make_directory(call->model->files, location);
    g_tree_insert(call->model->databases, g_strdup(name), stored_new(database));
    log_database(call, "CREATE_DATABASE", name);
    return NULL;
}

/* Hive 2.3 ignores the location and description, and says nothing of a missing database. */
Value *hive_alter_database(ModelCall *call)
{
    const Stored *database = model_database(call->model, argument_text(call, 1));
    if (database == NULL)
        return NULL;
    g_autoptr(Value) kept = keep_database(argument(call, 2));
    value_set(database->value, DB_PARAMETERS, value_steal(kept, DB_PARAMETERS));
    value_set(database->value, DB_OWNER, value_steal(kept, DB_OWNER));
    if (value_field(argument(call, 2), DB_OWNER_TYPE) != NULL)
        value_set(database->value, DB_OWNER_TYPE, value_steal(kept, DB_OWNER_TYPE));
    return NULL;
}

Value *hive_drop_database(ModelCall *call)
{
    const Stored *database = need_database(call, argument_text(call, 1), THROW_META);
    if (database == NULL)
        return NULL;
    g_autofree char *name = g_strdup(value_field_text(database->value, DB_NAME));
    if (strcmp(name, "default") == 0)
        return model_throw(call, THROW_META, "Can not drop default database");
    gboolean empty = g_tree_nnodes(database->children) + g_tree_nnodes(database->functions) == 0;
    if (!empty && !value_integer(argument(call, 3)))
        return model_throw(call, THROW_INVALID_OPERATION, "Database %s is not empty.", name);
    if (value_integer(argument(call, 2))) {
        FOR_EACH_NODE (node, database->children)
            model_delete_table_files(call->model, g_tree_node_value(node));
        files_delete(call->model->files, value_field_text(database->value, DB_LOCATION));
    }
    FOR_EACH_NODE (node, database->functions)
        log_function(call, "DROP_FUNCTION", ((const Stored *)g_tree_node_value(node))->value);
    FOR_EACH_NODE (node, database->children)
        log_table(call, ((const Stored *)g_tree_node_value(node))->value, NULL);
    log_database(call, "DROP_DATABASE", name);
    g_tree_remove(call->model->databases, name);
    return NULL;
}

/* Only the pattern that matches everything is modelled. */
Value *hive_get_functions(ModelCall *call)
{
    const char *pattern = argument_text(call, 2);
    if (pattern != NULL && strcmp(pattern, "*") != 0)
        return model_throw(call, THROW_META, "The model lacks patterns such as %s", pattern);
    const Stored *database = model_database(call->model, argument_text(call, 1));
    return stored_names(database == NULL ? NULL : database->functions);
}

static Stored *need_function(ModelCall *call, Thrown thrown)
{
    const Stored *database = model_database(call->model, argument_text(call, 1));
    const char *name = argument_text(call, 2);
    Stored *function = database == NULL ? NULL : stored_find(database->functions, name);
    return function != NULL ? function
                            : model_throw(call, thrown, "Function %s does not exist", name);
}

static GTree *functions_beside(const ModelCall *call, const Value *function)
{
    return model_database(call->model, value_field_text(function, FN_DB))->functions;
}

Value *hive_get_function(ModelCall *call)
{
    const Stored *function = need_function(call, THROW_MISSING);
    return function == NULL ? NULL : value_copy(function->value);
}

Value *hive_create_function(ModelCall *call)
{
    g_autoptr(Value) function = keep_function(argument(call, 1));
    const char *name = value_field_text(function, FN_NAME);
    if (!model_is_valid_name(name) || value_field(function, FN_CLASS) == NULL)
        return model_throw(call, THROW_INVALID_OBJECT, "%s is not a valid function", name);
    const Stored *database = need_database(call, value_field_text(function, FN_DB), THROW_MISSING);
    if (database == NULL)
        return NULL;
    if (stored_find(database->functions, name) != NULL)
        return model_throw(call, THROW_EXISTS, "Function %s already exists", name);
    value_set_i32(function, FN_CREATE_TIME, call->seconds);
    log_function(call, "CREATE_FUNCTION", function);
    g_tree_insert(database->functions, g_strdup(name), stored_new(g_steal_pointer(&function)));
    return NULL;
}

/* It can rename, but cannot change the resources. */
Value *hive_alter_function(ModelCall *call)
{
    g_autoptr(Value) next = keep_function(argument(call, 3));
    const char *name = value_field_text(next, FN_NAME);
    const Stored *database =
        need_database(call, value_field_text(next, FN_DB), THROW_INVALID_OBJECT);
    Stored *function = database == NULL ? NULL : need_function(call, THROW_META);
    if (function == NULL)
        return NULL;
    const Stored *occupant = stored_find(database->functions, name);
    if (occupant != NULL && occupant != function)
        return model_throw(call, THROW_META, "Duplicate key for function %s", name);
    value_set(next, FN_CREATE_TIME, value_steal(function->value, FN_CREATE_TIME));
    value_set(next, FN_RESOURCES, value_steal(function->value, FN_RESOURCES));
    stored_move(functions_beside(call, function->value), value_field_text(function->value, FN_NAME),
                database->functions, name);
    stored_replace(function, g_steal_pointer(&next));
    return NULL;
}

Value *hive_drop_function(ModelCall *call)
{
    const Stored *function = need_function(call, THROW_MISSING);
    if (function == NULL)
        return NULL;
    g_autofree char *name = g_strdup(value_field_text(function->value, FN_NAME));
    log_function(call, "DROP_FUNCTION", function->value);
    g_tree_remove(functions_beside(call, function->value), name);
    return NULL;
}
