/* Accessors for the parameters, type, columns and location of Hive's objects. */
#include "hive/table.h"

#include <string.h>

#include "hive/ids.h"
#include "hive/names.h"

Value *table_new(const char *database, const char *name, const char *type, Value *storage,
                 Value *partition_keys)
{
    Value *parameters = value_new_map(T_STRING, T_STRING);
    if (strcmp(type, TABLE_TYPE_EXTERNAL) == 0)
        value_put_text(parameters, PARAMETER_EXTERNAL, "TRUE");
    return fields("ss----vvv--s", name, database, storage, partition_keys, parameters, type);
}

const char *table_parameter(const Value *table, const char *key)
{
    return value_lookup_text(value_field(table, TABLE_PARAMETERS), key);
}

Value *table_parameters_to_change(Value *table)
{
    if (value_field(table, TABLE_PARAMETERS) == NULL)
        value_set(table, TABLE_PARAMETERS, value_new_map(T_STRING, T_STRING));
    return value_field(table, TABLE_PARAMETERS);
}

gboolean table_parameter_is(const Value *table, const char *key, const char *expected)
{
    const char *value = table_parameter(table, key);
    return value != NULL && g_ascii_strcasecmp(value, expected) == 0;
}

gboolean table_has_type(const Value *table, const char *type)
{
    return g_strcmp0(value_field_text(table, TABLE_TYPE), type) == 0;
}

const char *table_flag(const Value *table, const char *key)
{
    const char *value = table_parameter(table, key);
    return value != NULL && g_str_has_prefix(value, FLAG_DISABLED) ? value + strlen(FLAG_DISABLED)
                                                                   : value;
}

gboolean table_flag_is_true(const Value *table, const char *key)
{
    const char *flag = table_flag(table, key);
    return flag != NULL && g_ascii_strcasecmp(flag, "true") == 0;
}

gboolean table_is_external(const Value *table)
{
    return table_flag_is_true(table, PARAMETER_EXTERNAL);
}

void table_settle_type(Value *table)
{
    const char *type = value_field_text(table, TABLE_TYPE);
    const char *settled = table_is_external(table) ? TABLE_TYPE_EXTERNAL : TABLE_TYPE_MANAGED;
    if (type != NULL && strcmp(type, settled) != 0 &&
        (g_ascii_strcasecmp(type, TABLE_TYPE_MANAGED) == 0 ||
         g_ascii_strcasecmp(type, TABLE_TYPE_EXTERNAL) == 0))
        value_set_text(table, TABLE_TYPE, settled);
}

/* Hive takes this one key in any case. */
gboolean table_is_acid(const Value *table)
{
    const Value *parameters = value_field(table, TABLE_PARAMETERS);
    for (guint i = 0; i < value_count(parameters); i++) {
        const char *key = value_text(value_key_at(parameters, i));
        if (key != NULL && g_ascii_strcasecmp(key, "transactional") == 0 &&
            table_parameter_is(table, key, "true"))
            return TRUE;
    }
    return FALSE;
}

gboolean table_is_iceberg(const Value *table)
{
    return table_parameter_is(table, "table_type", "iceberg");
}

gboolean table_has_pointer(const Value *table)
{
    return table_is_iceberg(table) || table_parameter(table, TABLE_POINTER) != NULL;
}

const char *table_pointer_place(const Value *table)
{
    return table_has_type(table, TABLE_TYPE_VIEW) ? table_parameter(table, TABLE_POINTER)
                                                  : object_data_location(SKEP_OBJECT_TABLE, table);
}

/* Iceberg's files begin with their version, as in 00012-UUID.metadata.json. */
static gint64 version_of(const char *pointer)
{
    g_autofree char *name = g_path_get_basename(pointer);
    return g_ascii_strtoll(name + (name[0] == 'v' ? 1 : 0), NULL, 10);
}

gboolean table_pointer_goes_back(const Value *old, const Value *new)
{
    const char *agreed = table_parameter(old, TABLE_POINTER);
    const char *pointer = table_parameter(new, TABLE_POINTER);
    return agreed != NULL && pointer != NULL && !g_str_equal(agreed, pointer) &&
           g_strcmp0(table_parameter(new, TABLE_PREVIOUS_POINTER), agreed) != 0 &&
           version_of(pointer) <= version_of(agreed);
}

const Value *table_columns(const Value *table)
{
    return object_columns(SKEP_OBJECT_TABLE, table);
}

gboolean table_columns_are_revised(const Value *old, const Value *new)
{
    const Value *before = table_columns(old);
    const Value *after = table_columns(new);
    if (value_count(after) < value_count(before))
        return TRUE;
    for (guint i = 0; i < value_count(before); i++) {
        for (int id = COLUMN_NAME; id <= COLUMN_TYPE; id++) {
            if (value_compare(value_field(value_at(before, i), id),
                              value_field(value_at(after, i), id)) != 0)
                return TRUE;
        }
    }
    return FALSE;
}

static Value *storage_of(skep_object_kind kind, const Value *object)
{
    return value_field(object, kind == SKEP_OBJECT_TABLE ? TABLE_STORAGE : PARTITION_STORAGE);
}

const Value *object_columns(skep_object_kind kind, const Value *object)
{
    return value_field(storage_of(kind, object), STORAGE_COLUMNS);
}

Value *object_parameters(skep_object_kind kind, const Value *object)
{
    if (kind != SKEP_OBJECT_TABLE && kind != SKEP_OBJECT_PARTITION)
        return NULL;
    return value_field(object, kind == SKEP_OBJECT_TABLE ? TABLE_PARAMETERS : PARTITION_PARAMETERS);
}

gboolean object_was_read(skep_object_kind kind, const Value *object)
{
    int created = kind == SKEP_OBJECT_TABLE ? TABLE_CREATE_TIME : PARTITION_CREATE_TIME;
    return value_field_integer(object, created) != 0 ||
           value_lookup(object_parameters(kind, object), DDL_TIME) != NULL;
}

const char *object_location(skep_object_kind kind, const Value *object)
{
    if (kind == SKEP_OBJECT_DATABASE)
        return value_field_text(object, DATABASE_LOCATION);
    return value_field_text(storage_of(kind, object), STORAGE_LOCATION);
}

void object_set_location(skep_object_kind kind, Value *object, const char *location)
{
    value_set_text(storage_of(kind, object), STORAGE_LOCATION, location);
}

gboolean location_is_placeholder(const char *location)
{
    return location != NULL && g_str_has_suffix(location, "-__PLACEHOLDER__");
}

const char *object_data_location(skep_object_kind kind, const Value *object)
{
    const char *location = object_location(kind, object);
    if (kind != SKEP_OBJECT_TABLE || (location != NULL && !location_is_placeholder(location)))
        return location;
    const Value *serde = value_field(storage_of(kind, object), STORAGE_SERDE);
    const char *path = value_lookup_text(value_field(serde, SERDE_PARAMETERS), "path");
    return path != NULL ? path : location;
}

gboolean index_table_name(const Value *index, const char *index_database, char **database,
                          char **table)
{
    const char *name = value_field_text(index, INDEX_TABLE);
    if (name == NULL || name[0] == '\0')
        return FALSE;
    const char *dot = strchr(name, '.');
    g_autofree char *qualifier = dot != NULL ? g_strndup(name, (gsize)(dot - name)) : NULL;
    *database = name_normalize(qualifier != NULL ? qualifier : index_database);
    *table = name_normalize(dot != NULL ? dot + 1 : name);
    return TRUE;
}
