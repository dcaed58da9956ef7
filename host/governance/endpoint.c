/* Makes HTTP calls to a Ranger or Atlas server. */
#include "host/governance/endpoint.h"

#include "common/json.h"
#include "host/base/external.h"

enum { MAX_ANSWER_MIB = 256, MAX_REASON_CHARACTERS = 300 };

gboolean endpoint_read(const Settings *settings, const char *prefix, const char *name_setting,
                       Endpoint **endpoint, GError **error)
{
    g_autofree char *url = g_strconcat(prefix, ".url", NULL);
    g_autofree char *name = g_strconcat(prefix, ".", name_setting, NULL);
    g_autofree char *user = g_strconcat(prefix, ".user", NULL);
    g_autofree char *password_file = g_strconcat(prefix, ".password.file", NULL);
    if (settings_text(settings, url) == NULL)
        return TRUE;
    g_autoptr(GUri) uri = external_parse_url(url, settings_text(settings, url),
                                             (const char *[]){"http", "https", NULL}, error);
    if (uri == NULL || !settings_require(settings, name, error) ||
        !settings_require(settings, user, error))
        return FALSE;
    char *password = settings_read_token(settings, password_file, error);
    if (password == NULL)
        return FALSE;
    char *base = g_uri_to_string_partial(uri, G_URI_HIDE_QUERY | G_URI_HIDE_FRAGMENT);
    while (g_str_has_suffix(base, "/"))
        base[strlen(base) - 1] = '\0';
    *endpoint = g_new(Endpoint, 1);
    **endpoint = (Endpoint){.url = base,
                            .name = g_strdup(settings_text(settings, name)),
                            .user = g_strdup(settings_text(settings, user)),
                            .password = password,
                            .ca_file = settings_dup_path(settings, "skep.governance.ca.file"),
                            .timeout_ms = settings_number(settings, "skep.governance.timeout.ms")};
    return TRUE;
}

void endpoint_free(Endpoint *endpoint)
{
    if (endpoint == NULL)
        return;
    g_free(endpoint->url);
    g_free(endpoint->name);
    g_free(endpoint->user);
    g_free(endpoint->password);
    g_free(endpoint->ca_file);
    g_free(endpoint);
}

static gboolean is_cancelled(void *endpoint)
{
    return g_atomic_int_get(((const Endpoint *)endpoint)->is_stopping);
}

static void add_part(curl_mime *form, const char *name, const char *type, const void *data,
                     gsize size)
{
    curl_mimepart *part = curl_mime_addpart(form);
    curl_mime_name(part, name);
    curl_mime_type(part, type);
    curl_mime_data(part, data, size);
}

static gboolean perform(const Endpoint *endpoint, const Exchange *exchange, HttpClient *http,
                        GError **error)
{
    g_autofree char *url = g_strconcat(endpoint->url, exchange->path, NULL);
    g_autofree char *body = json_dumps(exchange->body, JSON_COMPACT);
    http_client_add_header(http, "Accept: application/json, */*;q=0.5");
    curl_mime *form = curl_mime_init(http->curl);
    if (exchange->upload != NULL) {
        add_part(form, "request", "application/json", body, strlen(body));
        add_part(form, "data", "application/octet-stream", g_bytes_get_data(exchange->upload, NULL),
                 g_bytes_get_size(exchange->upload));
        curl_easy_setopt(http->curl, CURLOPT_MIMEPOST, form);
    } else if (body != NULL) {
        http_client_add_header(http, "Content-Type: application/json");
        curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, body);
    }
    curl_easy_setopt(http->curl, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(http->curl, CURLOPT_USERNAME, endpoint->user);
    curl_easy_setopt(http->curl, CURLOPT_PASSWORD, endpoint->password);
    gboolean is_answered = http_client_perform(http, url, error);
    curl_mime_free(form);
    return is_answered;
}

/* Only the servers' own fields for it: another page might repeat the request's headers. */
static char *reason_in(const GString *answer)
{
    json_auto_t *json = json_loadb(answer->str, answer->len, 0, NULL);
    const char *reason = member_text(json, "msgDesc") ?: member_text(json, "errorMessage");
    if (reason == NULL)
        return g_strdup("");
    g_autofree char *start =
        g_utf8_substring(reason, 0, MIN(g_utf8_strlen(reason, -1), MAX_REASON_CHARACTERS));
    return g_strconcat(": ", start, NULL);
}

GBytes *endpoint_call(const Endpoint *endpoint, const Exchange *exchange, GError **error)
{
    g_autoptr(HttpClient) http =
        external_client_new((HttpOptions){.ca_file = endpoint->ca_file,
                                          .timeout_ms = endpoint->timeout_ms,
                                          .max_body_bytes = (gsize)MAX_ANSWER_MIB << 20,
                                          .is_cancelled = is_cancelled,
                                          .argument = (void *)endpoint});
    g_autoptr(GError) failure = NULL;
    long status = perform(endpoint, exchange, http, &failure) ? http_client_status(http) : 0;
    if (status / 100 == 2)
        return http_client_take_body(http);
    if (http->is_body_too_large) {
        (void)HOST_FAIL(error, FAILED, "its answer is larger than %d MiB", MAX_ANSWER_MIB);
    } else if (failure != NULL) {
        (void)HOST_FAIL(error, UNKNOWN, "%s", failure->message);
    } else {
        /* Atlas says 409 while another import or export is under way. */
        gboolean may_pass = status >= 500 || status == 409 || status == 429;
        g_autofree char *reason = reason_in(http->body);
        g_set_error(error, HOST_ERROR, may_pass ? HOST_ERROR_UNAVAILABLE : HOST_ERROR_FAILED,
                    "it answered %ld%s", status, reason);
    }
    g_prefix_error(error, "%s %s%.*s: ", exchange->method, endpoint->url,
                   (int)strcspn(exchange->path, "?"), exchange->path);
    return NULL;
}

json_t *endpoint_ask(const Endpoint *endpoint, const Exchange *exchange, json_type type,
                     GError **error)
{
    g_autoptr(GBytes) bytes = endpoint_call(endpoint, exchange, error);
    if (bytes == NULL)
        return NULL;
    json_auto_t *json = json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
    if (json != NULL && json_typeof(json) == type)
        return g_steal_pointer(&json);
    return HOST_FAIL_NULL(error, FAILED, "%s %s%s: its answer is not the JSON that was expected",
                          exchange->method, endpoint->url, exchange->path);
}
