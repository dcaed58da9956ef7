/* Loads the library and connects it to metastores, for the commands that need no host. */
#include "api/skepctl/compare.h"

#include "api/skepctl/report.h"
#include "common/loader.h"
#include "common/setting_table.h"
#include "common/socket.h"

json_t *take_result(const skep_api *api, LibraryResult result, GError **error)
{
    json_t *answer = result.json != NULL ? json_loads(result.json, JSON_ALLOW_NUL, NULL) : NULL;
    if (answer == NULL)
        (void)FAIL(error, "%s",
                   result.message != NULL ? result.message : "The library's answer is not JSON");
    api->release(result.json);
    api->release(result.message);
    return answer;
}

json_t *describe_metastore(const skep_api *api, const skep_connector_options *options,
                           guint timeout_ms, GError **error)
{
    g_autofree char *request = g_strdup_printf("{\"timeoutMs\": %u}", timeout_ms);
    LibraryResult result = {0};
    skep_connector *connector = NULL;
    if (api->connector_new(options, &connector, &result.message) == SKEP_OK) {
        api->metastore_describe(connector, request, &result.json, &result.message);
        api->connector_free(connector);
    }
    return take_result(api, result, error);
}

const skep_api *open_library(Invocation *invocation)
{
    const char *path = option_text(invocation, "library");
    const char *config = config_path(invocation->options);
    if (path == NULL && config != NULL) {
        g_autoptr(Settings) settings = settings_load(config, &invocation->error);
        return settings != NULL ? loader_open(settings, &invocation->error) : NULL;
    }
    const skep_api *api = loader_open_path(
        path != NULL ? path : setting_find("skep.library.path")->default_text, &invocation->error);
    if (api == NULL)
        fail(invocation, "%s. Name libskep with --library FILE", invocation->error->message);
    return api;
}

gboolean read_timeout(Invocation *invocation, json_t *request)
{
    enum { MS_PER_SECOND = 1000, MAX_SECONDS = G_MAXINT32 / MS_PER_SECOND };
    const char *text = option_text(invocation, "timeout");
    guint64 seconds = 0;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, MAX_SECONDS, &seconds, NULL))
        return FAIL(&invocation->error, "--timeout takes whole seconds from 1 to %d, not '%s'",
                    MAX_SECONDS, text);
    json_object_set_new(request, "timeoutMs", json_integer((json_int_t)seconds * MS_PER_SECOND));
    return TRUE;
}

static gboolean check_addresses(char **words, GError **error)
{
    for (guint i = 0; i < 2; i++) {
        if (words[i] == NULL)
            return FAIL(error, "Name two metastores: skepctl diff thrift://A:9083 thrift://B:9083");
        g_autoptr(GPtrArray) addresses = address_parse_list(words[i], "thrift", error);
        if (addresses == NULL)
            return FALSE;
    }
    return TRUE;
}

static json_t *read_request(Invocation *invocation)
{
    char **words = invocation->words;
    json_auto_t *request =
        json_pack("{sb}", "simpleCheck", member_flag(invocation->options, "simple"));
    if (!check_addresses(words, &invocation->error) || !read_timeout(invocation, request) ||
        (words[2] != NULL &&
         !read_object_name(invocation, words[2], request, "dbName", "tableName")))
        return NULL;
    g_auto(GStrv) roots = g_strsplit(member_text_or_empty(invocation->options, "roots"), ",", -1);
    if (roots[0] == NULL)
        return g_steal_pointer(&request);
    if (g_strv_length(roots) != 2)
        return FAIL_NULL(&invocation->error,
                         "--roots takes one root for each metastore, with a comma between");
    json_object_set_new(request, "truthRoot", json_string(g_strstrip(roots[0])));
    json_object_set_new(request, "otherRoot", json_string(g_strstrip(roots[1])));
    return g_steal_pointer(&request);
}

skep_connector *open_metastore(const Invocation *invocation, const skep_api *api, const char *uris,
                               LibraryResult *result)
{
    const skep_connector_options options = {
        .size = sizeof options,
        .uris = uris,
        .user = option_text(invocation, "user"),
        .protocol = member_flag(invocation->options, "compact") ? SKEP_PROTOCOL_COMPACT
                                                                : SKEP_PROTOCOL_BINARY,
        .framed = member_flag(invocation->options, "framed"),
    };
    skep_connector *connector = NULL;
    api->connector_new(&options, &connector, &result->message);
    return connector;
}

static json_t *compare(Invocation *invocation, const skep_api *api, const json_t *request)
{
    LibraryResult result = {0};
    skep_connector *sides[2] = {0};
    for (guint i = 0; i < G_N_ELEMENTS(sides) && result.message == NULL; i++)
        sides[i] = open_metastore(invocation, api, invocation->words[i], &result);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    if (result.message == NULL)
        api->metastore_diff(sides[0], sides[1], text, &result.json, &result.message);
    for (guint i = 0; i < G_N_ELEMENTS(sides) && sides[i] != NULL; i++)
        api->connector_free(sides[i]);
    return take_result(api, result, &invocation->error);
}

Outcome compare_metastores(Invocation *invocation)
{
    json_auto_t *request = read_request(invocation);
    const skep_api *api = request != NULL ? open_library(invocation) : NULL;
    json_auto_t *result = api != NULL ? compare(invocation, api, request) : NULL;
    if (result == NULL)
        return OUTCOME_ERROR;
    if (!invocation->wants_json && !member_flag(result, "consistent")) {
        say(STYLE_BOLD, "--- %s", invocation->words[0]);
        say(STYLE_BOLD, "+++ %s", invocation->words[1]);
    }
    return report_show(invocation, result, TRUE);
}
