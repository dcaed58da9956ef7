/* Writes the proxy's metrics, and reports its health. */
#include "proxy/monitoring.h"

#include "common/monitor.h"

enum { MAX_CONNECTIONS = 16, IDLE_SECONDS = 10 };

/* An answer shows that the loop turns. Without rules, it would refuse every write. */
static gboolean is_ready(void *context)
{
    const Proxy *proxy = context;
    return !proxy->draining && !outage_is_on(proxy->outage) &&
           rule_store_rules(proxy->rules) != NULL;
}

static void write_metrics(void *context, GString *text)
{
    const Proxy *proxy = context;
    const skep_rules *rules = rule_store_rules(proxy->rules);
    call_counts_write(&proxy->counts, text);
    metrics_gauge(text, "skep_proxy_clients", "Open connections of clients.",
                  proxy->clients.length);
    metrics_gauge(text, "skep_proxy_held_bytes", "The messages that are held whole.",
                  (double)proxy->held_bytes);
    metrics_gauge(text, "skep_proxy_host_linked", "Whether the link to the host is up.",
                  proxy->uplink != NULL && uplink_is_up(proxy->uplink));
    if (rules != NULL)
        metrics_gauge(text, "skep_proxy_rules_version", "The version of the rules in use.",
                      (double)proxy->api->rules_version(rules));
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *data G_GNUC_UNUSED,
                                  size_t *size G_GNUC_UNUSED, void **state G_GNUC_UNUSED)
{
    Proxy *proxy = context;
    if (!monitor_has_page(method, path))
        return http_send_text(connection, MHD_HTTP_NOT_FOUND,
                              "GET /metrics, /health/live or /health/ready\n");
    g_autofree char *offered = http_dup_bearer(connection);
    const char *token = proxy->config->monitor_token;
    return monitor_respond(&(Monitored){proxy, NULL, is_ready, write_metrics}, connection, path,
                           token != NULL && token_equal(offered, token));
}

void monitoring_start(HttpDaemon *http, Proxy *proxy, int listener)
{
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, proxy, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, (guint)MAX_CONNECTIONS,
                         MHD_OPTION_PER_IP_CONNECTION_LIMIT, (guint)MAX_CONNECTIONS / 2,
                         MHD_OPTION_CONNECTION_TIMEOUT, (guint)IDLE_SECONDS, MHD_OPTION_END);
    http_daemon_attach(http, proxy->loop, daemon, "skep.proxy.monitor.listen");
}
