/* Sends requests to etcd's members in turn, logs in, and streams watches. */
#include "host/etcd/client.h"

#include "common/http_client.h"
#include "common/json.h"

#define NO_GATEWAY                                                                                 \
    "HTTP 404, so its JSON gateway is off. Start it with --enable-grpc-gateway=true, or put "      \
    "enable-grpc-gateway: true in its configuration file"

enum { ROUND_PAUSE_US = 50 * 1000, MAX_QUOTED_BYTES = 200 };

/* gRPC's status codes. */
enum {
    CODE_INVALID_ARGUMENT = 3,
    CODE_NOT_FOUND = 5,
    CODE_PERMISSION_DENIED = 7,
    CODE_FAILED_PRECONDITION = 9,
    CODE_OUT_OF_RANGE = 11,
    CODE_UNAUTHENTICATED = 16,
};

struct Etcd {
    GPtrArray *endpoints;
    guint timeout_ms;
    char *ca_file, *certificate_file, *key_file, *user, *password;
    GAsyncQueue *idle; /* Of HttpClient, each with its open connections. */
    int current;       /* The endpoint to try first. */
    GMutex lock;
    char *token;
};

/* One HTTP request to one member. */
typedef struct {
    Etcd *etcd;
    const char *endpoint;
    HttpClient *http;
    guint send_count; /* libcurl sends again by itself if a connection that it kept has closed. */
} Exchange;

struct EtcdWatch {
    Exchange exchange;
    CURLM *multi;
    gsize searched; /* Bytes received that hold no line's end. */
    gboolean ended;
};

static char *dup_token(Etcd *etcd)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    return g_strdup(etcd->token);
}

static void set_token(Etcd *etcd, const char *token)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&etcd->lock);
    g_free(etcd->token);
    etcd->token = g_strdup(token);
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl fixes the signature.
static int on_connected(void *exchange, char *peer G_GNUC_UNUSED, char *local G_GNUC_UNUSED,
                        int peer_port G_GNUC_UNUSED, int local_port G_GNUC_UNUSED)
{
    ((Exchange *)exchange)->send_count++;
    return CURL_PREREQFUNC_OK;
}

static HttpClient *take_client(Etcd *etcd)
{
    HttpOptions options = {.ca_file = etcd->ca_file,
                           .certificate_file = etcd->certificate_file,
                           .key_file = etcd->key_file,
                           .connect_timeout_ms = etcd->timeout_ms / 2,
                           .max_body_bytes = G_MAXSIZE,
                           .only_http_1 = TRUE,
                           .tcp_keepalive = TRUE};
    return g_async_queue_try_pop(etcd->idle) ?: http_client_new(&options);
}

/* A timeout of 0 means none. */
static void exchange_init(Exchange *exchange, Etcd *etcd, int endpoint, long timeout_ms)
{
    HttpClient *http = take_client(etcd);
    *exchange =
        (Exchange){.etcd = etcd, .endpoint = etcd->endpoints->pdata[endpoint], .http = http};
    http_client_add_header(http, "Content-Type: application/json");
    http_client_add_header(http, "Expect:");
    /* A member without a leader then refuses at once, and ends its watches. */
    http_client_add_header(http, "Grpc-Metadata-hasleader: true");
    g_autofree char *token = dup_token(etcd);
    if (token != NULL)
        http_client_add_header(http, "Authorization: %s", token);
    curl_easy_setopt(http->curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(http->curl, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(http->curl, CURLOPT_PREREQDATA, exchange);
}

static void exchange_clear(Exchange *exchange)
{
    http_client_reset(exchange->http);
    g_async_queue_push(exchange->etcd->idle, exchange->http);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exchange, exchange_clear)

static void set_error(const Exchange *exchange, HostError code, const char *why, GError **error)
{
    g_set_error(error, HOST_ERROR, (int)code, "etcd at %s: %.*s", exchange->endpoint,
                MAX_QUOTED_BYTES, why);
}

static HostError classify(Etcd *etcd, json_int_t code, const char *message)
{
    if (code == CODE_UNAUTHENTICATED || strstr(message, "revision of auth store is old")) {
        set_token(etcd, NULL);
        return HOST_ERROR_UNAVAILABLE;
    }
    if (g_str_equal(message, "etcdserver: no leader") || strstr(message, "too many requests"))
        return HOST_ERROR_UNAVAILABLE;
    switch (code) {
    case CODE_OUT_OF_RANGE:
        return strstr(message, "compacted") ? HOST_ERROR_COMPACTED : HOST_ERROR_UNAVAILABLE;
    case CODE_INVALID_ARGUMENT:
    case CODE_NOT_FOUND:
    case CODE_PERMISSION_DENIED:
    case CODE_FAILED_PRECONDITION:
        return HOST_ERROR_FAILED;
    default:
        return HOST_ERROR_UNKNOWN; /* Also a full store: that write may have been applied. */
    }
}

/* Streams wrap each reply in "result", and each error in "error". */
static json_t *parse_reply(const Exchange *exchange, gsize size, GError **error)
{
    long status = http_client_status(exchange->http);
    json_auto_t *reply = json_loadb(exchange->http->body->str, size, 0, NULL);
    json_t *failure = json_object_get(reply, "error");
    if (status == 200 && json_is_object(reply) && failure == NULL)
        return json_incref(json_object_get(reply, "result") ?: reply);
    failure = json_is_object(failure) ? failure : reply;
    const char *message = member_text(failure, "message");
    json_int_t code = member_integer(failure, "code") | member_integer(failure, "grpc_code");
    g_autofree char *plain =
        g_strdup_printf("HTTP %ld %.*s", status, MAX_QUOTED_BYTES, exchange->http->body->str);
    if (message != NULL)
        set_error(exchange, classify(exchange->etcd, code, message), message, error);
    else if (status == 404)
        set_error(exchange, HOST_ERROR_UNAVAILABLE, NO_GATEWAY, error);
    else
        set_error(exchange, status / 100 == 4 ? HOST_ERROR_UNAVAILABLE : HOST_ERROR_UNKNOWN,
                  g_strchomp(plain), error);
    return NULL;
}

static json_t *post(Etcd *etcd, int endpoint, const char *method, const char *body, gint64 deadline,
                    GError **error)
{
    long left_ms = (deadline - g_get_monotonic_time()) / 1000;
    g_auto(Exchange) exchange;
    exchange_init(&exchange, etcd, endpoint, CLAMP(left_ms, 1, (long)etcd->timeout_ms));
    curl_easy_setopt(exchange.http->curl, CURLOPT_POSTFIELDS, body);
    g_autofree char *url = g_strconcat(exchange.endpoint, "/v3/", method, NULL);
    g_autoptr(GError) failure = NULL;
    if (http_client_perform(exchange.http, url, &failure)) {
        json_t *reply = parse_reply(&exchange, exchange.http->body->len, error);
        if (reply == NULL && exchange.send_count > 1 && !HOST_ERROR_IS(*error, COMPACTED))
            (*error)->code = HOST_ERROR_UNKNOWN;
        return reply;
    }
    set_error(&exchange, exchange.send_count > 0 ? HOST_ERROR_UNKNOWN : HOST_ERROR_UNAVAILABLE,
              exchange.http->detail[0] != '\0' ? exchange.http->detail : failure->message, error);
    return NULL;
}

static gboolean log_in(Etcd *etcd, int endpoint, gint64 deadline, GError **error)
{
    g_autofree char *token = dup_token(etcd);
    if (etcd->user == NULL || token != NULL)
        return TRUE;
    json_auto_t *request = json_pack("{ssss}", "name", etcd->user, "password", etcd->password);
    g_autofree char *body = json_dumps(request, JSON_COMPACT);
    if (body == NULL)
        return HOST_FAIL(error, FAILED, "The password for etcd is not UTF-8 text");
    json_auto_t *reply = post(etcd, endpoint, "auth/authenticate", body, deadline, error);
    if (reply != NULL)
        set_token(etcd, member_text(reply, "token"));
    else if (HOST_ERROR_IS(*error, UNKNOWN))
        (*error)->code = HOST_ERROR_UNAVAILABLE; /* The request itself was not sent. */
    return reply != NULL;
}

static void try_next_endpoint(Etcd *etcd, int failed)
{
    g_atomic_int_compare_and_exchange(&etcd->current, failed,
                                      (failed + 1) % (int)etcd->endpoints->len);
}

json_t *etcd_call(Etcd *etcd, const char *method, json_t *request, GError **error)
{
    g_autofree char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    /* Refusals are tried again for one timeout, which outlasts an election. */
    gint64 timeout = (gint64)etcd->timeout_ms * 1000;
    gint64 retry_until = g_get_monotonic_time() + timeout, deadline = retry_until + timeout;
    gboolean unsure = FALSE;
    for (guint tries = 1;; tries++) {
        int endpoint = g_atomic_int_get(&etcd->current);
        GError *failure = NULL;
        json_t *reply = log_in(etcd, endpoint, deadline, &failure)
                            ? post(etcd, endpoint, method, body, deadline, &failure)
                            : NULL;
        if (reply != NULL)
            return reply;
        unsure |= HOST_ERROR_IS(failure, UNKNOWN);
        gboolean may_pass = HOST_ERROR_MAY_PASS(failure);
        if (may_pass)
            try_next_endpoint(etcd, endpoint);
        if (!may_pass || g_get_monotonic_time() >= (unsure ? deadline : retry_until)) {
            if (unsure && !HOST_ERROR_IS(failure, COMPACTED))
                failure->code = HOST_ERROR_UNKNOWN;
            g_propagate_error(error, failure);
            return NULL;
        }
        g_error_free(failure);
        if (tries % etcd->endpoints->len == 0)
            g_usleep(ROUND_PAUSE_US);
    }
}

GPtrArray *etcd_try_members(Etcd *etcd, guint *answering)
{
    GPtrArray *failures = g_ptr_array_new_with_free_func(g_free);
    for (int endpoint = 0; endpoint < (int)etcd->endpoints->len; endpoint++) {
        gint64 deadline = g_get_monotonic_time() + (gint64)etcd->timeout_ms * 2000;
        g_autoptr(GError) failure = NULL;
        if (log_in(etcd, endpoint, deadline, &failure))
            json_decref(post(etcd, endpoint, "maintenance/status", "{}", deadline, &failure));
        /* One that refuses only this call to this user serves its gateway. */
        if (failure != NULL && strstr(failure->message, "permission denied") == NULL)
            g_ptr_array_add(failures, g_strdup(failure->message));
    }
    *answering = etcd->endpoints->len - failures->len;
    return failures;
}

/* ---- Watches ---- */

EtcdWatch *etcd_watch_new(Etcd *etcd, json_t *request)
{
    json_auto_t *wrapped = json_pack("{so}", "create_request", request);
    g_autofree char *body = json_dumps(wrapped, JSON_COMPACT);
    EtcdWatch *watch = g_new0(EtcdWatch, 1);
    exchange_init(&watch->exchange, etcd, g_atomic_int_get(&etcd->current), 0);
    g_autofree char *url = g_strconcat(watch->exchange.endpoint, "/v3/watch", NULL);
    curl_easy_setopt(watch->exchange.http->curl, CURLOPT_URL, url);
    curl_easy_setopt(watch->exchange.http->curl, CURLOPT_COPYPOSTFIELDS, body);
    watch->multi = curl_multi_init();
    curl_multi_add_handle(watch->multi, watch->exchange.http->curl);
    return watch;
}

void etcd_watch_free(EtcdWatch *watch)
{
    curl_multi_remove_handle(watch->multi, watch->exchange.http->curl);
    curl_multi_cleanup(watch->multi);
    exchange_clear(&watch->exchange);
    g_free(watch);
}

/* The length of the first whole line received, or 0. */
static gsize find_line(EtcdWatch *watch)
{
    const GString *received = watch->exchange.http->body;
    const char *end =
        memchr(received->str + watch->searched, '\n', received->len - watch->searched);
    watch->searched = end != NULL ? 0 : received->len;
    return end != NULL ? end + 1 - received->str : 0;
}

/* Returns FALSE if it is time to give up. */
static gboolean receive(EtcdWatch *watch, gint64 deadline, GCancellable *stop)
{
    gint64 left = deadline - g_get_monotonic_time();
    if (left <= 0 || g_cancellable_is_cancelled(stop))
        return FALSE;
    struct curl_waitfd cancelled = {g_cancellable_get_fd(stop), CURL_WAIT_POLLIN, 0};
    curl_multi_poll(watch->multi, &cancelled, 1, (int)(left / 1000) + 1, NULL);
    g_cancellable_release_fd(stop);
    int running = 0;
    curl_multi_perform(watch->multi, &running);
    watch->ended = running == 0;
    return TRUE;
}

json_t *etcd_watch_next(EtcdWatch *watch, gint64 deadline, GCancellable *stop, GError **error)
{
    Exchange *exchange = &watch->exchange;
    gsize length = 0;
    while ((length = find_line(watch)) == 0) {
        if (watch->ended) {
            set_error(exchange, HOST_ERROR_UNAVAILABLE,
                      exchange->http->detail[0] != '\0' ? exchange->http->detail
                                                        : "the watch ended",
                      error);
            return NULL;
        }
        if (!receive(watch, deadline, stop))
            return NULL;
    }
    json_t *reply = parse_reply(exchange, length, error);
    g_string_erase(exchange->http->body, 0, (gssize)length);
    return reply;
}

/* ---- Setting up ---- */

static gboolean add_endpoint(Etcd *etcd, const char *text, gboolean needs_tls, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    if (strchr(text, '@') != NULL)
        return HOST_FAIL(error, FAILED, "An endpoint may not hold a user or a password");
    const char *scheme = uri != NULL ? g_uri_get_scheme(uri) : "";
    gboolean tls = g_str_equal(scheme, "https");
    if ((!tls && !g_str_equal(scheme, "http")) || g_uri_get_port(uri) <= 0 ||
        *g_uri_get_host(uri) == '\0' || strlen(g_uri_get_path(uri)) > 1 ||
        g_uri_get_query(uri) != NULL)
        return HOST_FAIL(error, FAILED, "'%s' is not http://HOST:PORT or https://HOST:PORT", text);
    if (needs_tls && !tls)
        return HOST_FAIL(error, FAILED, "'%s' must be https, since TLS files are set", text);
    g_ptr_array_add(etcd->endpoints, g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, g_uri_get_host(uri),
                                                g_uri_get_port(uri), "", NULL, NULL));
    return TRUE;
}

static gboolean add_endpoints(Etcd *etcd, const char *list, GError **error)
{
    gboolean needs_tls = etcd->ca_file != NULL || etcd->certificate_file != NULL;
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item != NULL; item++)
        if (*g_strstrip(*item) != '\0' && !add_endpoint(etcd, *item, needs_tls, error))
            return FALSE;
    return etcd->endpoints->len > 0 || HOST_FAIL(error, FAILED, "There is no endpoint");
}

Etcd *etcd_new(const EtcdOptions *options, GError **error)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(Etcd) etcd = g_new0(Etcd, 1);
    etcd->endpoints = g_ptr_array_new_with_free_func(g_free);
    etcd->timeout_ms = options->timeout_ms;
    etcd->ca_file = g_strdup(options->ca_file);
    etcd->certificate_file = g_strdup(options->certificate_file);
    etcd->key_file = g_strdup(options->key_file);
    etcd->user = g_strdup(options->user);
    etcd->password = g_strdup(options->password);
    etcd->idle = g_async_queue_new_full((GDestroyNotify)http_client_free);
    g_mutex_init(&etcd->lock);
    return add_endpoints(etcd, options->endpoints, error) ? g_steal_pointer(&etcd) : NULL;
}

void etcd_free(Etcd *etcd)
{
    g_async_queue_unref(etcd->idle);
    g_ptr_array_unref(etcd->endpoints);
    g_mutex_clear(&etcd->lock);
    g_free(etcd->ca_file);
    g_free(etcd->certificate_file);
    g_free(etcd->key_file);
    g_free(etcd->user);
    g_free(etcd->password);
    g_free(etcd->token);
    g_free(etcd);
    curl_global_cleanup();
}
