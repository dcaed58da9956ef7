/* Dispatches each call to the model's handlers. */
#include "model/call.h"

#include <string.h>

enum { APPLICATION_UNKNOWN_METHOD = 1, APPLICATION_INTERNAL_ERROR = 6 };

typedef struct {
    const char *name;
    ModelHandler *handler;
    const char *exceptions; /* Thrown letters, in the order of their field ids. */
} ModelMethod;

static Value *echo_groups(ModelCall *call)
{
    return value_copy(argument(call, 2));
}

static Value *no_indexes(G_GNUC_UNUSED ModelCall *call)
{
    return value_new_list(T_STRUCT);
}

static Value *no_constraints(G_GNUC_UNUSED ModelCall *call)
{
    Value *response = value_new_struct();
    value_set(response, 1, value_new_list(T_STRUCT));
    return response;
}

static Value *get_table_req(ModelCall *call)
{
    const Stored *table = model_need_table(call, argument(call, 1), THROW_MISSING);
    return table == NULL ? NULL : fields("v", value_copy(table->value));
}

static Value *fire_listener_event(ModelCall *call)
{
    const Value *request = argument(call, 1);
    const Stored *table =
        model_table(call->model, value_field_text(request, 3), value_field_text(request, 4));
    if (table == NULL)
        return model_throw(call, THROW_META, "No such table");
    log_insert(call, table->value, value_field(request, 5));
    return value_new_struct();
}

static const ModelMethod methods[] = {
    {"get_table", hive_get_table, "MN"},
    {"get_table_req", get_table_req, "MN"},
    {"get_database", hive_get_database, "NM"},
    {"get_all_databases", hive_get_all_databases, "M"},
    {"get_databases", hive_get_all_databases, "M"}, /* Its caller ignores the names. */
    {"get_all_tables", hive_get_all_tables, "M"},
    {"get_functions", hive_get_functions, "M"},
    {"get_function", hive_get_function, "MN"},
    {"get_partition_names", hive_get_partition_names, "M"},
    {"get_partition_names_ps", hive_get_partition_names_ps, "MN"},
    {"get_partitions", hive_get_partitions, "NM"},
    {"get_partitions_by_names", hive_get_partitions_by_names, "MN"},
    {"get_partition_with_auth", hive_get_partition_with_auth, "MN"},
    {"get_partition_by_name", hive_get_partition_by_name, "MN"},
    {"get_indexes", no_indexes, "NM"},
    {"get_primary_keys", no_constraints, "MN"},
    {"get_foreign_keys", no_constraints, "MN"},
    {"get_table_statistics_req", hive_get_table_statistics, "NM"},
    {"get_partitions_statistics_req", hive_get_partitions_statistics, "NM"},
    {"list_privileges", hive_list_privileges, "M"},
    {"get_config_value", hive_get_config_value, ""},
    {"get_current_notificationEventId", hive_get_current_event, ""},
    {"get_next_notification", hive_get_next_events, ""},
    {"set_ugi", echo_groups, "M"},
    {"create_database", hive_create_database, "AIM"},
    {"alter_database", hive_alter_database, "MN"},
    {"drop_database", hive_drop_database, "NOM"},
    {"create_function", hive_create_function, "AIMN"},
    {"alter_function", hive_alter_function, "OM"},
    {"drop_function", hive_drop_function, "NM"},
    {"create_table", hive_create_table, "AIMN"},
    {"create_table_with_environment_context", hive_create_table, "AIMN"},
    {"alter_table", hive_alter_table, "OM"},
    {"alter_table_with_environment_context", hive_alter_table, "OM"},
    {"drop_table", hive_drop_table, "NM"},
    {"drop_table_with_environment_context", hive_drop_table, "NM"},
    {"truncate_table", hive_truncate_table, "M"}, /* From Hive 3. */
    {"fire_listener_event", fire_listener_event, "M"},
    {"add_partitions", hive_add_partitions, "IAM"},
    {"add_partitions_req", hive_add_partitions_req, "IAM"},
    {"alter_partitions", hive_alter_partitions, "OM"},
    {"alter_partitions_with_environment_context", hive_alter_partitions, "OM"},
    {"rename_partition", hive_rename_partition, "OM"},
    {"drop_partition", hive_drop_partition, "NM"},
    {"drop_partitions_req", hive_drop_partitions_req, "NM"},
    {"exchange_partitions", hive_exchange_partitions, "MNI"},
    {"update_table_column_statistics", hive_update_statistics, "NIM"},
    {"update_partition_column_statistics", hive_update_statistics, "NIM"},
    {"set_aggr_stats_for", hive_set_statistics, "NIM"},
    {"delete_table_column_statistics", hive_delete_table_statistics, "NMI"},
    {"delete_partition_column_statistics", hive_delete_partition_statistics, "NMI"},
    {"grant_privileges", hive_grant, "M"},
    {"revoke_privileges", hive_revoke, "M"},
    {"grant_revoke_privileges", hive_grant_or_revoke, "M"},
};

static const ModelMethod *find_method(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (strcmp(methods[i].name, name) == 0)
            return &methods[i];
    }
    return NULL;
}

gboolean model_is_write(const char *method)
{
    return !g_str_has_prefix(method, "get_") && !g_str_has_prefix(method, "list_");
}

Model *model_new(Files *files, const char *warehouse)
{
    Model *model = g_new(Model, 1);
    *model = (Model){text_tree_new((GDestroyNotify)stored_free), files, files_qualify(warehouse),
                     .events = g_ptr_array_new_with_free_func((GDestroyNotify)value_free)};
    g_autoptr(Value) database = value_new_struct();
    value_set_text(database, DB_NAME, "default");
    value_set_text(database, DB_LOCATION, model->warehouse);
    g_tree_insert(model->databases, g_strdup("default"), stored_new(keep_database(database)));
    files_make_directory(files, model->warehouse);
    return model;
}

void model_free(Model *model)
{
    g_tree_unref(model->databases);
    g_ptr_array_unref(model->events);
    g_free(model->warehouse);
    g_free(model);
}

void *model_throw(ModelCall *call, Thrown thrown, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_free(call->why);
    call->why = g_strdup_vprintf(format, values);
    va_end(values);
    call->thrown = thrown;
    return NULL;
}

static GBytes *encode_reply(const Message *request, ThriftMessageType type, Value *body)
{
    Message reply = {request->protocol, type, request->sequence, request->method, body};
    return message_encode(&reply);
}

static GBytes *application_error(const Message *request, int code, const char *prefix,
                                 const char *suffix)
{
    g_autofree char *text = g_strconcat(prefix, request->method, suffix, NULL);
    g_autoptr(Value) body = value_new_struct();
    value_set_text(body, 1, text);
    value_set_i32(body, 2, code);
    return encode_reply(request, T_EXCEPTION, body);
}

static GBytes *exception_reply(const Message *request, Thrown thrown, const char *text)
{
    const ModelMethod *method = find_method(request->method);
    const char *declared = method == NULL ? NULL : strchr(method->exceptions, (int)thrown);
    if (declared == NULL)
        return application_error(request, APPLICATION_INTERNAL_ERROR, "Internal error processing ",
                                 "");
    Value *exception = value_new_struct();
    value_set_text(exception, 1, text);
    g_autoptr(Value) body = value_new_struct();
    value_set(body, (int)(declared - method->exceptions) + 1, exception);
    return encode_reply(request, T_REPLY, body);
}

GBytes *model_failure(const Message *request, const char *text)
{
    return exception_reply(request, THROW_META, text);
}

GBytes *model_call(Model *model, Message *request, gint32 seconds)
{
    const ModelMethod *method = find_method(request->method);
    if (method == NULL)
        return application_error(request, APPLICATION_UNKNOWN_METHOD, "Invalid method name: '",
                                 "'");
    ModelCall call = {.model = model, .arguments = request->body, .seconds = seconds};
    g_autoptr(Value) body = value_new_struct();
    value_set(body, 0, method->handler(&call));
    g_autofree char *why = call.why;
    return call.thrown == THROW_NOTHING ? encode_reply(request, T_REPLY, body)
                                        : exception_reply(request, call.thrown, why);
}
