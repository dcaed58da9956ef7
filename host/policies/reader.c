/* Passes the catalog reader's commands to the library. */
#include "host/policies/reader.h"

gboolean reader_has_command(const char *command)
{
    return g_str_equal(command, "reader.list") || g_str_equal(command, "reader.table");
}

skep_status reader_run(const HostServices *services, const char *command, const json_t *arguments,
                       json_t **answer)
{
    const skep_api *api = services->api;
    json_auto_t *request = json_deep_copy(arguments);
    json_object_set_new(request, "timeoutMs", json_integer(services->limits.read_timeout_ms));
    g_autofree char *options = json_dumps(request, JSON_COMPACT);
    char *json = NULL;
    char *message = NULL;
    skep_status status =
        g_str_equal(command, "reader.list")
            ? api->metastore_list(services->connector, options, unix_now_ms(), &json, &message)
            : api->metastore_table(services->connector, options, &json, &message);
    *answer = status == SKEP_OK ? json_loads(json, 0, NULL) : json_error_answer(message);
    api->release(json);
    api->release(message);
    return status;
}
