/* Calls to outside systems, through libcurl. One thread at a time uses an Http. */
#pragma once

#include <curl/curl.h>

#include "host/base/error.h"

typedef struct {
    CURL *curl; /* For the options of one caller, which last until it changes them. */
    gboolean (*is_cancelled)(void *argument);
    void *argument;
} Http;

/* `ca_file` may be NULL, for the system's. It follows no redirect and uses no proxy. */
void http_init(Http *http, guint timeout_ms, const char *ca_file);
void http_clear(Http *http);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Http, http_clear)

/*
 * Reads one URL of a setting, whose scheme is one of `schemes` (NULL-terminated). Errors name the
 * setting and never the URL, which may hold a secret.
 */
GUri *http_parse_url(const char *setting, const char *text, const char *const *schemes,
                     GError **error);

/* UNAVAILABLE if no answer came. Without a write function of the caller's, the body is dropped. */
gboolean http_perform(Http *http, const char *url, long *status, GError **error);
