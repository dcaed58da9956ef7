/* Writes the proxy's metrics, and judges its health. */
#include "proxy/monitoring.h"

#include "common/log.h"
#include "common/monitor.h"
#include "proxy/io/http_daemon.h"

enum { MAX_CONNECTIONS = 16, IDLE_SECONDS = 10 };

struct Monitoring {
    Proxy *proxy;
    struct MHD_Daemon *daemon;
    IoWatcher watcher;
};

/* An answer shows that the loop turns. Without rules, it would refuse every write. */
static Health judge_health(void *context)
{
    const Proxy *proxy = context;
    gboolean is_ready =
        !proxy->draining && !outage_is_on(proxy->outage) && rule_store_rules(proxy->rules) != NULL;
    return is_ready ? HEALTH_READY : HEALTH_LIVE;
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
    static const char absent[] = "GET /metrics, /health/live or /health/ready\n";
    Proxy *proxy = context;
    if (!monitor_has_page(method, path))
        return http_send(connection, MHD_HTTP_NOT_FOUND,
                         http_response("text/plain", absent, strlen(absent)));
    g_autofree char *offered = http_dup_bearer(connection);
    const char *token = proxy->config->monitor_token;
    return monitor_respond(&(Monitored){proxy, judge_health, write_metrics}, connection, path,
                           token != NULL && token_equal(offered, token));
}

static void serve(void *owner)
{
    Monitoring *monitoring = owner;
    http_daemon_run(monitoring->daemon, &monitoring->watcher);
}

Monitoring *monitoring_start(Proxy *proxy, int listener)
{
    if (listener < 0)
        return NULL;
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, proxy, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, (guint)MAX_CONNECTIONS,
                         MHD_OPTION_PER_IP_CONNECTION_LIMIT, (guint)MAX_CONNECTIONS / 2,
                         MHD_OPTION_CONNECTION_TIMEOUT, (guint)IDLE_SECONDS, MHD_OPTION_END);
    if (daemon == NULL) {
        log_error("skep.proxy.monitor.listen: cannot start the HTTP server");
        return NULL;
    }
    Monitoring *monitoring = g_new(Monitoring, 1);
    *monitoring = (Monitoring){.proxy = proxy, .daemon = daemon};
    io_watcher_init(&monitoring->watcher, proxy->loop, serve, monitoring);
    io_watcher_start(&monitoring->watcher,
                     MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    return monitoring;
}

void monitoring_free(Monitoring *monitoring)
{
    if (monitoring == NULL)
        return;
    io_watcher_stop(&monitoring->watcher);
    MHD_stop_daemon(monitoring->daemon);
    g_free(monitoring);
}

void monitoring_tick(Monitoring *monitoring)
{
    if (monitoring != NULL)
        serve(monitoring);
}
