/* Lists the names of a metastore's objects. */
#include "metastore/rpc.h"

Value *metastore_list(Metastore *metastore, skep_object_kind kind, const Key *holder,
                      GError **error)
{
    switch (kind) {
    case SKEP_OBJECT_DATABASE:
        return rpc_read(metastore, "get_all_databases", fields(""), error);
    case SKEP_OBJECT_FUNCTION:
        return rpc_read(metastore, "get_functions", fields("ss", holder->database, "*"), error);
    case SKEP_OBJECT_TABLE:
        return rpc_read(metastore, "get_all_tables", fields("s", holder->database), error);
    default:
        return rpc_read(metastore, "get_partition_names",
                        fields("ssh", holder->database, holder->table, NO_LIMIT), error);
    }
}

Value *metastore_list_table_meta(Metastore *metastore, const char *databases, GError **error)
{
    return rpc_read(metastore, "get_table_meta",
                    fields("ssv", databases, "*", value_new_list(T_STRING)), error);
}

Value *metastore_filter_tables(Metastore *metastore, const char *database, const char *filter,
                               GError **error)
{
    return rpc_read(metastore, "get_table_names_by_filter",
                    fields("ssh", database, filter, NO_LIMIT), error);
}

Value *metastore_match_partitions(Metastore *metastore, const Key *table, Value *values,
                                  GError **error)
{
    return rpc_read(metastore, "get_partition_names_ps",
                    fields("ssvh", table->database, table->table, values, NO_LIMIT), error);
}

Value *metastore_filter_partitions(Metastore *metastore, const Key *table, Value *expression,
                                   GError **error)
{
    Value *request = fields("ssv-h", table->database, table->table, expression, NO_LIMIT);
    return rpc_read_wrapped(metastore, "get_partitions_by_expr", request, error);
}
