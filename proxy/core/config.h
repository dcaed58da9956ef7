/* The settings that the proxy uses. */
#pragma once

#include "common/settings.h"
#include "proxy/io/dial.h"
#include "proxy/io/framing.h"
#include "proxy/io/http_metastore.h"

typedef struct {
    char *zone, *name, *token;
    char *rules_path; /* NULL in a standalone proxy, which has no host and replicates nothing. */
    Address *listen;
    Address *monitor;              /* Or NULL. */
    char *monitor_token;           /* Or NULL. */
    Address *http;                 /* Where HTTP clients come, or NULL. */
    HttpMetastore *http_metastore; /* NULL if the metastore is on a socket. */
    Upstreams metastores, hosts;
    Format metastore_format;
    guint32 classify_flags;
    skep_limits limits; /* Of a request. */
    guint64 max_held_bytes;
    guint metastore_timeout_ms, client_timeout_ms, drain_timeout_ms;
    guint metastore_probe_ms, handshake_timeout_ms, request_timeout_ms;
    guint host_wait_ms, host_restart_ms;
    guint idle_timeout_ms; /* Zero for none. */
    guint max_clients, cancel_delay_s;
} Config;

/* Also makes the state directory. */
Config *config_read(const Settings *settings, GError **error);
/* The error for a request with that result of scanning, or NULL if it is no fault. */
char *config_describe_fault(const Config *config, skep_scan scan);
/* Does nothing for a metastore on a socket. */
gboolean config_open_http_metastore(Config *config, const Settings *settings, const skep_api *api,
                                    GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)
