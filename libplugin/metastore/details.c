#include "metastore/details.h"

#include "hive/constraint.h"
#include "hive/grant.h"
#include "hive/ids.h"
#include "hive/names.h"
#include "hive/routine.h"
#include "hive/table.h"

/* Past this many partitions, one listing of all such grants costs less than a call for each. */
enum { MAX_PARTITIONS_ASKED_SINGLY = 8 };

static void add_detail(const Owner *owner, skep_object_kind kind, const char *partition,
                       const char *name, Value *object)
{
    if (name != NULL)
        object_set_add(owner->objects,
                       (Key){kind, owner->key->database, owner->key->table, partition, name},
                       object);
}

Value *batch_of_names(const GPtrArray *names, guint start, guint size)
{
    Value *batch = value_new_list(T_STRING);
    for (guint i = start; i < names->len && i - start < size; i++)
        value_append(batch, value_new_string(names->pdata[i]));
    return batch;
}

gboolean read_indexes(const Owner *owner, GError **error)
{
    g_autoptr(Value) indexes = NULL;
    if (!metastore_read_if(owner->metastore, CAN_HOLD_INDEXES, "get_indexes",
                           fields("ssh", owner->key->database, owner->key->table, -1), 0, &indexes,
                           error))
        return FALSE;
    FOR_EACH_VALUE (index, indexes)
        add_detail(owner, SKEP_OBJECT_INDEX, NULL, value_field_text(index, INDEX_NAME), index);
    return TRUE;
}

static int compare_rows(gconstpointer a, gconstpointer b, gpointer kind)
{
    int field = ((const ConstraintKind *)kind)->order_field;
    return value_compare(value_field(*(Value *const *)a, field),
                         value_field(*(Value *const *)b, field));
}

/* The metastore gives one row for each column of each key, in no order. */
static void add_constraints(const Owner *owner, const Value *rows, int number)
{
    const ConstraintKind *kind = constraint_kind(number);
    g_autoptr(GTree) by_name =
        g_tree_new_full(compare_strings, NULL, NULL, (GDestroyNotify)value_free);
    FOR_EACH_VALUE (row, rows) {
        const char *name = value_field_text(row, kind->name_field);
        if (name == NULL)
            continue;
        if (g_tree_lookup(by_name, name) == NULL)
            g_tree_insert(by_name, (gpointer)name, value_new_list(T_STRUCT));
        value_append(g_tree_lookup(by_name, name), value_copy(row));
    }
    FOR_EACH_NODE (node, by_name) {
        Value *columns = value_copy(g_tree_node_value(node));
        value_sort(columns, compare_rows, kind);
        g_autoptr(Value) constraint = value_new_struct();
        value_set(constraint, number, columns);
        add_detail(owner, SKEP_OBJECT_CONSTRAINT, NULL, g_tree_node_key(node), constraint);
    }
}

/* For the calls that take one request struct, and answer with a struct that holds one field. */
static gboolean read_wrapped(Metastore *metastore, const char *method, Value *request,
                             Value **content, GError **error)
{
    g_autoptr(Value) response = NULL;
    if (!metastore_read(metastore, method, fields("v", request), 0, &response, error))
        return FALSE;
    *content = value_steal(response, 1);
    return TRUE;
}

gboolean read_foreign_keys(Metastore *metastore, Key parent, Key child, Value **rows,
                           GError **error)
{
    return read_wrapped(metastore, "get_foreign_keys",
                        fields("ssss", parent.database, parent.table, child.database, child.table),
                        rows, error);
}

typedef gboolean (*TableReader)(Metastore *metastore, Key parent, Key table, Value *rows,
                                GError **error);

static gboolean read_each_table(Metastore *metastore, const char *database, TableReader read,
                                Key parent, Value *rows, GError **error)
{
    g_autoptr(Value) names = NULL;
    if (!metastore_read(metastore, "get_all_tables", fields("s", database), 0, &names, error))
        return FALSE;
    FOR_EACH_VALUE (name, names) {
        Key table = {SKEP_OBJECT_TABLE, database, .table = value_text(name)};
        if (!read(metastore, parent, table, rows, error))
            return FALSE;
    }
    return TRUE;
}

static void append_rows(Value *rows, const Value *more)
{
    FOR_EACH_VALUE (row, more)
        value_append(rows, value_copy(row));
}

static gboolean append_primary_key(Metastore *metastore, Key parent G_GNUC_UNUSED, Key table,
                                   Value *rows, GError **error)
{
    g_autoptr(Value) found = NULL;
    gboolean answered = read_wrapped(metastore, "get_primary_keys",
                                     fields("ss", table.database, table.table), &found, error);
    append_rows(rows, found);
    return answered;
}

static gboolean append_foreign_keys(Metastore *metastore, Key parent, Key table, Value *rows,
                                    GError **error)
{
    g_autoptr(Value) found = NULL;
    gboolean answered = read_foreign_keys(metastore, parent, table, &found, error);
    append_rows(rows, found);
    return answered;
}

/*
 * Hive 2.3 lists foreign keys only by their child, so every table must be asked. That is rare: it
 * shows a foreign key only while the parent has a primary key.
 */
gboolean read_foreign_keys_to(Metastore *metastore, Key parent, Value *rows, GError **error)
{
    g_autoptr(Value) primary = value_new_list(T_STRUCT);
    if (!(parent.table != NULL ? append_primary_key(metastore, parent, parent, primary, error)
                               : read_each_table(metastore, parent.database, append_primary_key,
                                                 parent, primary, error)))
        return FALSE;
    g_autoptr(Value) databases = NULL;
    if (value_count(primary) > 0 &&
        !metastore_read(metastore, "get_all_databases", fields(""), 0, &databases, error))
        return FALSE;
    FOR_EACH_VALUE (name, databases) {
        if (!read_each_table(metastore, value_text(name), append_foreign_keys, parent, rows, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_newer_constraints(const Owner *owner, GError **error)
{
    for (int number = CONSTRAINT_UNIQUE; constraint_kind(number) != NULL; number++) {
        Value *request = fields("sss", DEFAULT_CATALOG, owner->key->database, owner->key->table);
        g_autoptr(Value) response = NULL;
        if (!metastore_read_if(owner->metastore, CAN_HOLD_CONSTRAINTS,
                               constraint_kind(number)->get_method, fields("v", request), 0,
                               &response, error))
            return FALSE;
        add_constraints(owner, value_field(response, 1), number);
    }
    return TRUE;
}

gboolean read_constraints(const Owner *owner, GError **error)
{
    g_autoptr(Value) primary = NULL;
    g_autoptr(Value) foreign = NULL;
    if (!read_wrapped(owner->metastore, "get_primary_keys",
                      fields("ss", owner->key->database, owner->key->table), &primary, error) ||
        !read_foreign_keys(owner->metastore, (Key){0}, *owner->key, &foreign, error))
        return FALSE;
    add_constraints(owner, primary, CONSTRAINT_PRIMARY_KEY);
    add_constraints(owner, foreign, CONSTRAINT_FOREIGN_KEY);
    return read_newer_constraints(owner, error);
}

static Value *statistics_request(const Owner *owner, Value *partitions)
{
    Value *columns = value_new_list(T_STRING);
    FOR_EACH_VALUE (column, table_columns(owner->table)) {
        if (value_field_text(column, COLUMN_NAME) != NULL)
            value_append(columns, value_copy(value_field(column, COLUMN_NAME)));
    }
    Value *request = fields("ssvv", owner->key->database, owner->key->table, columns, partitions);
    value_set_text(request,
                   partitions != NULL ? PARTITION_STATISTICS_ENGINE : TABLE_STATISTICS_ENGINE,
                   STATISTICS_ENGINE);
    return request;
}

static void add_statistics(const Owner *owner, const char *partition, const Value *columns)
{
    FOR_EACH_VALUE (column, columns)
        add_detail(owner, SKEP_OBJECT_STATISTICS, partition,
                   value_field_text(column, STATISTICS_COLUMN), column);
}

gboolean read_table_statistics(const Owner *owner, GError **error)
{
    if (value_count(table_columns(owner->table)) == 0)
        return TRUE;
    g_autoptr(Value) columns = NULL;
    if (!read_wrapped(owner->metastore, "get_table_statistics_req", statistics_request(owner, NULL),
                      &columns, error))
        return FALSE;
    add_statistics(owner, NULL, columns);
    return TRUE;
}

gboolean read_partition_statistics(const Owner *owner, GError **error)
{
    if (value_count(table_columns(owner->table)) == 0)
        return TRUE;
    for (guint start = 0; start < owner->partitions->len; start += owner->metastore->batch_size) {
        Value *names = batch_of_names(owner->partitions, start, owner->metastore->batch_size);
        g_autoptr(Value) by_partition = NULL;
        if (!read_wrapped(owner->metastore, "get_partitions_statistics_req",
                          statistics_request(owner, names), &by_partition, error))
            return FALSE;
        for (guint i = 0; i < value_count(by_partition); i++)
            add_statistics(owner, value_text(value_key_at(by_partition, i)),
                           value_at(by_partition, i));
    }
    return TRUE;
}

static gboolean read_routines_of(const Owner *owner, const RoutineKind *kind, GError **error)
{
    const char *database = owner->key->database;
    g_autoptr(Value) names = NULL;
    if (!metastore_read_if(owner->metastore, kind->capability, kind->list,
                           fields("v", fields("ss", DEFAULT_CATALOG, database)), 0, &names, error))
        return FALSE;
    FOR_EACH_VALUE (name, names) {
        g_autoptr(Value) routine = NULL;
        if (!metastore_read(owner->metastore, kind->get,
                            fields("v", fields("sss", DEFAULT_CATALOG, database, value_text(name))),
                            2, &routine, error))
            return FALSE;
        if (routine != NULL)
            add_detail(owner, kind->kind, NULL, value_text(name), routine);
    }
    return TRUE;
}

gboolean read_routines(const Owner *owner, GError **error)
{
    return read_routines_of(owner, routine_kind(SKEP_OBJECT_PROCEDURE), error) &&
           read_routines_of(owner, routine_kind(SKEP_OBJECT_PACKAGE), error);
}

static void add_grant(const Owner *owner, Value *grant)
{
    const Value *object = value_field(grant, GRANT_OBJECT);
    const Value *values = value_field(object, REFERENCE_VALUES);
    g_autofree char *partition =
        partition_name_make(value_field(owner->table, TABLE_PARTITION_KEYS), values);
    Key holder = {partition != NULL ? SKEP_OBJECT_PARTITION : owner->key->kind,
                  value_field_text(object, REFERENCE_DATABASE),
                  value_field_text(object, REFERENCE_TABLE), partition, NULL};
    if (holder.database == NULL || (value_count(values) > 0 && partition == NULL) ||
        !key_contains(owner->key, &holder) || g_tree_lookup(owner->objects, &holder) == NULL)
        return;
    g_autofree char *terms = grant_terms(grant);
    add_detail(owner, SKEP_OBJECT_GRANT, partition, terms, grant);
}

/* A reference with no database lists every grant of its level; the owner's are picked out. */
static gboolean list_grants(const Owner *owner, Value *reference, GError **error)
{
    g_autoptr(Value) grants = NULL;
    if (!metastore_read(owner->metastore, "list_privileges", fields("--v", reference), 0, &grants,
                        error))
        return FALSE;
    FOR_EACH_VALUE (grant, grants)
        add_grant(owner, grant);
    return TRUE;
}

gboolean read_grants(const Owner *owner, GError **error)
{
    const Key *key = owner->key;
    int level = owner->table != NULL ? LEVEL_TABLE : LEVEL_DATABASE;
    if (!list_grants(owner, fields("iss", level, key->database, key->table), error))
        return FALSE;
    if (owner->table == NULL)
        return TRUE;
    if (owner->partitions->len > MAX_PARTITIONS_ASKED_SINGLY)
        return list_grants(owner, fields("i", LEVEL_PARTITION), error);
    FOR_EACH (const char, name, owner->partitions) {
        Value *values = partition_name_parse(value_field(owner->table, TABLE_PARTITION_KEYS), name);
        if (!list_grants(owner, fields("issv", LEVEL_PARTITION, key->database, key->table, values),
                         error))
            return FALSE;
    }
    return TRUE;
}

/* Hive lists these by one column or all at once, and a grant may outlive its column. */
gboolean read_column_grants(const Owner *owner, GError **error)
{
    if (!list_grants(owner, fields("i", LEVEL_COLUMN), error))
        return FALSE;
    if (owner->partitions->len == 0)
        return TRUE;
    Value *any_values = value_new_list(T_STRING);
    value_append(any_values, value_new_string(""));
    return list_grants(owner, fields("i--v", LEVEL_COLUMN, any_values), error);
}
