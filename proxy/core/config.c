/* Reads the proxy's settings. */
#include "proxy/core/config.h"

#include <errno.h>
#include <unistd.h>

#include "common/connector_options.h"
#include "common/error.h"
#include "common/link/link.h"

#define URIS "live.hive.proxy.remote.thrift.uris"

static Address *dup_listening_address(const Settings *settings, const char *name)
{
    g_autoptr(GPtrArray) listed = settings_dup_addresses(settings, name);
    return listed != NULL ? g_ptr_array_steal_index(listed, 0) : NULL;
}

static void read_addresses(Config *config, const Settings *settings)
{
    config->http = dup_listening_address(settings, "skep.proxy.http.listen");
    config->listen = address_new(settings_text(settings, "live.hive.proxy.thrift.host"),
                                 settings_number(settings, "live.hive.proxy.thrift.port"));
    config->metastores.addresses = settings_dup_addresses(settings, URIS);
    config->metastores.timeout_ms = settings_number(settings, "skep.metastore.connect.timeout.ms");
    config->hosts.addresses = settings_dup_addresses(settings, "skep.link.addresses");
    config->hosts.timeout_ms = LINK_SILENCE_MS;
    const char *name = settings_text(settings, "skep.proxy.name");
    config->name = name != NULL ? g_strdup(name)
                                : g_strdup_printf("%s:%u", g_get_host_name(), config->listen->port);
}

static void read_behaviour(Config *config, const Settings *settings)
{
    gboolean compact = settings_is(settings, "skep.metastore.protocol", "compact");
    config->metastore_format.protocol = compact ? SKEP_PROTOCOL_COMPACT : SKEP_PROTOCOL_BINARY;
    config->metastore_format.framed = settings_flag(settings, "skep.metastore.framed");
    if (!settings_flag(settings, "block.txn.services"))
        config->classify_flags = SKEP_ALLOW_TRANSACTIONS;
    if (settings_is(settings, "skep.events.tables", "all"))
        config->classify_flags |= SKEP_DESCRIBE_EVENTS;
    config->limits = (skep_limits){
        .size = sizeof(skep_limits),
        .max_bytes = settings_number(settings, "skep.proxy.request.max.bytes"),
        .max_values = settings_number(settings, "skep.proxy.request.max.values"),
        .max_depth = settings_number(settings, "skep.proxy.request.max.depth"),
    };
    config->max_held_bytes = settings_number(settings, "skep.proxy.held.max.bytes");
    config->metastore_timeout_ms = settings_number(settings, "skep.proxy.metastore.timeout.ms");
    config->host_wait_ms = settings_number(settings, "skep.proxy.host.wait.ms");
    config->host_restart_ms = settings_number(settings, "skep.proxy.host.restart.ms");
    config->client_timeout_ms = settings_number(settings, "skep.proxy.client.timeout.ms");
    config->drain_timeout_ms = settings_number(settings, "skep.proxy.drain.timeout.ms");
    config->metastore_probe_ms = settings_number(settings, "skep.proxy.metastore.probe.ms");
    config->handshake_timeout_ms = settings_number(settings, "skep.proxy.handshake.timeout.ms");
    config->request_timeout_ms = settings_number(settings, "skep.proxy.request.timeout.ms");
    config->idle_timeout_ms = settings_number(settings, "skep.proxy.idle.timeout.ms");
    config->max_clients = settings_number(settings, "skep.proxy.connections.max");
    config->cancel_delay_s = settings_number(
        settings, "live.hive.cluster.delegation.token.delayed.removal.interval.in.seconds");
}

static gboolean read_monitoring(Config *config, const Settings *settings, GError **error)
{
    config->monitor = dup_listening_address(settings, "skep.proxy.monitor.listen");
    if (settings_text(settings, "skep.proxy.monitor.token.file") == NULL)
        return TRUE;
    config->monitor_token = settings_read_token(settings, "skep.proxy.monitor.token.file", error);
    return config->monitor_token != NULL;
}

/* Such a proxy would connect to itself until it ran out of descriptors. */
static gboolean check_not_own_metastore(const Config *config, GError **error)
{
    for (guint i = 0; i < config->metastores.addresses->len; i++)
        if (g_ascii_strcasecmp(upstreams_name(&config->metastores, i), config->listen->text) == 0)
            return FAIL(error, URIS ": %s is the proxy's own address", config->listen->text);
    return TRUE;
}

/* The file is named for the proxy, as several may share the directory. */
static gboolean prepare_rules_path(Config *config, const Settings *settings, GError **error)
{
    g_autofree char *directory = settings_dup_path(settings, "skep.state.dir");
    if (g_mkdir_with_parents(directory, 0700) != 0 || access(directory, W_OK | X_OK) != 0)
        return FAIL(error, "skep.state.dir: cannot write to %s: %s", directory, g_strerror(errno));
    g_autofree char *name = g_uri_escape_string(config->name, ":", TRUE);
    config->rules_path =
        g_strdup_printf("%s/proxy-rules-%s-%s.json", directory, config->zone, name);
    return TRUE;
}

Config *config_read(const Settings *settings, GError **error)
{
    gboolean is_standalone = settings_flag(settings, "skep.proxy.standalone");
    if ((!is_standalone && !settings_require(settings, "skep.zone.name", error)) ||
        !settings_require(settings, URIS, error))
        return NULL;
    g_autoptr(Config) config = g_new0(Config, 1);
    config->zone =
        g_strdup(is_standalone ? "standalone" : settings_text(settings, "skep.zone.name"));
    read_addresses(config, settings);
    read_behaviour(config, settings);
    if (!check_not_own_metastore(config, error) || !read_monitoring(config, settings, error))
        return NULL;
    if (is_standalone)
        return g_steal_pointer(&config);
    config->token = settings_read_token(settings, "skep.link.token.file", error);
    if (config->token == NULL || !prepare_rules_path(config, settings, error))
        return NULL;
    return g_steal_pointer(&config);
}

char *config_describe_fault(const Config *config, skep_scan scan)
{
    const skep_limits *limits = &config->limits;
    if (scan == SKEP_SCAN_TOO_LARGE)
        return g_strdup_printf("the request is larger than the %" G_GUINT64_FORMAT
                               " bytes that skep.proxy.request.max.bytes allows, "
                               "or has more than the %" G_GUINT64_FORMAT
                               " values of skep.proxy.request.max.values",
                               limits->max_bytes, limits->max_values);
    if (scan == SKEP_SCAN_MALFORMED)
        return g_strdup_printf(
            "the request is malformed: it is not a message in Thrift's strict binary or "
            "compact protocol, with the types that Hive expects, and nested at most %u deep "
            "(skep.proxy.request.max.depth)",
            limits->max_depth);
    return NULL;
}

gboolean config_open_http_metastore(Config *config, const Settings *settings, const skep_api *api,
                                    GError **error)
{
    if (!settings_is(settings, "skep.metastore.transport", "http"))
        return TRUE;
    skep_connector *connector = NULL;
    if (!connector_open(api, settings, settings_text(settings, URIS), &connector, error))
        return FALSE;
    config->metastore_format.framed = TRUE;
    config->http_metastore =
        http_metastore_new(api, connector, &config->metastores, config->metastore_timeout_ms);
    return TRUE;
}

void config_free(Config *config)
{
    address_free(config->http);
    g_clear_pointer(&config->http_metastore, http_metastore_unref);
    g_free(config->zone);
    g_free(config->name);
    g_free(config->token);
    g_free(config->rules_path);
    address_free(config->listen);
    address_free(config->monitor);
    g_free(config->monitor_token);
    g_ptr_array_unref(config->metastores.addresses);
    g_ptr_array_unref(config->hosts.addresses);
    g_free(config);
}
