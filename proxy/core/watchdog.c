/* Probes a silent metastore on a second connection. */
#include "proxy/core/watchdog.h"

typedef struct {
    const Watchdog *watchdog;
    guint address;
    gboolean running;
    gint64 started;
    skep_status outcome; /* The worker's, while it is running. */
} Probe;

struct Watchdog {
    Loop *loop;
    const Authenticator *authenticator;
    guint32 probe_ms;
    Probe probes[]; /* The last one of each metastore. */
};

Watchdog *watchdog_new(Loop *loop, const Authenticator *authenticator, const Config *config)
{
    guint count = config->metastores.addresses->len;
    Watchdog *watchdog = g_malloc(sizeof *watchdog + count * sizeof(Probe));
    *watchdog = (Watchdog){loop, authenticator, config->metastore_probe_ms};
    for (guint i = 0; i < count; i++)
        watchdog->probes[i] = (Probe){watchdog, i, .started = G_MININT32};
    return watchdog;
}

void watchdog_free(Watchdog *watchdog)
{
    g_free(watchdog);
}

static void run(void *job)
{
    Probe *probe = job;
    const Authenticator *authenticator = probe->watchdog->authenticator;
    probe->outcome = authenticator->api->connector_probe(authenticator->connector, probe->address,
                                                         probe->watchdog->probe_ms);
}

static void finish(void *job)
{
    ((Probe *)job)->running = FALSE;
}

gboolean watchdog_finds_hung(Watchdog *watchdog, guint address, guint64 silent_ms)
{
    Probe *probe = &watchdog->probes[address];
    if (silent_ms < watchdog->probe_ms || probe->running)
        return FALSE;
    gint64 now = g_get_monotonic_time() / 1000;
    if (probe->outcome == SKEP_UNKNOWN && now - probe->started <= (gint64)silent_ms)
        return TRUE;
    if (now - probe->started >= watchdog->probe_ms) {
        probe->running = TRUE;
        probe->started = now;
        loop_offload(watchdog->loop, POOL_REMOTE, run, finish, probe);
    }
    return FALSE;
}
