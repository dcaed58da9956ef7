/* skepd: one zone's host. */
#include <glib-unix.h>
#include <malloc.h>

#include "api/server.h"
#include "common/loader.h"
#include "common/log.h"
#include "common/program.h"
#include "host/base/time_slice.h"
#include "host/commands.h"
#include "host/diagnosis.h"
#include "host/governance/poller.h"
#include "host/monitoring.h"
#include "host/policies/policies.h"
#include "host/proxies.h"
#include "host/trash.h"
#include "install/init/init.h"

enum { HALT_MS = 3000, DEADLINE_CHECK_MS = 100 };

typedef struct {
    Settings *settings;
    const skep_api *api;
    char *link_token;
    Audit *audit;
    ApiAccess *access;

    Loop *loop;
    Storage *storage;
    Events *events;
    Governance *governance;
    Poller *poller;
    Zone *zone;
    Proxies *proxies;
    Commands *commands;
    Policies *policies;
    Trash *trash;
    Diagnosis diagnosis;
    Monitoring monitoring;
    ApiServer *server;
    GSource *hangup;
    guint signals;
} Host;

static gboolean prepare(Host *host, GError **error)
{
    const Settings *settings = host->settings;
    if (!settings_require(settings, "skep.zone.name", error) ||
        !settings_require(settings, "live.hive.proxy.remote.thrift.uris", error))
        return FALSE;
    host->storage = storage_new(settings, error);
    if (host->storage != NULL)
        host->events = events_new(settings, error);
    if (host->events != NULL)
        host->governance = governance_new(settings, error);
    if (host->governance != NULL)
        host->poller = poller_new(settings, host->governance, error);
    if (host->poller != NULL)
        host->link_token = settings_read_token(settings, "skep.link.token.file", error);
    if (host->link_token != NULL)
        host->audit = audit_open(settings, error);
    if (host->audit != NULL)
        host->access = api_access_new(settings, host->audit, error);
    if (host->access != NULL)
        host->api = loader_open(settings, error);
    return host->api != NULL;
}

static gboolean listen_for_proxies(Host *host, GError **error)
{
    const char *name = settings_text(host->settings, "skep.link.listen") != NULL
                           ? "skep.link.listen"
                           : "skep.link.addresses";
    g_autoptr(GPtrArray) addresses = settings_dup_addresses(host->settings, name);
    host->proxies =
        proxies_listen(addresses->pdata[0], settings_text(host->settings, "skep.zone.name"),
                       host->link_token, host->audit, host->zone, host->loop, error);
    g_prefix_error(error, "%s: ", name);
    return host->proxies != NULL;
}

static gboolean start_policies(Host *host, GError **error)
{
    host->commands = commands_new(host->zone, host->events, host->governance, host->loop,
                                  host->storage->incarnation);
    host->policies = policies_new(
        &(HostServices){host->api, host->settings, commands_interface(host->commands),
                        zone_connector(host->zone), zone_engine_options(host->settings),
                        host->storage->state, host->events, host->governance},
        error);
    return host->policies != NULL;
}

static gboolean serve_api(Host *host, GError **error)
{
    host->monitoring = (Monitoring){policies_interface(host->policies), host->zone};
    host->trash =
        trash_start(host->settings, host->storage->state, policies_interface(host->policies));
    host->diagnosis = (Diagnosis){host->settings, .next = trash_interface(host->trash)};
    host->server = api_server_start(host->access, diagnosis_interface(&host->diagnosis),
                                    monitoring_interface(&host->monitoring), error);
    g_prefix_error(error, "skep.api.host and skep.api.port: ");
    return host->server != NULL;
}

static gboolean on_hangup(void *argument)
{
    Host *host = argument;
    GError *errors[3] = {0};
    gboolean reloaded = audit_reopen(host->audit, &errors[0]);
    reloaded &= api_access_reload(host->access, &errors[1]);
    reloaded &= host->zone == NULL || zone_reload(host->zone, &errors[2]);
    for (gsize i = 0; i < G_N_ELEMENTS(errors); i++) {
        if (errors[i] != NULL)
            log_error("Could not reload: %s", errors[i]->message);
        g_clear_error(&errors[i]);
    }
    if (reloaded)
        log_info("Reloaded certificates, keys and tokens");
    return G_SOURCE_CONTINUE;
}

static gboolean start(Host *host, GError **error)
{
    host->loop = loop_new();
    /* Already here, or the signal would end a standby that is waiting. */
    host->hangup = loop_add(host->loop, g_unix_signal_source_new(SIGHUP), on_hangup, host);
    if (storage_open(host->storage, host->loop, error) &&
        events_open(host->events, host->storage->state, error))
        host->zone =
            zone_new(host->api, host->settings, host->storage, host->events, host->loop, error);
    return host->zone != NULL && listen_for_proxies(host, error) && start_policies(host, error) &&
           serve_api(host, error);
}

static gboolean on_signal(void *host)
{
    ((Host *)host)->signals++;
    return G_SOURCE_CONTINUE;
}

static gboolean keep_turning(void *argument G_GNUC_UNUSED)
{
    return G_SOURCE_CONTINUE;
}

static gboolean run_until(Host *host, gboolean (*done)(Host *), guint64 timeout_ms)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)timeout_ms * 1000;
    GSource *ticker =
        loop_add(host->loop, g_timeout_source_new(DEADLINE_CHECK_MS), keep_turning, NULL);
    while (!done(host) && g_get_monotonic_time() < deadline)
        loop_turn(host->loop);
    source_clear(&ticker);
    return done(host);
}

static gboolean is_idle(Host *host)
{
    return proxies_are_idle(host->proxies) && commands_are_idle(host->commands);
}

static gboolean drain_is_over(Host *host)
{
    return is_idle(host) || host->signals > 1 || loop_failure(host->loop) != NULL;
}

static gboolean is_halted(Host *host)
{
    return zone_is_halted(host->zone) && is_idle(host) && policies_are_idle(host->policies);
}

static void drain(Host *host)
{
    log_info("Stopping, once the writes under way have ended");
    proxies_stop_listening(host->proxies);
    governance_stop(host->governance);
    policies_close(host->policies);
    commands_close(host->commands);
    zone_drain(host->zone);
    run_until(host, drain_is_over, settings_number(host->settings, "skep.host.drain.timeout.ms"));
    if (!is_idle(host))
        log_warning("Some calls have not ended. Their outcome is unknown to their clients");
}

enum { TRIM_S = 5 };

/* What a large change has left lies between blocks that are in use, and glibc would keep it. */
static gboolean return_memory(void *unused G_GNUC_UNUSED)
{
    malloc_trim(0);
    return G_SOURCE_CONTINUE;
}

static void serve(Host *host)
{
    GSource *trim = loop_add(host->loop, g_timeout_source_new_seconds(TRIM_S), return_memory, NULL);
    GSource *term = loop_add(host->loop, g_unix_signal_source_new(SIGTERM), on_signal, host);
    GSource *interrupt = loop_add(host->loop, g_unix_signal_source_new(SIGINT), on_signal, host);
    log_info("Hosting zone %s, as incarnation %" G_GUINT64_FORMAT " on log %s",
             settings_text(host->settings, "skep.zone.name"), host->storage->incarnation,
             host->storage->order->identity);
    poller_start(host->poller, host->api, commands_interface(host->commands));
    while (host->signals == 0 && loop_failure(host->loop) == NULL)
        loop_turn(host->loop);
    drain(host);
    source_clear(&trim);
    source_clear(&term);
    source_clear(&interrupt);
}

static void clear(Host *host)
{
    events_close(host->events);
    api_server_stop(host->server);
    poller_free(host->poller);
    trash_free(host->trash);
    policies_free(host->policies);
    commands_free(host->commands);
    proxies_free(host->proxies);
    zone_free(host->zone);
    governance_free(host->governance);
    events_free(host->events);
    storage_free(host->storage);
    source_clear(&host->hangup);
    loop_free(host->loop);
    api_access_free(host->access);
    audit_free(host->audit);
    g_free(host->link_token);
    settings_free(host->settings);
}

/* Threads may be at work, so no exit handler may run. The engine recovers as from a crash. */
G_NORETURN static void abandon(const GError *error, int status)
{
    if (error != NULL)
        log_error("%s", error->message);
    _exit(status);
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "init"))
        return init_run(argv + 1);
    Host host = {
        .settings = program_start(argc, argv, "skepd",
                                  "Replicates the writes of one zone's Hive Metastore.\n"
                                  "To write a new zone's settings, see: skepd init --help"),
    };
    time_slice_shorten();
    g_autoptr(GError) error = NULL;
    if (!prepare(&host, &error))
        abandon(error, EXIT_BAD_SETTING);
    if (!start(&host, &error))
        abandon(error, EXIT_FAILURE);
    serve(&host);

    zone_halt(host.zone);
    gboolean halted = run_until(&host, is_halted, HALT_MS);
    if (loop_failure(host.loop) != NULL)
        abandon(loop_failure(host.loop), EXIT_FAILURE);
    if (!halted)
        abandon(NULL, EXIT_SUCCESS);
    clear(&host);
    return EXIT_SUCCESS;
}
