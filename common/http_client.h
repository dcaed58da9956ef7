/*
 * The one libcurl set-up, for every HTTP call that Skep makes. A client keeps its connections open
 * between requests, uses no proxy and follows no redirect. One thread at a time may use it.
 */
#pragma once

#include <curl/curl.h>
#include <glib.h>

typedef struct {
    const char *ca_file; /* The only issuers to trust. NULL: the system's. */
    const char *certificate_file, *key_file, *user_agent; /* Each may be NULL. */
    guint connect_timeout_ms;
    guint timeout_ms;     /* For a whole request. 0: none. */
    gsize max_body_bytes; /* A longer answer fails the request. 0: answers' bodies are dropped. */
    gboolean only_http_1, tcp_keepalive;
    /* If set, it is polled during a request, which fails once it gives TRUE. */
    gboolean (*is_cancelled)(void *argument);
    void *argument;
} HttpOptions;

typedef struct {
    CURL *curl;          /* For a caller's own options, which last until it changes them. */
    HttpOptions options; /* Its texts are not valid after http_client_new. */
    struct curl_slist *headers;
    GString *body; /* Of the answer. */
    gboolean is_body_too_large;
    CURLcode result;
    char detail[CURL_ERROR_SIZE]; /* libcurl's longer account of a failure, or "". */
} HttpClient;

HttpClient *http_client_new(const HttpOptions *options);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

/* Forgets the last request's headers and its answer. Call it between requests. */
void http_client_reset(HttpClient *client);
void http_client_add_header(HttpClient *client, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Blocks. TRUE if a whole answer came, whatever its status. The error does not name the URL. */
gboolean http_client_perform(HttpClient *client, const char *url, GError **error);

/* The answer's HTTP status, or 0 if none came. */
long http_client_status(const HttpClient *client);
GBytes *http_client_take_body(HttpClient *client);
