/* The event log, with the rows and messages of Hive 2.3's DbNotificationListener. */
#include <jansson.h>

#include "model/call.h"

enum { ROW_ID = 1 };

static const char *type_name(guint8 type)
{
    static const char *const NAMES[] = {
        [T_BOOL] = "tf",    [T_I16] = "i16", [T_I32] = "i32", [T_I64] = "i64", [T_STRING] = "str",
        [T_STRUCT] = "rec", [T_MAP] = "map", [T_SET] = "set", [T_LIST] = "lst"};
    return NAMES[type];
}

/* In Thrift's JSON protocol. Only maps whose keys are text have pairs here. */
static json_t *encode(const Value *value)
{
    if (value->type == T_STRING)
        return json_string(value->text);
    if (value->type != T_STRUCT && value->type != T_MAP && value->type != T_LIST)
        return json_integer(value_integer(value));
    int count = (int)value_count(value);
    json_t *items = value->type == T_LIST ? json_pack("[si]", type_name(value->element_type), count)
                                          : json_object();
    for (guint i = 0; i < value_count(value); i++) {
        const Value *item = value_at(value, i);
        char id[8];
        g_snprintf(id, sizeof id, "%d", item->id);
        if (value->type == T_LIST)
            json_array_append_new(items, encode(item));
        else if (value->type == T_MAP)
            json_object_set_new(items, value_text(value_key_at(value, i)), encode(item));
        else
            json_object_set_new(items, id, json_pack("{so}", type_name(item->type), encode(item)));
    }
    return value->type != T_MAP ? items
                                : json_pack("[ssio]", type_name(value->key_type),
                                            type_name(value->element_type), count, items);
}

/* A message holds each object as text. */
static json_t *embed(const Value *object)
{
    json_t *json = encode(object);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return json_string(text);
}

static json_t *pair_with_keys(const Value *table, const Value *values)
{
    const Value *keys = value_field(table, TBL_KEYS);
    json_t *pairs = json_object();
    for (guint i = 0; i < value_count(values); i++)
        json_object_set_new(pairs, value_field_text(value_at(keys, i), COLUMN_NAME),
                            json_string(value_text(value_at(values, i))));
    return pairs;
}

/* Takes `message`. */
static void append(const ModelCall *call, const char *type, const char *database, const char *table,
                   json_t *message)
{
    json_object_update_new(message, json_pack("{ss, ss*, si}", "db", database, "table", table,
                                              "timestamp", call->seconds));
    g_autofree char *text = json_dumps(message, JSON_COMPACT);
    json_decref(message);
    g_ptr_array_add(call->model->events, fields("uisssss", ++call->model->last_event, call->seconds,
                                                type, database, table, text, "json-0.2"));
}

static void append_of_table(const ModelCall *call, const char *type, const Value *table,
                            json_t *message)
{
    append(call, type, value_field_text(table, TBL_DB), value_field_text(table, TBL_NAME), message);
}

void log_database(const ModelCall *call, const char *type, const char *name)
{
    if (call->model->keeps_log)
        append(call, type, name, NULL, json_object());
}

void log_function(const ModelCall *call, const char *type, const Value *function)
{
    if (call->model->keeps_log)
        append(call, type, value_field_text(function, FN_DB), NULL,
               json_pack("{so}", "functionObjJson", embed(function)));
}

void log_table(const ModelCall *call, const Value *before, const Value *after)
{
    if (!call->model->keeps_log)
        return;
    if (after == NULL)
        append_of_table(call, "DROP_TABLE", before, json_object());
    else if (before == NULL)
        append_of_table(call, "CREATE_TABLE", after,
                        json_pack("{so}", "tableObjJson", embed(after)));
    else
        append_of_table(call, "ALTER_TABLE", after,
                        json_pack("{so, so}", "tableObjBeforeJson", embed(before),
                                  "tableObjAfterJson", embed(after)));
}

void log_partitions(const ModelCall *call, const char *type, const Value *table,
                    const Value *partitions)
{
    if (!call->model->keeps_log)
        return;
    json_t *list = json_array();
    FOR_EACH_VALUE (partition, partitions)
        json_array_append_new(list, pair_with_keys(table, value_field(partition, PART_VALUES)));
    append_of_table(call, type, table,
                    json_pack("{so, so}", "tableObjJson", embed(table), "partitions", list));
}

void log_altered_partition(const ModelCall *call, const Value *before, const Value *after)
{
    if (!call->model->keeps_log)
        return;
    const Stored *table = model_table(call->model, argument_text(call, 1), argument_text(call, 2));
    append_of_table(call, "ALTER_PARTITION", table->value,
                    json_pack("{so, so, so}", "tableObjJson", embed(table->value),
                              "partitionObjBeforeJson", embed(before), "partitionObjAfterJson",
                              embed(after)));
}

void log_insert(const ModelCall *call, const Value *table, const Value *values)
{
    if (call->model->keeps_log)
        append_of_table(call, "INSERT", table,
                        json_pack("{so}", "partKeyValues", pair_with_keys(table, values)));
}

Value *hive_get_config_value(ModelCall *call)
{
    gboolean names_listener =
        call->model->keeps_log &&
        g_strcmp0(argument_text(call, 1), "hive.metastore.transactional.event.listeners") == 0;
    return value_new_string(names_listener
                                ? "org.apache.hive.hcatalog.listener.DbNotificationListener"
                                : argument_text(call, 2));
}

Value *hive_get_current_event(ModelCall *call)
{
    return fields("u", call->model->last_event);
}

Value *hive_get_next_events(ModelCall *call)
{
    guint64 after = value_field_u64(argument(call, 1), 1);
    gint64 most = value_field_integer(argument(call, 1), 2);
    Value *rows = value_new_list(T_STRUCT);
    FOR_EACH (const Value, row, call->model->events) {
        if (value_field_u64(row, ROW_ID) > after && (most <= 0 || value_count(rows) < most))
            value_append(rows, value_copy(row));
    }
    return fields("v", rows);
}

void model_purge_log(Model *model)
{
    g_ptr_array_set_size(model->events, 0);
}
