/* Matches a request's path against the tables of routes, and holds the shared handlers. */
#include "api/router.h"

#include "common/operation.h"

/* The Live Hive guide gives the WADL this second address. */
#define FUSION_WADL "/fusion/application.wadl"

enum { SHORTEST_PAUSE_US = 5 * 1000, LONGEST_PAUSE_US = 100 * 1000 };

/* Leaves out empty segments. NULL if one is not percent-encoded UTF-8. */
static GStrv split_path(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autoptr(GStrvBuilder) segments = g_strv_builder_new();
    for (char **part = parts; *part != NULL; part++) {
        g_autofree char *segment = g_uri_unescape_string(*part, NULL);
        if (segment == NULL || !g_utf8_validate(segment, -1, NULL))
            return NULL;
        if (*segment != '\0')
            g_strv_builder_add(segments, segment);
    }
    return g_strv_builder_end(segments);
}

/* Paths keep the guide's names for their variables, and commands have one name for each thing. */
static void set_variable(json_t *variables, const char *braced, const char *value)
{
    static const char *const rule_names[] = {"id", "ruleId", "regexRuleId", NULL};
    g_autofree char *name = g_strndup(braced + 1, strlen(braced) - 2);
    const char *argument = g_strv_contains(rule_names, name)   ? "ruleIdentity"
                           : g_str_equal(name, "databaseName") ? "dbName"
                                                               : name;
    json_object_set_new(variables, argument, json_string(value));
}

/* Whether two paths differ at most in the names of their variables. */
static gboolean is_same_resource(const char *a, const char *b)
{
    while (*a != '\0' && *a == *b) {
        gboolean is_variable = *a == '{';
        a = is_variable ? strchr(a, '}') : a + 1;
        b = is_variable ? strchr(b, '}') : b + 1;
    }
    return *a == *b;
}

/* The variables, or NULL if the route has another path. */
static json_t *match(const Route *route, GStrv segments)
{
    g_autofree char *path = g_strconcat(API_BASE_PATH, route->path, NULL);
    g_auto(GStrv) pattern = split_path(path);
    if (g_strv_length(pattern) != g_strv_length(segments))
        return NULL;
    json_auto_t *variables = json_object();
    for (guint i = 0; pattern[i] != NULL; i++) {
        if (pattern[i][0] == '{')
            set_variable(variables, pattern[i], segments[i]);
        else if (!g_str_equal(pattern[i], segments[i]))
            return NULL;
    }
    return g_steal_pointer(&variables);
}

GPtrArray *router_list(void)
{
    const Route *const tables[] = {
        rule_routes(),  member_routes(), scan_routes(),  task_routes(),      catalog_routes(),
        event_routes(), policy_routes(), trash_routes(), diagnosis_routes(), wadl_routes(),
    };
    GPtrArray *routes = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Route *route = tables[i]; route->method != NULL; route++)
            g_ptr_array_add(routes, (gpointer)route);
    return routes;
}

const Route *router_find(const char *method, const char *path, json_t *arguments, GString *allowed)
{
    g_autoptr(GPtrArray) routes = router_list();
    g_auto(GStrv) segments =
        split_path(g_str_equal(path, FUSION_WADL) ? API_BASE_PATH "/application.wadl" : path);
    const char *found = NULL;
    for (guint i = 0; segments != NULL && i < routes->len; i++) {
        const Route *route = routes->pdata[i];
        json_auto_t *variables = match(route, segments);
        if (variables == NULL || (found != NULL && !is_same_resource(found, route->path)))
            continue;
        found = route->path;
        if (g_str_equal(route->method, method)) {
            json_object_update(arguments, variables);
            return route;
        }
        g_string_append_printf(allowed, "%s%s", allowed->len > 0 ? ", " : "", route->method);
    }
    return NULL;
}

const char *request_text(const Request *request, const char *name)
{
    return member_text(request->arguments, name);
}

const char *request_header(const Request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

Reply route_run_command(const Request *request)
{
    return reply_from_command(request->commands, request->route->command, request->arguments);
}

Reply route_run_if_found(const Request *request, Reply found)
{
    if (reply_failed(&found))
        return found;
    reply_clear(&found);
    return route_run_command(request);
}

Reply route_remove(const Request *request, Reply found)
{
    if (reply_failed(&found))
        return found;
    Reply outcome = route_run_command(request);
    gboolean failed = reply_failed(&outcome);
    reply_clear(failed ? &found : &outcome);
    return failed ? outcome : found;
}

gboolean request_take_flag(const Request *request, const char *name)
{
    gboolean value = member_flag(request->arguments, name);
    json_object_del(request->arguments, name);
    return value;
}

/* Asks again and again, since a command that waits would hold up a host that is stopping. */
void route_await_end(const Request *request, const char *command, const char *identity,
                     Reply *reply)
{
    if (reply_failed(reply))
        return;
    json_auto_t *arguments = json_pack("{sO}", identity, json_object_get(reply->body, identity));
    for (gulong waited = 0; operation_is_running(reply->body);) {
        gulong pause = CLAMP(waited / 100, SHORTEST_PAUSE_US, LONGEST_PAUSE_US);
        g_usleep(pause);
        waited += pause;
        g_auto(Reply) later = reply_from_command(request->commands, command, arguments);
        if (reply_failed(&later))
            return;
        json_decref(reply->body);
        reply->body = g_steal_pointer(&later.body);
    }
}

Reply route_start(const Request *request, const char *follow_command, const char *identity)
{
    gboolean wait = request_take_flag(request, "wait");
    Reply started = route_run_command(request);
    if (reply_failed(&started))
        return started;
    if (wait)
        route_await_end(request, follow_command, identity, &started);
    if (!wait || operation_is_running(started.body))
        started.status = MHD_HTTP_ACCEPTED;
    return started;
}
