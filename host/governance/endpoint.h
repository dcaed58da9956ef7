/* A Ranger or Atlas server, as the settings name it. Any thread may call it. */
#pragma once

#include <jansson.h>

#include "common/settings.h"
#include "host/base/error.h"

typedef struct {
    char *url;  /* With no slash at the end. */
    char *name; /* Of the Hive service in Ranger, or of the cluster in Atlas. */
    char *user, *password, *ca_file;
    guint timeout_ms;
    const gint *is_stopping;
} Endpoint;

/* Reads PREFIX.url and the settings beside it. `*endpoint` stays NULL if there is no URL. */
gboolean endpoint_read(const Settings *settings, const char *prefix, const char *name_setting,
                       Endpoint **endpoint, GError **error);
void endpoint_free(Endpoint *endpoint);

typedef struct {
    const char *method;
    const char *path;   /* Encoded. */
    const json_t *body; /* Or NULL. With `upload`, it is the form's part "request". */
    GBytes *upload;     /* The form's part "data", or NULL. */
} Exchange;

/* The body of a 2xx answer. An error is UNKNOWN if none came, and UNAVAILABLE if it may pass. */
GBytes *endpoint_call(const Endpoint *endpoint, const Exchange *exchange, GError **error);
/* The same, where the answer must be JSON of that type. */
json_t *endpoint_ask(const Endpoint *endpoint, const Exchange *exchange, json_type type,
                     GError **error);
