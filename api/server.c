/* Takes a request through authentication, routing, its handler and the audit log. */
#include "api/server.h"

#include <libxml/parser.h>

#include "api/console.h"
#include "api/query.h"
#include "api/router.h"
#include "api/xml.h"
#include "common/error.h"
#include "common/log.h"

#define HOST_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.:[]"

enum { LAST_REPLY_US = G_USEC_PER_SEC };

struct ApiServer {
    struct MHD_Daemon *daemon;
    const ApiAccess *access;
    ApiCommands commands;
    Monitored monitored;
    int open_exchanges;
};

/* One request and its reply. */
typedef struct {
    const ApiAccess *access;
    Role role;
    char *user;
    Request request;
    GString *body, *allowed_methods;
    gboolean too_large;
} Exchange;

/* How much an Accept header asks for that type by name, from 0 to 1. */
static double preference(const char *accept, const char *type)
{
    const char *start = accept != NULL ? strcasestr(accept, type) : NULL;
    if (start == NULL)
        return 0;
    g_autofree char *range = g_strndup(start, strcspn(start, ","));
    const char *quality = strcasestr(range, "q=");
    return quality != NULL ? g_ascii_strtod(quality + 2, NULL) : 1;
}

static gboolean wants_json(const Exchange *exchange)
{
    const char *accept = request_header(&exchange->request, MHD_HTTP_HEADER_ACCEPT);
    double json = preference(accept, "application/json");
    return json > 0 && json >= preference(accept, "application/xml");
}

static char *render(const Exchange *exchange, const Reply *reply)
{
    if (reply->document != NULL)
        return g_strdup(reply->document);
    if (!wants_json(exchange))
        return xml_write(reply_failed(reply) ? "error" : exchange->request.route->element,
                         reply->body);
    g_autofree char *json = json_dumps(reply->body, JSON_INDENT(2));
    return g_strconcat(json, "\n", NULL);
}

static enum MHD_Result respond(const Exchange *exchange, const Reply *reply)
{
    if (reply->stream != NULL)
        return MHD_queue_response(exchange->request.connection, reply->status, reply->stream);
    g_autofree char *text = render(exchange, reply);
    gboolean is_json = reply->document == NULL && wants_json(exchange);
    struct MHD_Response *response =
        http_response(is_json ? "application/json" : "application/xml", text, strlen(text));
    if (reply->location != NULL)
        MHD_add_response_header(response, MHD_HTTP_HEADER_LOCATION, reply->location);
    if (reply->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->allowed_methods->str);
    return http_send(exchange->request.connection, reply->status, response);
}

/* Without a plain Host header, it is a path alone. */
static char *base_url(const Exchange *exchange)
{
    const char *host = request_header(&exchange->request, MHD_HTTP_HEADER_HOST);
    if (host == NULL || *host == '\0' || host[strspn(host, HOST_CHARACTERS)] != '\0')
        return g_strdup(API_BASE_PATH);
    return g_strconcat(exchange->access->certificate != NULL ? "https://" : "http://", host,
                       API_BASE_PATH, NULL);
}

static Reply refuse_size(const Exchange *exchange)
{
    return reply_error(MHD_HTTP_CONTENT_TOO_LARGE,
                       "The body may have at most %u bytes (skep.api.body.max.bytes)",
                       exchange->access->max_body_bytes);
}

/* Refuses what can be refused before the body is read. */
static Reply admit(Exchange *exchange, const char *method, const char *path)
{
    if (exchange->role == ROLE_NONE)
        return reply_error(MHD_HTTP_UNAUTHORIZED, "Send the header 'Authorization: Bearer TOKEN', "
                                                  "with the token of skep.api.token.file");
    if (exchange->role != ROLE_ADMIN && !g_str_equal(method, MHD_HTTP_METHOD_GET))
        return reply_error(MHD_HTTP_FORBIDDEN, "The token of %s is read-only", exchange->user);
    Request *request = &exchange->request;
    request->route = router_find(method, path, request->arguments, exchange->allowed_methods);
    if (request->route == NULL && exchange->allowed_methods->len > 0)
        return reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes %s, not %s", path,
                           exchange->allowed_methods->str, method);
    if (request->route == NULL)
        return reply_error(MHD_HTTP_NOT_FOUND, "There is no route %s", path);
    g_autoptr(GError) error = NULL;
    json_auto_t *query = query_parse(request->route->parameters, request->connection, &error);
    if (query == NULL)
        return reply_error(MHD_HTTP_BAD_REQUEST, "%s", error->message);
    json_object_update(request->arguments, query);
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (length != NULL && g_ascii_strtoull(length, NULL, 10) > exchange->access->max_body_bytes)
        return refuse_size(exchange);
    return reply_ok(NULL);
}

static Reply dispatch(Exchange *exchange)
{
    const Route *route = exchange->request.route;
    if (exchange->too_large)
        return refuse_size(exchange);
    if (route->body == NULL && exchange->body->len > 0)
        return reply_error(MHD_HTTP_BAD_REQUEST, "This route takes no body");
    if (route->body != NULL) {
        g_autoptr(GError) error = NULL;
        json_auto_t *fields = body_parse(
            route->body, request_header(&exchange->request, MHD_HTTP_HEADER_CONTENT_TYPE),
            exchange->body->str, exchange->body->len, &error);
        if (fields == NULL)
            return reply_error(MHD_HTTP_BAD_REQUEST, "%s", error->message);
        json_object_update(exchange->request.arguments, fields);
    }
    return route->handle(&exchange->request);
}

static Exchange *exchange_new(ApiServer *server, struct MHD_Connection *connection)
{
    Exchange *exchange = g_new0(Exchange, 1);
    exchange->access = server->access;
    g_autofree char *token = http_dup_bearer(connection);
    exchange->role = users_find(server->access->users, token, &exchange->user);
    exchange->request = (Request){
        .commands = &server->commands, .connection = connection, .arguments = json_object()};
    exchange->request.base_url = base_url(exchange);
    exchange->body = g_string_new(NULL);
    exchange->allowed_methods = g_string_new(NULL);
    g_atomic_int_inc(&server->open_exchanges);
    return exchange;
}

static void on_completed(void *server, struct MHD_Connection *connection G_GNUC_UNUSED,
                         void **state, enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(state);
    if (exchange == NULL)
        return;
    json_decref(exchange->request.arguments);
    g_free(exchange->request.base_url);
    g_free(exchange->user);
    g_string_free(exchange->body, TRUE);
    g_string_free(exchange->allowed_methods, TRUE);
    g_atomic_int_add(&((ApiServer *)server)->open_exchanges, -1);
}

static void audit(const Exchange *exchange, const char *method, const char *path,
                  const Reply *reply)
{
    if (exchange->role == ROLE_NONE || g_str_equal(method, MHD_HTTP_METHOD_GET))
        return;
    g_autofree char *client = socket_dup_peer(
        MHD_get_connection_info(exchange->request.connection, MHD_CONNECTION_INFO_CONNECTION_FD)
            ->connect_fd);
    json_t *arguments = exchange->request.arguments;
    json_t *rule =
        json_object_get(reply->body, "ruleIdentity") ?: json_object_get(arguments, "ruleIdentity");
    audit_record(exchange->access->audit, "request", exchange->user, client,
                 json_pack("{so so sO* sO si}", "method", audit_text(method), "path",
                           audit_text(path), "rule", rule, "arguments", arguments, "status",
                           reply->status));
}

/* Any route may quote a location, and a location may hold a password. */
static void hide_secrets(Reply *reply)
{
    json_auto_t *whole = reply->body;
    reply->body = audit_value(whole);
}

/* Called for the headers, for each part of the body, and at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *data, size_t *size, void **state)
{
    Exchange *exchange = *state;
    if (exchange == NULL) {
        *state = exchange = exchange_new(server, connection);
        if (monitor_has_page(method, path))
            return monitor_respond(&((ApiServer *)server)->monitored, connection, path,
                                   exchange->role != ROLE_NONE);
        if (console_has_page(method, path))
            return console_respond(connection, path);
        g_auto(Reply) verdict = admit(exchange, method, path);
        if (!reply_failed(&verdict))
            return MHD_YES;
        audit(exchange, method, path, &verdict);
        return respond(exchange, &verdict);
    }
    if (*size > 0) {
        exchange->too_large |= exchange->body->len + *size > exchange->access->max_body_bytes;
        if (!exchange->too_large)
            g_string_append_len(exchange->body, data, (gssize)*size);
        *size = 0;
        return MHD_YES;
    }
    g_auto(Reply) reply = dispatch(exchange);
    if (!g_str_equal(method, MHD_HTTP_METHOD_GET))
        log_info("%s %s: %u", method, path, reply.status);
    audit(exchange, method, path, &reply);
    if (exchange->role != ROLE_ADMIN)
        hide_secrets(&reply);
    return respond(exchange, &reply);
}

/* The router decodes each segment, so that a name may hold a slash. */
static size_t keep_escaped(void *context G_GNUC_UNUSED,
                           struct MHD_Connection *connection G_GNUC_UNUSED, char *text)
{
    return strlen(text);
}

ApiServer *api_server_start(const ApiAccess *access, ApiCommands commands, Monitored monitored,
                            GError **error)
{
    int listener = socket_listen(access->address, error);
    if (listener < 0)
        return NULL;
    xmlInitParser();
    g_autofree ApiServer *server = g_new(ApiServer, 1);
    *server = (ApiServer){.access = access, .commands = commands, .monitored = monitored};
    guint flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                  (access->certificate != NULL ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, access->max_connections, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
        access->max_per_address, MHD_OPTION_CONNECTION_TIMEOUT, access->idle_seconds,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server, MHD_OPTION_UNESCAPE_CALLBACK,
        keep_escaped, NULL, MHD_OPTION_ARRAY, http_certificate_options(access->certificate),
        MHD_OPTION_END);
    if (server->daemon != NULL)
        return g_steal_pointer(&server);
    return FAIL_NULL(error, "Cannot start the REST server on %s", access->address->text);
}

void api_server_stop(ApiServer *server)
{
    /* Stopping the daemon cuts off the replies that are still being sent. */
    gint64 deadline = g_get_monotonic_time() + LAST_REPLY_US;
    while (g_atomic_int_get(&server->open_exchanges) > 0 && g_get_monotonic_time() < deadline)
        g_usleep(1000);
    MHD_stop_daemon(server->daemon);
    g_free(server);
}
