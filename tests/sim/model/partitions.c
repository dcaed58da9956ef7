/* The model's calls on partitions. */
#include "model/call.h"

#include <string.h>

static void append_escaped(GString *name, const char *text)
{
    if (*text == '\0')
        g_string_append(name, "__HIVE_DEFAULT_PARTITION__");
    for (const guchar *c = (const guchar *)text; *c != '\0'; c++) {
        if (*c < ' ' || strchr("\"#%'*/:=?\\\x7F{[]^", *c) != NULL)
            g_string_append_printf(name, "%%%02X", *c);
        else
            g_string_append_c(name, (char)*c);
    }
}

/* The name that `values` give the table's first keys. */
static char *make_name(const Stored *table, const Value *values)
{
    const Value *keys = value_field(table->value, TBL_KEYS);
    GString *name = g_string_new(NULL);
    for (guint i = 0; i < MIN(value_count(values), value_count(keys)); i++) {
        g_string_append(name, i > 0 ? "/" : "");
        append_escaped(name, value_field_text(value_at(keys, i), COLUMN_NAME));
        g_string_append_c(name, '=');
        append_escaped(name, value_text(value_at(values, i)));
    }
    return g_string_free(name, FALSE);
}

static char *need_name(ModelCall *call, const Stored *table, const Value *values)
{
    guint count = value_count(values);
    if (count == 0 || count != value_count(value_field(table->value, TBL_KEYS)))
        return model_throw(call, THROW_META, "Invalid partition key & values");
    return make_name(table, values);
}

static Stored *need_partition(ModelCall *call, const Stored *table, const Value *values,
                              Thrown thrown)
{
    g_autofree char *name = table == NULL ? NULL : need_name(call, table, values);
    if (name == NULL)
        return NULL;
    Stored *partition = g_tree_lookup(table->children, name);
    return partition != NULL ? partition : model_throw(call, thrown, "no partition %s", name);
}

static char *default_location(const Stored *table, const char *name)
{
    return g_strconcat(model_location(table->value), "/", name, NULL);
}

/* An empty value matches any. */
static gboolean matches(const Stored *partition, const Value *pattern)
{
    const Value *values = value_field(partition->value, PART_VALUES);
    for (guint i = 0; i < value_count(pattern); i++) {
        const Value *wanted = value_at(pattern, i);
        if (wanted->size > 0 && value_compare(wanted, value_at(values, i)) != 0)
            return FALSE;
    }
    return TRUE;
}

static Value *list_names(const Stored *table, const Value *pattern, gint64 most)
{
    Value *names = value_new_list(T_STRING);
    if (table == NULL)
        return names;
    FOR_EACH_NODE (node, table->children) {
        if (matches(g_tree_node_value(node), pattern) && (most < 0 || value_count(names) < most))
            value_append(names, value_new_string(g_tree_node_key(node)));
    }
    return names;
}

static gboolean is_listed(const Value *names, const char *name)
{
    for (guint i = 0; i < value_count(names); i++) {
        if (g_strcmp0(value_text(value_at(names, i)), name) == 0)
            return TRUE;
    }
    return FALSE;
}

static Value *list_partitions(const Stored *table, const Value *names)
{
    Value *partitions = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, table->children) {
        const Stored *partition = g_tree_node_value(node);
        if (is_listed(names, g_tree_node_key(node)))
            value_append(partitions, value_copy(partition->value));
    }
    return partitions;
}

Value *hive_get_partition_names(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    return list_names(table, NULL, value_integer(argument(call, 3)));
}

Value *hive_get_partition_names_ps(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    if (table == NULL)
        return NULL;
    guint count = value_count(argument(call, 3));
    if (count == 0 || count > value_count(value_field(table->value, TBL_KEYS)))
        return model_throw(call, THROW_META, "Incorrect number of partition values.");
    return list_names(table, argument(call, 3), value_integer(argument(call, 4)));
}

Value *hive_get_partitions(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    g_autoptr(Value) names = list_names(table, NULL, value_integer(argument(call, 3)));
    return table == NULL ? NULL : list_partitions(table, names);
}

Value *hive_get_partitions_by_names(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    return table == NULL ? NULL : list_partitions(table, argument(call, 3));
}

static Value *find_partition(ModelCall *call, const Stored *table, const char *name)
{
    const Stored *partition = g_tree_lookup(table->children, name);
    return partition != NULL ? value_copy(partition->value)
                             : model_throw(call, THROW_MISSING, "no partition %s", name);
}

Value *hive_get_partition_with_auth(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    g_autofree char *name = table == NULL ? NULL : need_name(call, table, argument(call, 3));
    return name == NULL ? NULL : find_partition(call, table, name);
}

Value *hive_get_partition_by_name(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    return table == NULL ? NULL : find_partition(call, table, argument_text(call, 3));
}

/* Name to partition, for those of `partitions` that are to be added. */
static GTree *choose_new(ModelCall *call, const Stored *table, const Value *partitions,
                         gboolean skip_existing)
{
    g_autoptr(GTree) chosen = text_tree_new(NULL);
    for (guint i = 0; i < value_count(partitions); i++) {
        Value *partition = value_at(partitions, i);
        g_autofree char *name = need_name(call, table, value_field(partition, PART_VALUES));
        if (name == NULL)
            return NULL;
        gboolean exists = g_tree_lookup(table->children, name) != NULL;
        if (exists && !skip_existing)
            return model_throw(call, THROW_EXISTS, "Partition already exists: %s", name);
        if (g_tree_lookup(chosen, name) != NULL)
            return model_throw(call, THROW_META, "Duplicate partitions in the list: %s", name);
        if (model_location(table->value) == NULL && model_location(partition) != NULL)
            return model_throw(call, THROW_META, "Cannot specify location for a view partition");
        if (!exists)
            g_tree_insert(chosen, g_steal_pointer(&name), partition);
    }
    return g_steal_pointer(&chosen);
}

static void add_partition(ModelCall *call, const Stored *table, const char *name, Value *partition)
{
    if (model_location(table->value) != NULL) {
        g_autofree char *location = default_location(table, name);
        if (!model_qualify_location(partition))
            model_set_location(partition, location);
        gboolean made = files_make_directory(call->model->files, model_location(partition));
        if (!made && !model_has_file_counts(partition))
            model_count_files(call, partition);
    }
    value_set_i32(partition, PART_CREATE_TIME, call->seconds);
    model_stamp(call, partition);
    g_tree_insert(table->children, g_strdup(name), stored_new(keep_partition(partition)));
}

static Value *add_all(ModelCall *call, const char *database, const char *name,
                      const Value *partitions, gboolean skip_existing)
{
    const Stored *table = model_table(call->model, database, name);
    if (table == NULL)
        return model_throw(call, THROW_INVALID_OBJECT, "%s.%s does not exist", database, name);
    g_autoptr(GTree) chosen = choose_new(call, table, partitions, skip_existing);
    if (chosen == NULL)
        return NULL;
    Value *added = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, chosen) {
        add_partition(call, table, g_tree_node_key(node), g_tree_node_value(node));
        value_append(added, value_copy(g_tree_node_value(node)));
    }
    log_partitions(call, "ADD_PARTITION", table->value, added);
    return added;
}

Value *hive_add_partitions(ModelCall *call)
{
    const Value *first = value_at(argument(call, 1), 0);
    g_autoptr(Value) added =
        first == NULL ? NULL
                      : add_all(call, value_field_text(first, PART_DB),
                                value_field_text(first, PART_TABLE), argument(call, 1), FALSE);
    return value_new_integer(T_I32, value_count(added));
}

Value *hive_add_partitions_req(ModelCall *call)
{
    const Value *request = argument(call, 1);
    Value *result = value_new_struct();
    value_set(result, 1,
              add_all(call, value_field_text(request, 1), value_field_text(request, 2),
                      value_field(request, 3), value_field_integer(request, 4) != 0));
    return result;
}

static gboolean have_same_counts(Value *partition, Value *next)
{
    const Value *old = model_parameters(partition);
    const Value *new = model_parameters(next);
    return model_has_file_counts(partition) &&
           value_compare(value_lookup(old, "numFiles"), value_lookup(new, "numFiles")) == 0 &&
           value_compare(value_lookup(old, "totalSize"), value_lookup(new, "totalSize")) == 0;
}

static void replace_partition(ModelCall *call, Stored *partition, Value *next, gboolean may_count)
{
    model_stamp(call, next);
    if (may_count && !have_same_counts(partition->value, next))
        model_count_files(call, next);
    log_altered_partition(call, partition->value, next);
    stored_replace(partition, keep_partition(next));
    model_prune_statistics(partition, value_field(next, PART_SD));
}

Value *hive_alter_partitions(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_INVALID_OPERATION);
    const Value *partitions = argument(call, 3);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < value_count(partitions); i++) {
        const Value *values = value_field(value_at(partitions, i), PART_VALUES);
        g_ptr_array_add(found, need_partition(call, table, values, THROW_INVALID_OPERATION));
    }
    gboolean may_count = !model_context_has(argument(call, 4), "DO_NOT_UPDATE_STATS");
    for (guint i = 0; i < found->len && call->thrown == THROW_NOTHING; i++)
        replace_partition(call, found->pdata[i], value_at(partitions, i), may_count);
    return NULL;
}

Value *hive_rename_partition(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_INVALID_OPERATION);
    Stored *partition = need_partition(call, table, argument(call, 3), THROW_INVALID_OPERATION);
    Value *next = argument(call, 4);
    g_autofree char *name =
        partition == NULL ? NULL : need_name(call, table, value_field(next, PART_VALUES));
    if (name == NULL)
        return NULL;
    if (g_tree_lookup(table->children, name) != NULL)
        return model_throw(call, THROW_INVALID_OPERATION, "Partition already exists: %s", name);
    gboolean external = stored_is_external(table);
    if (!external && model_location(next) == NULL)
        return model_throw(call, THROW_META, "Can not create a Path from a null string");
    g_autofree char *from = g_strdup(model_location(partition->value));
    g_autofree char *to = external ? g_strdup(from) : default_location(table, name);
    gboolean moves = g_strcmp0(from, to) != 0;
    if (moves && !files_can_move(call->model->files, from, to))
        return model_throw(call, THROW_INVALID_OPERATION, "New location already exists : %s", to);

    model_set_location(next, to);
    replace_partition(call, partition, next, !external);
    g_tree_remove_all(partition->statistics);
    g_autofree char *old_name = make_name(table, argument(call, 3));
    stored_move(table->children, old_name, table->children, name);
    if (moves)
        files_move(call->model->files, from, to);
    return NULL;
}

static void delete_directory(Files *files, const Value *partition)
{
    g_autofree char *path = g_strdup(model_location(partition));
    files_delete(files, path);
    for (guint i = 1; i < value_count(value_field(partition, PART_VALUES)); i++) {
        *strrchr(path, '/') = '\0';
        files_delete_if_empty(files, path);
    }
}

static void drop_one(ModelCall *call, const Stored *table, const Value *partition,
                     gboolean delete_data)
{
    if (delete_data && !stored_is_external(table) && model_location(partition) != NULL)
        delete_directory(call->model->files, partition);
    g_autofree char *name = make_name(table, value_field(partition, PART_VALUES));
    g_autoptr(Value) dropped = value_new_list_of(value_copy(partition));
    log_partitions(call, "DROP_PARTITION", table->value, dropped);
    g_tree_remove(table->children, name);
}

Value *hive_drop_partition(ModelCall *call)
{
    const Stored *table = model_need_table(call, call->arguments, THROW_MISSING);
    const Stored *partition = need_partition(call, table, argument(call, 3), THROW_MISSING);
    if (partition != NULL)
        drop_one(call, table, partition->value, value_integer(argument(call, 4)) != 0);
    return value_new_integer(T_BOOL, TRUE);
}

Value *hive_drop_partitions_req(ModelCall *call)
{
    enum { PARTS = 3, DELETE_DATA, IF_EXISTS, NEED_RESULT = 8 };
    const Value *request = argument(call, 1);
    const Stored *table = model_need_table(call, request, THROW_MISSING);
    if (table == NULL)
        return NULL;
    const Value *names = value_field(value_field(request, PARTS), 1);
    g_autoptr(Value) found = list_partitions(table, names);
    gboolean strict =
        value_field(request, IF_EXISTS) != NULL && !value_field_integer(request, IF_EXISTS);
    if (strict && value_count(found) < value_count(names))
        return model_throw(call, THROW_MISSING, "Some partitions to drop are missing");
    for (guint i = 0; i < value_count(found); i++)
        drop_one(call, table, value_at(found, i), value_field_integer(request, DELETE_DATA) != 0);
    Value *result = value_new_struct();
    if (value_field(request, NEED_RESULT) == NULL || value_field_integer(request, NEED_RESULT))
        value_set(result, 1, g_steal_pointer(&found));
    return result;
}

static gboolean have_same_schema(const Value *table, const Value *other)
{
    return value_compare(value_field(table, TBL_KEYS), value_field(other, TBL_KEYS)) == 0 &&
           value_compare(value_field(value_field(table, TBL_SD), SD_COLUMNS),
                         value_field(value_field(other, TBL_SD), SD_COLUMNS)) == 0;
}

static Value *leading_values(const Stored *table, const Value *specification)
{
    const Value *keys = value_field(table->value, TBL_KEYS);
    Value *values = value_new_list(T_STRING);
    for (guint i = 0; i < value_count(keys); i++) {
        const Value *value =
            value_lookup(specification, value_field_text(value_at(keys, i), COLUMN_NAME));
        if (value == NULL)
            break;
        value_append(values, value_copy(value));
    }
    return values;
}

static Value *hand_over(const Stored *source, const Stored *target, const char *name)
{
    const Stored *partition = g_tree_lookup(source->children, name);
    g_autofree char *location = default_location(target, name);
    model_set_location(partition->value, location);
    value_set_text(partition->value, PART_DB, value_field_text(target->value, TBL_DB));
    value_set_text(partition->value, PART_TABLE, value_field_text(target->value, TBL_NAME));
    g_tree_remove_all(partition->statistics);
    stored_move(source->children, name, target->children, name);
    return value_copy(partition->value);
}

/* It moves the default directory, wherever the partitions are, and of external tables too. */
Value *hive_exchange_partitions(ModelCall *call)
{
    const Stored *source = model_table(call->model, argument_text(call, 2), argument_text(call, 3));
    const Stored *target = model_table(call->model, argument_text(call, 4), argument_text(call, 5));
    if (source == NULL || target == NULL)
        return model_throw(call, THROW_INTERNAL, "java.lang.NullPointerException");
    if (!have_same_schema(source->value, target->value))
        return model_throw(call, THROW_META, "Their partitions cannot be exchanged.");
    g_autoptr(Value) values = leading_values(source, argument(call, 1));
    if (value_count(values) == 0 || stored_is_view(source) || stored_is_view(target))
        return model_throw(call, THROW_META, "Invalid partition key & values");
    g_autoptr(Value) names = list_names(source, values, -1);
    g_autoptr(Value) taken = list_partitions(target, names);
    g_autofree char *prefix = make_name(source, values);
    g_autofree char *from = default_location(source, prefix);
    g_autofree char *to = default_location(target, prefix);
    Files *files = call->model->files;
    if (value_count(taken) > 0 || !files_can_move(files, from, to) || !files_exist(files, from))
        return model_throw(call, THROW_META, "%s does not exist, or %s already exists", from, to);

    Value *moved = value_new_list(T_STRUCT);
    for (guint i = 0; i < value_count(names); i++)
        value_append(moved, hand_over(source, target, value_text(value_at(names, i))));
    files_move(files, from, to);
    log_partitions(call, "ADD_PARTITION", target->value, moved);
    for (guint i = 0; i < value_count(moved); i++) {
        g_autoptr(Value) dropped = value_new_list_of(value_copy(value_at(moved, i)));
        log_partitions(call, "DROP_PARTITION", source->value, dropped);
    }
    return moved;
}
