/* Reads, updates and deletes the column statistics of tables and partitions. */
#include "hive/ids.h"
#include "hive/table.h"
#include "metastore/details.h"

static Value *statistics_request(const Holder *holder, Value *partitions)
{
    Value *columns = value_new_list(T_STRING);
    FOR_EACH_VALUE (column, table_columns(holder->table)) {
        if (value_field_text(column, COLUMN_NAME) != NULL)
            value_append(columns, value_copy(value_field(column, COLUMN_NAME)));
    }
    Value *request = fields("ssvv", holder->key->database, holder->key->table, columns, partitions);
    value_set_text(request,
                   partitions != NULL ? PARTITION_STATISTICS_ENGINE : TABLE_STATISTICS_ENGINE,
                   STATISTICS_ENGINE);
    return request;
}

static void add_statistics(const Holder *holder, const char *partition, const Value *columns)
{
    FOR_EACH_VALUE (column, columns)
        add_detail(holder, SKEP_OBJECT_STATISTICS, partition,
                   value_field_text(column, STATISTICS_COLUMN), column);
}

gboolean read_table_statistics(const Holder *holder, GError **error)
{
    if (value_count(table_columns(holder->table)) == 0)
        return TRUE;
    g_autoptr(Value) columns = rpc_read_wrapped(holder->metastore, "get_table_statistics_req",
                                                statistics_request(holder, NULL), error);
    add_statistics(holder, NULL, columns);
    return columns != NULL;
}

gboolean read_partition_statistics(const Holder *holder, GError **error)
{
    if (value_count(table_columns(holder->table)) == 0)
        return TRUE;
    for (guint start = 0; start < holder->partitions->len; start += holder->metastore->batch_size) {
        Value *names = batch_of_names(holder->partitions, start, holder->metastore->batch_size);
        g_autoptr(Value) by_partition =
            rpc_read_wrapped(holder->metastore, "get_partitions_statistics_req",
                             statistics_request(holder, names), error);
        if (by_partition == NULL)
            return FALSE;
        for (guint i = 0; i < value_count(by_partition); i++)
            add_statistics(holder, value_text(value_key_at(by_partition, i)),
                           value_at(by_partition, i));
    }
    return TRUE;
}

gboolean metastore_update_statistics(Metastore *metastore, const Key *key, Value *columns,
                                     GError **error)
{
    Value *description =
        fields("bsss", key->partition == NULL, key->database, key->table, key->partition);
    return rpc_write(metastore,
                     key->partition == NULL ? "update_table_column_statistics"
                                            : "update_partition_column_statistics",
                     fields("v", fields("vv-s", description, columns, STATISTICS_ENGINE)), error);
}

gboolean metastore_delete_statistics(Metastore *metastore, const Key *key, GError **error)
{
    if (key->partition == NULL)
        return rpc_write(metastore, "delete_table_column_statistics",
                         fields("ssss", key->database, key->table, key->name, STATISTICS_ENGINE),
                         error);
    return rpc_write(
        metastore, "delete_partition_column_statistics",
        fields("sssss", key->database, key->table, key->partition, key->name, STATISTICS_ENGINE),
        error);
}
