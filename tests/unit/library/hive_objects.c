/* Builds Hive's objects for the tests. */
#include "hive_objects.h"

Value *make_strings(const char *const *strings)
{
    Value *list = value_new_list(T_STRING);
    for (; *strings != NULL; strings++)
        value_append(list, value_new_string(*strings));
    return list;
}

static Value *make_map(const char *const *pairs)
{
    Value *map = value_new_map(T_STRING, T_STRING);
    for (; pairs != NULL && *pairs != NULL; pairs += 2)
        value_put_text(map, pairs[0], pairs[1]);
    return map;
}

static Value *make_columns(const char *name)
{
    Value *columns = value_new_list(T_STRUCT);
    value_append(columns, fields("ss", name, "string"));
    return columns;
}

static Value *make_storage(const char *location)
{
    return fields("vs----v", make_columns("id"), location, fields("-sv", "serde", make_map(NULL)));
}

Value *make_table(const char *database, const char *name, const char *location,
                  const char *const *parameters)
{
    return fields("sssi--vvv--s", name, database, "owner", 1, make_storage(location),
                  make_columns("p"), make_map(parameters), "MANAGED_TABLE");
}

Value *make_partition(const char *database, const char *table, const char *value,
                      const char *location)
{
    return fields("vssi-vv", make_strings(STRINGS(value)), database, table, 1,
                  make_storage(location), make_map(NULL));
}

GBytes *make_call(skep_protocol protocol, const char *method, Value *arguments)
{
    g_autoptr(Value) body = arguments;
    return message_encode(&(Message){protocol, T_CALL, 7, (char *)method, body});
}
