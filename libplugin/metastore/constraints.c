/* Reads, adds and drops constraints. */
#include "hive/constraint.h"
#include "hive/names.h"
#include "metastore/details.h"

static const struct {
    const char *get, *add;
} METHODS[] = {
    [CONSTRAINT_PRIMARY_KEY] = {"get_primary_keys", "add_primary_key"},
    [CONSTRAINT_FOREIGN_KEY] = {"get_foreign_keys", "add_foreign_key"},
    [CONSTRAINT_UNIQUE] = {"get_unique_constraints", "add_unique_constraint"},
    [CONSTRAINT_NOT_NULL] = {"get_not_null_constraints", "add_not_null_constraint"},
    [CONSTRAINT_DEFAULT] = {"get_default_constraints", "add_default_constraint"},
    [CONSTRAINT_CHECK] = {"get_check_constraints", "add_check_constraint"},
};

static int compare_rows(gconstpointer a, gconstpointer b, gpointer kind)
{
    int field = ((const ConstraintKind *)kind)->order_field;
    return value_compare(value_field(*(Value *const *)a, field),
                         value_field(*(Value *const *)b, field));
}

/* The metastore gives one row for each column of each key, in no order. */
static void add_constraints(const Holder *holder, const Value *rows, int number)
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
        add_detail(holder, SKEP_OBJECT_CONSTRAINT, NULL, g_tree_node_key(node), constraint);
    }
}

static Value *list_primary_key(Metastore *metastore, Key parent G_GNUC_UNUSED, Key table,
                               GError **error)
{
    return rpc_read_wrapped(metastore, METHODS[CONSTRAINT_PRIMARY_KEY].get,
                            fields("ss", table.database, table.table), error);
}

Value *metastore_list_foreign_keys(Metastore *metastore, Key parent, Key child, GError **error)
{
    return rpc_read_wrapped(
        metastore, METHODS[CONSTRAINT_FOREIGN_KEY].get,
        fields("ssss", parent.database, parent.table, child.database, child.table), error);
}

typedef Value *(*RowLister)(Metastore *metastore, Key parent, Key table, GError **error);

/* Appends to `rows` what `list` gives for each table of the database. */
static gboolean list_for_each_table(Metastore *metastore, const char *database, RowLister list,
                                    Key parent, Value *rows, GError **error)
{
    Key table = {SKEP_OBJECT_TABLE, .database = database};
    g_autoptr(Value) names = metastore_list(metastore, SKEP_OBJECT_TABLE, &table, error);
    FOR_EACH_VALUE (name, names) {
        table.table = value_text(name);
        g_autoptr(Value) found = list(metastore, parent, table, error);
        if (found == NULL)
            return FALSE;
        FOR_EACH_VALUE (row, found)
            value_append(rows, value_copy(row));
    }
    return names != NULL;
}

/*
 * Hive 2.3 lists foreign keys only by their child, so every table must be asked. That is rare: it
 * shows a foreign key only while the parent has a primary key.
 */
Value *metastore_list_foreign_keys_to(Metastore *metastore, Key parent, GError **error)
{
    g_autoptr(Value) primary = parent.table != NULL
                                   ? list_primary_key(metastore, parent, parent, error)
                                   : value_new_list(T_STRUCT);
    if (primary == NULL ||
        (parent.table == NULL && !list_for_each_table(metastore, parent.database, list_primary_key,
                                                      parent, primary, error)))
        return NULL;
    g_autoptr(Value) rows = value_new_list(T_STRUCT);
    if (value_count(primary) == 0)
        return g_steal_pointer(&rows);
    g_autoptr(Value) databases = metastore_list(metastore, SKEP_OBJECT_DATABASE, NULL, error);
    FOR_EACH_VALUE (name, databases) {
        if (!list_for_each_table(metastore, value_text(name), metastore_list_foreign_keys, parent,
                                 rows, error))
            return NULL;
    }
    return databases != NULL ? g_steal_pointer(&rows) : NULL;
}

static gboolean read_newer_constraints(const Holder *holder, GError **error)
{
    for (int number = CONSTRAINT_UNIQUE; constraint_kind(number) != NULL; number++) {
        Value *request = fields("sss", DEFAULT_CATALOG, holder->key->database, holder->key->table);
        g_autoptr(Value) response = NULL;
        if (!rpc_find_if(holder->metastore, CAN_HOLD_CONSTRAINTS, METHODS[number].get,
                         fields("v", request), 0, &response, error))
            return FALSE;
        add_constraints(holder, value_field(response, 1), number);
    }
    return TRUE;
}

gboolean read_constraints(const Holder *holder, GError **error)
{
    g_autoptr(Value) primary = list_primary_key(holder->metastore, (Key){0}, *holder->key, error);
    if (primary == NULL)
        return FALSE;
    g_autoptr(Value) foreign =
        metastore_list_foreign_keys(holder->metastore, (Key){0}, *holder->key, error);
    add_constraints(holder, primary, CONSTRAINT_PRIMARY_KEY);
    add_constraints(holder, foreign, CONSTRAINT_FOREIGN_KEY);
    return foreign != NULL && read_newer_constraints(holder, error);
}

gboolean metastore_add_constraint(Metastore *metastore, Value *constraint, GError **error)
{
    g_autoptr(Value) owned = constraint;
    const Value *rows = value_at(owned, 0);
    if (rows == NULL || constraint_kind(rows->id) == NULL)
        return error_set(error, SKEP_CONFLICT, "the constraint is of an unknown kind");
    return rpc_write(metastore, METHODS[rows->id].add, fields("v", fields("v", value_copy(rows))),
                     error);
}

gboolean metastore_drop_constraint(Metastore *metastore, const Key *key, GError **error)
{
    return rpc_write(metastore, "drop_constraint",
                     fields("v", fields("sss", key->database, key->table, key->name)), error);
}
