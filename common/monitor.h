/* The pages that a monitoring system reads from either program: /metrics and /health/... */
#pragma once

#include "common/http_server.h"

typedef struct {
    void *context;
    gboolean (*is_live)(
        void *context); /* NULL if it always is. It must not wait for the network. */
    gboolean (*is_ready)(void *context);
    void (*write_metrics)(void *context, GString *text);
} Monitored;

gboolean monitor_has_page(const char *method, const char *path);
/* Metrics go only to this machine, or to a request that `has_token`. */
enum MHD_Result monitor_respond(const Monitored *monitored, struct MHD_Connection *connection,
                                const char *path, gboolean has_token);
