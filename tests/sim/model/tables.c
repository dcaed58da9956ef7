/* Tables and views. */
#include "model/call.h"

#include <string.h>

static char *default_location(const Stored *database, const char *table)
{
    g_autofree char *name = g_ascii_strdown(table, -1);
    return g_strconcat(value_field_text(database->value, DB_LOCATION), "/", name, NULL);
}

static Stored *database_of(const Model *model, const Value *table)
{
    return model_database(model, value_field_text(table, TBL_DB));
}

Value *hive_get_all_tables(ModelCall *call)
{
    const Stored *database = model_database(call->model, argument_text(call, 1));
    return stored_names(database == NULL ? NULL : database->children);
}

Value *hive_get_table(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    return table == NULL ? NULL : value_copy(table->value);
}

/* The parameter that forbids counting is used up by it. */
static gboolean may_count_files(Value *table)
{
    if (value_count(value_field(table, TBL_KEYS)) > 0 || stored_is_view(&(Stored){.value = table}))
        return FALSE;
    Value *parameters = model_parameters(table);
    gboolean forbidden =
        g_strcmp0(value_lookup_text(parameters, "DO_NOT_UPDATE_STATS"), "true") == 0;
    value_put_text(parameters, "DO_NOT_UPDATE_STATS", NULL);
    return !forbidden;
}

static void make_table_directory(ModelCall *call, const Stored *database, Value *table)
{
    if (!model_qualify_location(table)) {
        g_autofree char *location = default_location(database, value_field_text(table, TBL_NAME));
        model_set_location(table, location);
    }
    gboolean made = files_make_directory(call->model->files, model_location(table));
    if (may_count_files(table) && !made && !model_has_file_counts(table) &&
        !call->model->counts_no_new_table)
        model_count_files(call, table);
}

Value *hive_create_table(ModelCall *call)
{
    Value *table = argument(call, 1);
    const char *name = value_field_text(table, TBL_NAME);
    if (!model_is_valid_name(name))
        return model_throw(call, THROW_INVALID_OBJECT, "%s is not a valid object name", name);
    if (value_field(table, TBL_SD) == NULL)
        return model_throw(call, THROW_META, "java.lang.NullPointerException");
    const Stored *database = database_of(call->model, table);
    if (database == NULL)
        return model_throw(call, THROW_INVALID_OBJECT, "%s", value_field_text(table, TBL_DB));
    if (stored_find(database->children, name) != NULL)
        return model_throw(call, THROW_EXISTS, "Table %s already exists", name);
    if (g_strcmp0(value_lookup_text(model_parameters(table), "transactional"), "false") == 0)
        value_put_text(model_parameters(table), "transactional", NULL);
    if (!stored_is_view(&(Stored){.value = table}))
        make_table_directory(call, database, table);
    value_set_i32(table, TBL_CREATE_TIME, call->seconds);
    model_stamp(call, table);
    g_tree_insert(database->children, g_ascii_strdown(name, -1), stored_new(keep_table(table)));
    log_table(call, NULL, table);
    return NULL;
}

static gboolean have_same_keys(const Value *table, const Value *other)
{
    const Value *keys = value_field(table, TBL_KEYS);
    const Value *other_keys = value_field(other, TBL_KEYS);
    for (guint i = 0; i < MAX(value_count(keys), value_count(other_keys)); i++) {
        if (g_strcmp0(value_field_text(value_at(keys, i), COLUMN_NAME),
                      value_field_text(value_at(other_keys, i), COLUMN_NAME)) != 0)
            return FALSE;
    }
    return TRUE;
}

/* Why Hive refuses to make `table` into `next`, or NULL. */
static const char *find_objection(const Model *model, const Stored *table, const Value *next)
{
    const char *name = value_field_text(next, TBL_NAME);
    if (!model_is_valid_name(name))
        return "not a valid object name";
    const Stored *occupant = model_table(model, value_field_text(next, TBL_DB), name);
    if (occupant != NULL && occupant != table)
        return "new table already exists";
    if (!stored_is_view(table) && !have_same_keys(table->value, next))
        return "partition keys can not be changed.";
    return database_of(model, next) == NULL ? "Unable to change partition or table." : NULL;
}

static void rebase_partitions(const Stored *table, const char *from, const char *to)
{
    FOR_EACH_NODE (node, table->children) {
        const Stored *partition = g_tree_node_value(node);
        /* Hive replaces text here, not whole path segments. */
        g_autoptr(GString) location = g_string_new(model_location(partition->value));
        if (g_string_replace(location, from, to, 0) > 0)
            model_set_location(partition->value, location->str);
    }
}

/* Only a table at its default place moves. */
static void move_directory(ModelCall *call, const Stored *table, Value *next)
{
    Files *files = call->model->files;
    g_autofree char *from = default_location(database_of(call->model, table->value),
                                             value_field_text(table->value, TBL_NAME));
    if (g_ascii_strcasecmp(from, model_location(table->value)) != 0)
        return;
    g_autofree char *to =
        default_location(database_of(call->model, next), value_field_text(next, TBL_NAME));
    if (!files_can_move(files, from, to)) {
        model_throw(call, THROW_INVALID_OPERATION,
                    "New location for this table already exists : %s", to);
        return;
    }
    model_set_location(next, to);
    files_move(files, from, to);
    rebase_partitions(table, from, to);
}

static void update_files(ModelCall *call, const Stored *table, Value *next)
{
    gboolean renamed = model_table(call->model, value_field_text(next, TBL_DB),
                                   value_field_text(next, TBL_NAME)) != table;
    const char *from = model_location(table->value);
    const char *to = model_location(next);
    gboolean movable = renamed && !stored_is_view(table);
    if (movable && (from == NULL || to == NULL))
        model_throw(call, THROW_META, "java.lang.NullPointerException");
    else if (movable && !stored_is_external(table) && (*to == '\0' || strcmp(from, to) == 0))
        move_directory(call, table, next);
    else if (!model_context_has(argument(call, 4), "DO_NOT_UPDATE_STATS") && may_count_files(next))
        model_count_files(call, next);
}

static void update_partitions(const Stored *table, gboolean cascade)
{
    const Value *columns = value_field(value_field(table->value, TBL_SD), SD_COLUMNS);
    FOR_EACH_NODE (node, table->children) {
        Stored *partition = g_tree_node_value(node);
        /* Hive finds a partition's statistics by the names under which they were stored. */
        if (value_compare(value_field(partition->value, PART_DB),
                          value_field(table->value, TBL_DB)) != 0 ||
            value_compare(value_field(partition->value, PART_TABLE),
                          value_field(table->value, TBL_NAME)) != 0)
            g_tree_remove_all(partition->statistics);
        value_set_text(partition->value, PART_DB, value_field_text(table->value, TBL_DB));
        value_set_text(partition->value, PART_TABLE, value_field_text(table->value, TBL_NAME));
        if (cascade) {
            value_set(value_field(partition->value, PART_SD), SD_COLUMNS, value_copy(columns));
            model_prune_statistics(partition, value_field(partition->value, PART_SD));
        }
    }
}

Value *hive_alter_table(ModelCall *call)
{
    Stored *table = model_need_table(call, call->arguments, THROW_INVALID_OPERATION);
    if (table == NULL)
        return NULL;
    Value *next = argument(call, 3);
    const char *objection = find_objection(call->model, table, next);
    if (objection != NULL)
        return model_throw(call, THROW_INVALID_OPERATION, "%s", objection);
    model_stamp(call, next);
    model_qualify_location(next);
    update_files(call, table, next);
    if (call->thrown != THROW_NOTHING)
        return NULL;

    log_table(call, table->value, next);
    Value *kept = keep_table(next);
    value_set(kept, TBL_CREATE_TIME, value_steal(table->value, TBL_CREATE_TIME));
    gboolean new_columns = value_compare(value_field(value_field(table->value, TBL_SD), SD_COLUMNS),
                                         value_field(value_field(kept, TBL_SD), SD_COLUMNS)) != 0;
    stored_move(database_of(call->model, table->value)->children,
                value_field_text(table->value, TBL_NAME), database_of(call->model, kept)->children,
                value_field_text(kept, TBL_NAME));
    stored_replace(table, kept);
    model_prune_statistics(table, value_field(kept, TBL_SD));
    update_partitions(table, new_columns && model_context_has(argument(call, 4), "CASCADE"));
    return NULL;
}

void model_delete_table_files(Model *model, const Stored *table)
{
    if (stored_is_external(table))
        return;
    FOR_EACH_NODE (node, table->children) {
        const Stored *partition = g_tree_node_value(node);
        if (model_location(partition->value) != NULL)
            files_delete(model->files, model_location(partition->value));
    }
    if (model_location(table->value) != NULL)
        files_delete(model->files, model_location(table->value));
}

Value *hive_drop_table(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    if (table == NULL)
        return NULL;
    if (value_integer(argument(call, 3)))
        model_delete_table_files(call->model, table);
    g_autofree char *name = g_strdup(value_field_text(table->value, TBL_NAME));
    log_table(call, table->value, NULL);
    g_tree_remove(database_of(call->model, table->value)->children, name);
    return NULL;
}

static void empty_folder(Files *files, const Stored *object)
{
    files_delete(files, model_location(object->value));
    files_make_directory(files, model_location(object->value));
}

Value *hive_truncate_table(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_META);
    const char *only = value_text(value_at(argument(call, 3), 0));
    if (table == NULL)
        return NULL;
    if (value_count(value_field(table->value, TBL_KEYS)) == 0)
        empty_folder(call->model->files, table);
    FOR_EACH_NODE (node, table->children) {
        if (only == NULL || g_str_equal(only, g_tree_node_key(node)))
            empty_folder(call->model->files, g_tree_node_value(node));
    }
    return NULL;
}
