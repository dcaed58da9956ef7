/* Finds the API's address and token, and sends requests to it. */
#include "api/skepctl/client.h"

#include "common/error.h"
#include "common/settings.h"
#include "common/socket.h"

#define BASE_PATH "/plugin/hive"

enum { CONNECT_MS = 5000, ANSWER_MS = 120000, FIRST_ERROR_STATUS = 300 };

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

const char *config_path(const json_t *options)
{
    return member_text(options, "config") ?: variable("SKEP_CONFIG");
}

/* An option comes first, then --config, then a variable, then SKEP_CONFIG. */
static const char *choose(const json_t *options, const char *name, const char *variable_name)
{
    const char *inherited = member_text(options, "config") == NULL ? variable(variable_name) : NULL;
    return member_text(options, name) ?: inherited;
}

static Settings *load_settings(const json_t *options, const char *advice, GError **error)
{
    if (config_path(options) != NULL)
        return settings_load(config_path(options), error);
    return FAIL_NULL(error, "%s", advice);
}

static const char *ca_file(const json_t *options)
{
    return member_text(options, "ca-file") ?: variable("SKEP_CA_FILE");
}

/* Takes HOST:PORT, a URL with no path, or the whole base URL. */
static char *complete_url(const char *given, gboolean has_tls, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(given));
    g_autoptr(GString) url = g_string_new(trimmed);
    if (strstr(trimmed, "://") == NULL)
        g_string_prepend(url, has_tls ? "https://" : "http://");
    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    const char *scheme = g_uri_peek_scheme(url->str);
    if (strpbrk(url->str, "@?#") != NULL ||
        (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0))
        return FAIL_NULL(error,
                         "The API's address must be like http://HOST:8082, with no user or query");
    return g_strconcat(url->str, g_str_has_suffix(url->str, BASE_PATH) ? "" : BASE_PATH, NULL);
}

static char *find_url(const json_t *options, GError **error)
{
    const char *url = choose(options, "api", "SKEP_API");
    if (url != NULL)
        return complete_url(url, ca_file(options) != NULL, error);
    g_autoptr(Settings) settings =
        load_settings(options,
                      "Say which zone to ask: --config live-hive-site.xml, or --api URL (or set "
                      "SKEP_CONFIG or SKEP_API)",
                      error);
    if (settings == NULL)
        return NULL;
    g_autoptr(Address) address = address_new(settings_text(settings, "skep.api.host"),
                                             settings_number(settings, "skep.api.port"));
    return complete_url(address->text, settings_text(settings, "skep.api.tls.cert.file") != NULL,
                        error);
}

static char *find_token(const json_t *options, GError **error)
{
    const char *path = choose(options, "token-file", "SKEP_TOKEN_FILE");
    if (path != NULL)
        return token_read_file(path, error);
    if (member_text(options, "config") == NULL && variable("SKEP_TOKEN") != NULL) {
        g_autofree char *token = g_strstrip(g_strdup(variable("SKEP_TOKEN")));
        if (strpbrk(token, "\r\n") != NULL)
            return FAIL_NULL(error, "SKEP_TOKEN must be one line");
        return g_steal_pointer(&token);
    }
    g_autoptr(Settings) settings = load_settings(
        options,
        "The API needs its token: use --token-file FILE, or set SKEP_TOKEN_FILE or SKEP_TOKEN",
        error);
    return settings != NULL ? settings_read_token(settings, "skep.api.token.file", error) : NULL;
}

Client *client_new(const json_t *options, GError **error)
{
    g_autofree char *url = find_url(options, error);
    g_autofree char *token = url != NULL ? find_token(options, error) : NULL;
    if (token == NULL)
        return NULL;
    Client *client = g_new0(Client, 1);
    client->url = g_steal_pointer(&url);
    client->token = g_steal_pointer(&token);
    client->http = http_client_new(&(HttpOptions){.ca_file = ca_file(options),
                                                  .connect_timeout_ms = CONNECT_MS,
                                                  .timeout_ms = ANSWER_MS,
                                                  .max_body_bytes = G_MAXSIZE});
    /* Unlike the servers, skepctl does not ignore SIGPIPE, so libcurl must during a request. */
    curl_easy_setopt(client->http->curl, CURLOPT_NOSIGNAL, 0L);
    return client;
}

void client_free(Client *client)
{
    if (client == NULL)
        return;
    http_client_free(client->http);
    g_free(client->token);
    g_free(client->url);
    g_free(client);
}

void client_set_timeout(Client *client, long seconds)
{
    curl_easy_setopt(client->http->curl, CURLOPT_TIMEOUT, seconds);
}

static void append_query(GString *url, const json_t *query)
{
    const char *name = NULL;
    json_t *value = NULL;
    char separator = '?';
    json_object_foreach ((json_t *)query, name, value) {
        g_autofree char *text = json_to_plain_text(value);
        g_string_append_printf(url, "%c%s=", separator, name);
        g_string_append_uri_escaped(url, text, NULL, FALSE);
        separator = '&';
    }
}

static char *make_url(const Client *client, const Call *call)
{
    GString *url = g_string_new(client->url);
    g_auto(GStrv) parts = g_strsplit(call->path, "{}", -1);
    for (guint i = 0; parts[i] != NULL; i++) {
        if (i > 0)
            g_string_append_uri_escaped(url, call->names[i - 1], NULL, FALSE);
        g_string_append(url, parts[i]);
    }
    append_query(url, call->query);
    return g_string_free(url, FALSE);
}

static gboolean send_request(const Client *client, const Call *call, GError **error)
{
    g_autofree char *url = make_url(client, call);
    g_autofree char *body = json_dumps(call->body, JSON_COMPACT);
    HttpClient *http = client->http;
    http_client_reset(http);
    http_client_add_header(http, "Authorization: Bearer %s", client->token);
    http_client_add_header(http, "Accept: application/json");
    http_client_add_header(http, "Content-Type: application/json");
    curl_easy_setopt(http->curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(http->curl, CURLOPT_CUSTOMREQUEST, call->method);
    /* On a reused connection that breaks, libcurl would send the request a second time. */
    curl_easy_setopt(http->curl, CURLOPT_FRESH_CONNECT, (long)(call->method != NULL));
    if (call->method == NULL)
        curl_easy_setopt(http->curl, CURLOPT_HTTPGET, 1L);
    else
        curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, body != NULL ? body : "");
    return http_client_perform(http, url, error);
}

static json_t *read_answer(const Client *client, GError **error)
{
    int status = (int)http_client_status(client->http);
    const GString *text = client->http->body;
    json_auto_t *answer = json_loadb(text->str, text->len, JSON_ALLOW_NUL, NULL);
    if (json_is_object(answer) && status < FIRST_ERROR_STATUS)
        return g_steal_pointer(&answer);
    if (status == 401)
        g_set_error(error, CLIENT_ERROR, status,
                    "%s refused the token. It takes the one in its skep.api.token.file",
                    client->url);
    else if (*member_text_or_empty(answer, "error") != '\0')
        g_set_error_literal(error, CLIENT_ERROR, status, member_text_or_empty(answer, "error"));
    else
        g_set_error(error, CLIENT_ERROR, status,
                    "%s is not Skep's API: it answered %d without Skep's JSON", client->url,
                    status);
    return NULL;
}

json_t *client_call(Client *client, const Call *call, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (send_request(client, call, &failure))
        return read_answer(client, error);
    long sent = 0;
    curl_easy_getinfo(client->http->curl, CURLINFO_REQUEST_SIZE, &sent);
    g_set_error(error, CLIENT_ERROR, 0, "No answer from %s: %s%s", client->url, failure->message,
                call->method != NULL && sent > 0 ? ". The request may have taken effect" : "");
    return NULL;
}
