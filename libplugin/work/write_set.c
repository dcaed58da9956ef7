/* Selects, for each kind of operation, the objects that it can change. */
#include "work/write_set.h"

#include <string.h>

#include "catalog/coverage.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "hive/purge.h"
#include "hive/suspension.h"
#include "hive/table.h"
#include "hive/translation.h"
#include "match/path.h"
#include "metastore/reader.h"
#include "wire/select.h"

Key named_object_key(const NamedObject *named)
{
    gboolean is_function = named->kind == SKEP_OBJECT_FUNCTION;
    return (Key){named->kind, named->database, is_function ? NULL : named->name, NULL,
                 is_function ? named->name : NULL};
}

static const NamedObject *subject_of(const WriteSet *set)
{
    return set->request->subjects->pdata[0];
}

Key request_table(const Request *request)
{
    const NamedObject *subject = request->subjects->pdata[0];
    return (Key){SKEP_OBJECT_TABLE, subject->database, .table = subject->name};
}

/* Values that fit no table now may fit the one that a late call meets later. */
static void select_partition(Selector *selector, const Value *keys, const Value *values)
{
    g_autofree char *name = partition_name_make(keys, values);
    if (name == NULL)
        selector->parts |= PART_CONDITIONAL;
    selector_add_partition(selector, name);
}

/* Chooses the partitions that the target names, by the names that the metastore gives them. */
static gboolean select_target(const WriteSet *set, const NamedObject *named, guint parts,
                              GError **error)
{
    Selector *selector = read_set_select(set->read_set, named_object_key(named), parts);
    if (named->kind != SKEP_OBJECT_TABLE ||
        named->partition_values->len + named->partition_names->len == 0)
        return TRUE;
    g_autoptr(Value) table = NULL;
    if (!read_object(set->metastore, named_object_key(named), &table, error))
        return FALSE;
    const Value *keys = value_field(table, TABLE_PARTITION_KEYS);
    FOR_EACH (const Value, values, named->partition_values)
        select_partition(selector, keys, values);
    FOR_EACH (const Value, given, named->partition_names) {
        g_autoptr(Value) values =
            value_text(given) != NULL ? partition_name_parse(keys, value_text(given)) : NULL;
        select_partition(selector, keys, values);
    }
    return TRUE;
}

static gboolean select_targets(const WriteSet *set, guint parts, GError **error)
{
    FOR_EACH (const NamedObject, named, set->request->subjects) {
        if (!select_target(set, named, parts, error))
            return FALSE;
    }
    FOR_EACH (const NamedObject, named, set->request->others) {
        if (!select_target(set, named, parts, error))
            return FALSE;
    }
    return TRUE;
}

static void select_named_in_rows(const WriteSet *set, const Value *rows, int database_field,
                                 int table_field)
{
    FOR_EACH_VALUE (row, rows) {
        Key table = {SKEP_OBJECT_TABLE, value_field_text(row, database_field),
                     .table = value_field_text(row, table_field)};
        if (table.database != NULL && table.table != NULL)
            read_set_select(set->read_set, table, PART_CONSTRAINTS);
    }
}

/* Their foreign keys go when `parent`, a table or a database, does. */
static gboolean select_children(const WriteSet *set, Key parent, GError **error)
{
    g_autoptr(Value) rows = metastore_list_foreign_keys_to(set->metastore, parent, error);
    select_named_in_rows(set, rows, FOREIGN_KEY_DATABASE, FOREIGN_KEY_TABLE);
    return rows != NULL;
}

/* Their names are in the child's keys, so their renames must keep their place in the order. */
static gboolean select_parents(const WriteSet *set, Key child, GError **error)
{
    g_autoptr(Value) rows = metastore_list_foreign_keys(set->metastore, (Key){0}, child, error);
    select_named_in_rows(set, rows, FOREIGN_KEY_PARENT_DATABASE, FOREIGN_KEY_PARENT_TABLE);
    return rows != NULL;
}

static gboolean select_index_tables(const WriteSet *set, Key table, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_select(read_set, table, PART_INDEXES);
    g_autoptr(ObjectSet) objects = read_objects(set->metastore, read_set, error);
    if (objects == NULL)
        return FALSE;
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        g_autoptr(Value) index =
            key->kind == SKEP_OBJECT_INDEX ? image_open(g_tree_node_value(node)) : NULL;
        g_autofree char *database = NULL;
        g_autofree char *name = NULL;
        if (index_table_name(index, key->database, &database, &name))
            read_set_select(set->read_set, (Key){SKEP_OBJECT_TABLE, database, .table = name},
                            PARTS_OF_TABLE);
    }
    return TRUE;
}

/* The table with all that it holds, so that it can be made again, here or in another zone. */
static gboolean select_whole_table(const WriteSet *set, GError **error)
{
    Key table = named_object_key(subject_of(set));
    return select_targets(set, PARTS_OF_TABLE, error) && select_children(set, table, error) &&
           select_index_tables(set, table, error);
}

static gboolean find_drop_database(const WriteSet *set, GError **error)
{
    gboolean cascades = request_flag(set->request, set->request->method->cascade);
    return select_targets(set, cascades ? PART_CONTENTS : PART_GRANTS, error) &&
           (!cascades || select_children(set, named_object_key(subject_of(set)), error));
}

static void note_rename(const WriteSet *set, gboolean exchange, gboolean moves_files)
{
    const NamedObject *destination = request_destination(set->request);
    if (destination == NULL)
        return;
    Key from = named_object_key(subject_of(set));
    Key to = named_object_key(destination);
    effects_add(set->effects, (Relocation){&from, &to, exchange, moves_files});
}

static gboolean find_alter_function(const WriteSet *set, GError **error)
{
    note_rename(set, FALSE, FALSE);
    return select_targets(set, 0, error);
}

static const Value *new_table_of(const WriteSet *set)
{
    return request_value(set->request, set->request->method->table);
}

static gboolean find_create_table(const WriteSet *set, GError **error)
{
    const Value *privileges = value_field(new_table_of(set), TABLE_PRIVILEGES);
    gboolean has_constraints =
        set->request->others->len > 0 || request_has_newer_constraints(set->request);
    guint parts = has_constraints ? PART_CONSTRAINTS : 0;
    for (guint i = 0; i < value_count(privileges); i++)
        parts |= value_count(value_at(privileges, i)) > 0 ? PART_GRANTS : 0;
    return select_targets(set, parts, error);
}

static gboolean changes_zones(const WriteSet *set, const Value *old, const Value *new)
{
    const NamedObject *destination = request_destination(set->request);
    Key from = named_object_key(subject_of(set));
    Key to = destination != NULL ? named_object_key(destination) : from;
    g_autofree char *before = coverage_table_zones(set->rules, set->zone, &from, old);
    g_autofree char *after = coverage_table_zones(set->rules, set->zone, &to, new);
    return strcmp(before, after) != 0;
}

static gboolean find_alter_table(const WriteSet *set, GError **error)
{
    g_autoptr(Value) old = NULL;
    if (!read_object(set->metastore, named_object_key(subject_of(set)), &old, error))
        return FALSE;
    const Value *new = new_table_of(set);
    if (table_is_suspended(new) || (table_is_interim(new) && !table_is_interim(old)))
        return error_set(error, SKEP_INVALID,
                         "the table was read while Skep was changing it; read it again");
    const NamedObject *destination = request_destination(set->request);
    const char *location = object_location(SKEP_OBJECT_TABLE, new);
    /* The metastore qualifies a location before it compares, so a bare one may be the same. */
    gboolean keeps_location = location == NULL || !path_has_scheme(location) ||
                              path_equal(location, object_location(SKEP_OBJECT_TABLE, old));
    gboolean may_move =
        destination != NULL &&
        ((keeps_location && !table_is_external(old)) || table_has_translation_mark(old)) &&
        !table_has_type(old, TABLE_TYPE_VIEW);
    note_rename(set, FALSE, may_move);

    /* A table that moves into another database's directory may come under another path rule. */
    gboolean moves_away = may_move && strcmp(destination->database, subject_of(set)->database) != 0;
    if (moves_away || changes_zones(set, old, new))
        return select_whole_table(set, error);
    gboolean columns_change = value_compare(table_columns(old), table_columns(new)) != 0;
    gboolean cascades = request_flag(set->request, set->request->method->cascade) ||
                        request_context_is_true(set->request, "CASCADE");
    guint parts = columns_change || destination != NULL ? PART_STATISTICS : 0;
    /* A replica follows suit. */
    gboolean revises_statistics = metastore_can(set->metastore, CAN_REVISE_STATISTICS) &&
                                  (destination != NULL || table_columns_are_revised(old, new));
    if (may_move || revises_statistics || (cascades && columns_change))
        parts |= PART_ALL_PARTITIONS | PART_PARTITION_STATISTICS;
    return select_targets(set, parts | (cascades ? PART_CONDITIONAL : 0), error);
}

/* If the metastore rejects the condition, the client should get its own words. */
static gboolean widen_on_exception(Selector *selector, GError **problem, GError **error)
{
    if (!metastore_error_is_exception(*problem))
        return error_pass_on(error, problem);
    selector->parts |= PART_ALL_PARTITIONS;
    return TRUE;
}

static gboolean select_by_expression(const WriteSet *set, const Value *expression, GError **error)
{
    Key key = named_object_key(subject_of(set));
    Selector *selector = read_set_select(set->read_set, key, PART_CONDITIONAL);
    g_autoptr(Value) table = NULL;
    g_autoptr(Value) partitions = NULL;
    g_autoptr(GError) problem = NULL;
    if (read_object(set->metastore, key, &table, &problem))
        partitions =
            metastore_filter_partitions(set->metastore, &key, value_copy(expression), &problem);
    if (partitions == NULL)
        return widen_on_exception(selector, &problem, error);
    FOR_EACH_VALUE (partition, partitions) {
        g_autofree char *name = partition_name_make(value_field(table, TABLE_PARTITION_KEYS),
                                                    value_field(partition, PARTITION_VALUES));
        selector_add_partition(selector, name);
    }
    return TRUE;
}

static gboolean find_drop_partitions(const WriteSet *set, GError **error)
{
    g_autoptr(GPtrArray) expressions =
        value_select(set->request->message->body, set->request->method->selection);
    FOR_EACH (const Value, expression, expressions) {
        if (!select_by_expression(set, expression, error))
            return FALSE;
    }
    return select_targets(set, PART_PARTITION_STATISTICS, error);
}

static char *first_partition_name(const Value *table, const GPtrArray *named_objects)
{
    const NamedObject *named = named_objects->len > 0 ? named_objects->pdata[0] : NULL;
    if (named == NULL || named->partition_values->len == 0)
        return NULL;
    return partition_name_make(value_field(table, TABLE_PARTITION_KEYS),
                               named->partition_values->pdata[0]);
}

static gboolean find_rename_partition(const WriteSet *set, GError **error)
{
    Key key = named_object_key(subject_of(set));
    g_autoptr(Value) table = NULL;
    if (!read_object(set->metastore, key, &table, error))
        return FALSE;
    g_autofree char *old = first_partition_name(table, set->request->subjects);
    g_autofree char *new = first_partition_name(table, set->request->others);
    Key from = {SKEP_OBJECT_PARTITION, key.database, key.table, old, NULL};
    Key to = {SKEP_OBJECT_PARTITION, key.database, key.table, new, NULL};
    if (old != NULL && new != NULL)
        effects_add(set->effects, (Relocation){&from, &to, FALSE, TRUE});
    return select_targets(set, PARTS_OF_PARTITION, error);
}

static gboolean find_exchange(const WriteSet *set, GError **error)
{
    Key source = named_object_key(subject_of(set));
    g_autoptr(Value) table = NULL;
    if (!read_object(set->metastore, source, &table, error) ||
        !select_targets(set, PART_PARTITION_STATISTICS | PART_CONDITIONAL, error))
        return FALSE;
    note_rename(set, TRUE, TRUE);
    const Value *spec = request_value(set->request, set->request->method->selection);
    Value *partial = value_new_list(T_STRING);
    FOR_EACH_VALUE (key, value_field(table, TABLE_PARTITION_KEYS)) {
        const char *name = value_field_text(key, COLUMN_NAME);
        const char *value = name != NULL ? value_lookup_text(spec, name) : NULL;
        value_append(partial, value_new_string(value != NULL ? value : ""));
    }
    g_autoptr(GError) problem = NULL;
    g_autoptr(Value) names = metastore_match_partitions(set->metastore, &source, partial, &problem);
    FOR_EACH_NODE (node, set->read_set) {
        if (problem != NULL && !widen_on_exception(g_tree_node_value(node), &problem, error))
            return FALSE;
        FOR_EACH_VALUE (name, names)
            selector_add_partition(g_tree_node_value(node), value_text(name));
    }
    return TRUE;
}

static gboolean find_with_index_tables(const WriteSet *set, GError **error)
{
    return select_targets(set, PART_INDEXES, error) &&
           select_index_tables(set, named_object_key(subject_of(set)), error);
}

static gboolean find_constraints(const WriteSet *set, GError **error)
{
    FOR_EACH (const NamedObject, named, set->request->subjects) {
        if (!select_children(set, named_object_key(named), error) ||
            !select_parents(set, named_object_key(named), error))
            return FALSE;
    }
    return select_targets(set, PART_CONSTRAINTS, error);
}

/* It resets the statistics of the partitions that it names, or of all. */
static gboolean find_truncate(const WriteSet *set, GError **error)
{
    gboolean is_of_all = subject_of(set)->partition_names->len == 0;
    return select_targets(set, is_of_all ? PART_ALL_PARTITIONS : 0, error) &&
           select_targets(set, PART_STATISTICS | PART_PARTITION_STATISTICS, error);
}

static gboolean find_grants(const WriteSet *set, GError **error)
{
    FOR_EACH (const NamedObject, named, set->request->subjects) {
        guint parts = PART_GRANTS | (named->columns->len > 0 ? PART_COLUMN_GRANTS : 0);
        if (!select_target(set, named, parts, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean find_insert(const WriteSet *set, GError **error)
{
    set->effects->writes_files = TRUE;
    return select_targets(set, 0, error);
}

enum {
    ENTERS_DATABASE = 1 << 0, /* Puts a name into a database, which must be there first. */
    REMOVES_FOLDERS = 1 << 1,
    LEAVES_TABLES = 1 << 2,
};

/* With no `find`, an operation can change only the objects that it names, and their `parts`. */
static const struct {
    gboolean (*find)(const WriteSet *set, GError **error);
    guint traits;
    guint parts;
} OPERATIONS[] = {
    [OPERATION_CREATE_DATABASE] = {0},
    [OPERATION_ALTER_DATABASE] = {0},
    [OPERATION_DROP_DATABASE] = {.find = find_drop_database, .traits = REMOVES_FOLDERS},
    [OPERATION_CREATE_FUNCTION] = {.traits = ENTERS_DATABASE},
    [OPERATION_ALTER_FUNCTION] = {.find = find_alter_function},
    [OPERATION_DROP_FUNCTION] = {0},
    [OPERATION_CREATE_TABLE] = {.find = find_create_table, .traits = ENTERS_DATABASE},
    [OPERATION_ALTER_TABLE] = {.find = find_alter_table},
    [OPERATION_DROP_TABLE] = {.find = select_whole_table, .traits = REMOVES_FOLDERS},
    [OPERATION_TRUNCATE] = {.find = find_truncate},
    [OPERATION_ADD_PARTITIONS] = {.traits = LEAVES_TABLES},
    [OPERATION_ALTER_PARTITIONS] = {.traits = LEAVES_TABLES},
    [OPERATION_DROP_PARTITIONS] = {.find = find_drop_partitions,
                                   .traits = REMOVES_FOLDERS | LEAVES_TABLES},
    [OPERATION_RENAME_PARTITION] = {.find = find_rename_partition,
                                    .traits = REMOVES_FOLDERS | LEAVES_TABLES},
    [OPERATION_EXCHANGE_PARTITIONS] = {.find = find_exchange, .traits = REMOVES_FOLDERS},
    [OPERATION_ADD_INDEX] = {.parts = PART_INDEXES},
    [OPERATION_ALTER_INDEX] = {.find = find_with_index_tables},
    [OPERATION_DROP_INDEX] = {.find = find_with_index_tables, .traits = REMOVES_FOLDERS},
    [OPERATION_CONSTRAINTS] = {.find = find_constraints, .traits = LEAVES_TABLES},
    [OPERATION_STATISTICS] = {.parts = PART_STATISTICS | PART_PARTITION_STATISTICS},
    [OPERATION_GRANTS] = {.find = find_grants, .traits = LEAVES_TABLES},
    [OPERATION_INSERT] = {.find = find_insert, .traits = LEAVES_TABLES},
    [OPERATION_ROUTINES] = {.traits = LEAVES_TABLES, .parts = PART_ROUTINES},
    [OPERATION_UNSUPPORTED] = {0},
};

static gboolean has_trait(const Request *request, guint trait)
{
    return (OPERATIONS[request->method->operation].traits & trait) != 0;
}

gboolean write_set_find(const WriteSet *set, GError **error)
{
    const Request *request = set->request;
    if (request_flag(request, request->method->delete_data))
        set->effects->removal =
            request_context_is_true(request, "ifPurge") ? FILES_PURGED : FILES_DELETED;
    if (request->subjects->len == 0)
        return select_targets(set, 0, error);
    Operation operation = request->method->operation;
    return OPERATIONS[operation].find != NULL
               ? OPERATIONS[operation].find(set, error)
               : select_targets(set, OPERATIONS[operation].parts, error);
}

static const NamedObject *new_name_of(const Request *request)
{
    Operation operation = request->method->operation;
    gboolean may_rename =
        operation == OPERATION_ALTER_TABLE || operation == OPERATION_ALTER_FUNCTION;
    return may_rename ? request_destination(request) : NULL;
}

static void claim_targets(Scope *scope, const GPtrArray *named_objects, const Request *request)
{
    FOR_EACH (const NamedObject, named, named_objects) {
        Key key = named_object_key(named);
        scope_add_object(scope, &key);
        if (request->method->operation == OPERATION_DROP_DATABASE)
            scope_add_contents(scope, named->database);
        if (has_trait(request, ENTERS_DATABASE) || named == new_name_of(request))
            scope_add_database_use(scope, named->database);
    }
}

Scope *request_scope(const Request *request)
{
    Scope *scope = scope_new();
    claim_targets(scope, request->subjects, request);
    claim_targets(scope, request->others, request);
    return scope;
}

gboolean request_removes_folders(const Request *request)
{
    return has_trait(request, REMOVES_FOLDERS) || new_name_of(request) != NULL;
}

gboolean request_leaves_tables(const Request *request)
{
    return has_trait(request, LEAVES_TABLES);
}

Scope *read_set_scope(ReadSet *read_set)
{
    Scope *scope = scope_new();
    FOR_EACH_NODE (node, read_set) {
        const Key *key = g_tree_node_key(node);
        scope_add_object(scope, key);
        if ((((const Selector *)g_tree_node_value(node))->parts & PART_CONTENTS) != 0)
            scope_add_contents(scope, key->database);
    }
    return scope;
}
