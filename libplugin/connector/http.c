/* Posts Thrift messages to a metastore with libcurl. */
#include "connector/http.h"

#include "common/error.h"
#include "common/http_client.h"
#include "common/socket.h"
#include "connector/exchange.h"

/* Hive's server closes a connection that has been idle for 30 s. */
enum { MAX_IDLE_SECONDS = 20, DEFAULT_CONNECT_TIMEOUT_MS = 3000 };

struct HttpTransport {
    GPtrArray *urls;
    char *ca_file;
    guint32 connect_timeout_ms;
    guint32 max_idle;
    GAsyncQueue *idle; /* Of HttpClient, each of which keeps its connection. */
    gint preferred;    /* The URL to try first. */
};

typedef struct {
    skep_bytes request;
    gsize sent;
} Post;

static size_t give_request(char *buffer, size_t size, size_t count, void *data)
{
    Post *post = data;
    gsize length = MIN(size * count, post->request.size - post->sent);
    memcpy(buffer, (const char *)post->request.data + post->sent, length);
    post->sent += length;
    return length;
}

/* libcurl sends a request again when a connection that it had kept dies without an answer. */
static int refuse_to_rewind(void *data G_GNUC_UNUSED, curl_off_t offset G_GNUC_UNUSED,
                            int origin G_GNUC_UNUSED)
{
    return CURL_SEEKFUNC_FAIL;
}

static HttpClient *take_client(HttpTransport *transport)
{
    HttpClient *http = g_async_queue_try_pop(transport->idle);
    if (http != NULL)
        return http;
    http = http_client_new(&(HttpOptions){.ca_file = transport->ca_file,
                                          .connect_timeout_ms = transport->connect_timeout_ms,
                                          .max_body_bytes = G_MAXINT32,
                                          .only_http_1 = TRUE});
    curl_easy_setopt(http->curl, CURLOPT_POST, 1L);
    curl_easy_setopt(http->curl, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_SECONDS);
    curl_easy_setopt(http->curl, CURLOPT_READFUNCTION, give_request);
    curl_easy_setopt(http->curl, CURLOPT_SEEKFUNCTION, refuse_to_rewind);
    return http;
}

static skep_status judge(const HttpClient *http, const Post *post, GString *why)
{
    long status = http_client_status(http);
    if (http->result != CURLE_OK) {
        g_string_append(why, http->result == CURLE_SEND_FAIL_REWIND
                                 ? "it closed the connection"
                                 : curl_easy_strerror(http->result));
        return post->sent < post->request.size ? SKEP_UNAVAILABLE : SKEP_UNKNOWN;
    }
    if (status != 200) {
        g_string_append_printf(why, "it answered with HTTP status %ld", status);
        return status / 100 == 4 ? SKEP_UNAVAILABLE : SKEP_UNKNOWN;
    }
    g_autoptr(GError) problem = NULL;
    if (exchange_check_reply(post->request, (skep_bytes){http->body->str, http->body->len},
                             &problem))
        return SKEP_OK;
    g_string_append(why, problem->message);
    return SKEP_UNKNOWN;
}

static skep_status post_once(HttpTransport *transport, const char *url, const char *user,
                             skep_bytes request, guint32 timeout_ms, GBytes **reply, GString *why)
{
    g_autoptr(HttpClient) http = take_client(transport);
    Post post = {.request = request};
    http_client_add_header(http, "x-actor-username: %s", user);
    http_client_add_header(http, "Content-Type: application/x-thrift");
    http_client_add_header(http, "Expect:");
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request.size);
    curl_easy_setopt(http->curl, CURLOPT_READDATA, &post);
    curl_easy_setopt(http->curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    g_string_append_printf(why, "%sthe metastore at %s: ", why->len > 0 ? "; " : "", url);
    http_client_perform(http, url, NULL);
    skep_status status = judge(http, &post, why);
    if (status != SKEP_OK)
        return status;
    *reply = http_client_take_body(http);
    http_client_reset(http);
    if (g_async_queue_length(transport->idle) < (gint)transport->max_idle)
        g_async_queue_push_front(transport->idle, g_steal_pointer(&http));
    return SKEP_OK;
}

/* Spaces at either end would be lost, and so name another user. */
static gboolean fits_a_header(const char *user)
{
    for (const char *at = user; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at) || (*at == ' ' && (at == user || at[1] == '\0')))
            return FALSE;
    }
    return user[0] != '\0';
}

skep_status http_transport_call(HttpTransport *transport, const char *user, skep_bytes request,
                                guint32 timeout_ms, GBytes **reply, GError **error)
{
    user = user != NULL ? user : g_get_user_name();
    g_autoptr(GString) why = g_string_new(NULL);
    skep_status status = SKEP_UNAVAILABLE;
    guint tries = fits_a_header(user) ? transport->urls->len : 0;
    if (tries == 0)
        g_string_append(why, "the user's name cannot be written in an HTTP header");
    guint first = (guint)g_atomic_int_get(&transport->preferred);
    for (guint i = 0; i < tries && status == SKEP_UNAVAILABLE; i++) {
        guint index = (first + i) % transport->urls->len;
        status = post_once(transport, transport->urls->pdata[index], user, request, timeout_ms,
                           reply, why);
        g_atomic_int_set(&transport->preferred,
                         (index + (status != SKEP_OK)) % transport->urls->len);
    }
    if (status != SKEP_OK)
        g_set_error_literal(error, COMMON_ERROR, 0, why->str);
    return status;
}

HttpTransport *http_transport_new(const skep_connector_options *options, const GPtrArray *addresses)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    HttpTransport *transport = g_new(HttpTransport, 1);
    *transport = (HttpTransport){.urls = g_ptr_array_new_with_free_func(g_free),
                                 .ca_file = g_strdup(options->tls_ca_file),
                                 .connect_timeout_ms =
                                     options->connect_timeout_ms ?: DEFAULT_CONNECT_TIMEOUT_MS,
                                 .max_idle = options->max_idle_connections,
                                 .idle = g_async_queue_new_full((GDestroyNotify)http_client_free)};
    g_autofree char *path =
        g_uri_escape_string(options->http_path + strspn(options->http_path, "/"), "/*", FALSE);
    for (guint i = 0; i < addresses->len; i++)
        g_ptr_array_add(transport->urls,
                        g_strdup_printf("%s://%s/%s", options->tls ? "https" : "http",
                                        ((const Address *)addresses->pdata[i])->text, path));
    return transport;
}

void http_transport_free(HttpTransport *transport)
{
    g_async_queue_unref(transport->idle);
    g_ptr_array_unref(transport->urls);
    g_free(transport->ca_file);
    g_free(transport);
    curl_global_cleanup();
}
