/* What the calls to external systems share: webhooks, ActiveMQ, Ranger and Atlas. */
#pragma once

#include "common/http_client.h"
#include "host/base/error.h"

/* A client with these options, and with Skep's user agent, connect timeout and keepalive. */
HttpClient *external_client_new(HttpOptions options);

/*
 * Reads one URL of a setting, whose scheme is one of `schemes` (NULL-terminated). Errors name the
 * setting and never the URL, which may hold a secret.
 */
GUri *external_parse_url(const char *setting, const char *text, const char *const *schemes,
                         GError **error);
