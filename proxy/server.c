/* Builds the proxy's parts, accepts connections, and drains them at the end. */
#include "proxy/server.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/link/link.h"
#include "common/log.h"
#include "proxy/client.h"
#include "proxy/http_clients.h"
#include "proxy/monitoring.h"

enum { ACCEPTS_PER_TURN = 64 };

typedef struct {
    Proxy proxy;
    IoWatcher listener, timer, signals;
    int paused_listener; /* Still bound, during an outage; or -1. */
    HttpDaemon monitoring;
    HttpClients http_clients;
    gint64 drain_deadline;
} Server;

static void accept_clients(void *owner)
{
    Server *server = owner;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = socket_accept(server->listener.fd);
        if (fd >= 0) {
            client_start(&server->proxy, fd, fd, NULL);
        } else if (errno == EAGAIN) {
            server->listener.events = 0;
            return;
        } else if (errno != ECONNABORTED) {
            throttle_warn(server->proxy.warnings, "new clients must wait: %s", g_strerror(errno));
            return;
        }
    }
    io_watcher_wake(&server->listener);
}

/* A client that is refused tries its next address, and waits as its own settings say. */
static void follow_outage(void *owner)
{
    Server *server = owner;
    Proxy *proxy = &server->proxy;
    if (outage_is_on(proxy->outage) && server->listener.fd >= 0) {
        server->paused_listener = io_watcher_stop(&server->listener);
        shutdown(server->paused_listener, SHUT_RD);
    }
    if (outage_is_on(proxy->outage) || server->paused_listener < 0 || proxy->draining)
        return;
    if (listen(server->paused_listener, SOMAXCONN) == 0)
        io_watcher_start(&server->listener, g_steal_fd(&server->paused_listener));
    else
        throttle_warn(proxy->warnings, "cannot listen again: %s", g_strerror(errno));
}

static void tick_clients(Proxy *proxy)
{
    for (GList *item = proxy->clients.head, *next; item != NULL; item = next) {
        next = item->next;
        client_tick(item->data);
    }
}

static void tick(void *owner)
{
    Server *server = owner;
    Proxy *proxy = &server->proxy;
    guint64 expirations = 0;
    if (read(server->timer.fd, &expirations, sizeof expirations) < 0)
        return;
    outage_tick(proxy->outage);
    follow_outage(server);
    if (proxy->uplink != NULL)
        uplink_tick(proxy->uplink);
    rule_store_tick(proxy->rules);
    http_daemon_run(&server->monitoring);
    token_service_tick(proxy->tokens);
    throttle_tick(proxy->warnings, g_get_monotonic_time());
    tick_clients(proxy);
    http_daemon_run(&server->http_clients.http);
    if (server->listener.events != 0)
        io_watcher_wake(&server->listener);
}

/* A second signal ends the wait. */
static void drain(Server *server)
{
    Proxy *proxy = &server->proxy;
    gint64 wait_ms = proxy->draining ? 0 : proxy->config->drain_timeout_ms;
    server->drain_deadline = g_get_monotonic_time() + wait_ms * 1000;
    log_info("stopping: calls in flight have %" G_GINT64_FORMAT " ms to finish", wait_ms);
    proxy->draining = TRUE;
    io_watcher_close(&server->listener);
    tick_clients(proxy);
}

static void take_signals(void *owner)
{
    Server *server = owner;
    struct signalfd_siginfo received;
    while (read(server->signals.fd, &received, sizeof received) > 0) {
        if (received.ssi_signo == SIGHUP)
            authenticator_reload(server->proxy.authenticator);
        else
            drain(server);
    }
}

static int open_signals(void)
{
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
    return signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int open_timer(void)
{
    const struct timespec period = {.tv_nsec = LINK_TICK_MS * 1000000L};
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    timerfd_settime(fd, 0, &(struct itimerspec){period, period}, NULL);
    return fd;
}

static void watch_descriptor(Server *server, IoWatcher *which, int fd, LoopFn ready)
{
    io_watcher_init(which, server->proxy.loop, ready, server);
    io_watcher_start(which, fd);
}

static void start(Server *server, int listener)
{
    Proxy *proxy = &server->proxy;
    int signals = open_signals();
    proxy->loop = loop_new();
    proxy->streams = streams_new(proxy->loop);
    proxy->warnings = throttle_new();
    proxy->tokens =
        token_service_new(proxy->loop, proxy->authenticator, proxy->config->cancel_delay_s);
    proxy->watchdog = watchdog_new(proxy->loop, proxy->authenticator, proxy->config);
    proxy->outage = outage_new(proxy->loop, &proxy->config->metastores, follow_outage, server);
    proxy->rules = rule_store_new(proxy->api, proxy->loop, proxy->config->rules_path);
    if (proxy->config->rules_path != NULL) {
        proxy->uplink =
            uplink_new(proxy->api, proxy->loop, proxy->config, proxy->rules, proxy->outage);
        proxy->reads = proxy->api->read_log_new();
    }
    watch_descriptor(server, &server->signals, signals, take_signals);
    watch_descriptor(server, &server->timer, open_timer(), tick);
    watch_descriptor(server, &server->listener, listener, accept_clients);
}

static void stop(Server *server)
{
    Proxy *proxy = &server->proxy;
    if (proxy->clients.length > 0)
        log_warning("cutting off %u clients in mid-call", proxy->clients.length);
    while (proxy->clients.length > 0)
        client_free(g_queue_peek_head(&proxy->clients));
    http_clients_stop(&server->http_clients);
    http_daemon_stop(&server->monitoring);
    io_watcher_close(&server->timer);
    io_watcher_close(&server->signals);
    g_clear_pointer(&proxy->uplink, uplink_free);
    if (server->paused_listener >= 0)
        close(server->paused_listener);
    outage_free(proxy->outage);
    recent_errors_clear(&proxy->errors);
    proxy->api->read_log_free(proxy->reads);
    token_service_free(proxy->tokens);
    streams_free(proxy->streams);
    loop_free(proxy->loop);
    watchdog_free(proxy->watchdog);
    rule_store_free(proxy->rules);
    throttle_free(proxy->warnings);
}

static gboolean is_finished(const Server *server)
{
    const Proxy *proxy = &server->proxy;
    gboolean is_busy = proxy->clients.length > 0 || server->http_clients.requests > 0 ||
                       (proxy->uplink != NULL && uplink_is_announcing(proxy->uplink));
    return proxy->draining && (!is_busy || g_get_monotonic_time() >= server->drain_deadline);
}

void server_run(const skep_api *api, Config *config, Authenticator *authenticator, int listener,
                int monitor_listener, int http_listener)
{
    Server server = {.proxy = {.api = api, .config = config, .authenticator = authenticator},
                     .paused_listener = -1};
    start(&server, listener);
    if (monitor_listener >= 0)
        monitoring_start(&server.monitoring, &server.proxy, monitor_listener);
    if (http_listener >= 0)
        http_clients_start(&server.http_clients, &server.proxy, http_listener);
    log_info("proxy %s of zone %s is listening on %s", config->name, config->zone,
             config->listen->text);
    while (!is_finished(&server))
        loop_turn(server.proxy.loop);
    stop(&server);
}
