/* Probes the metastores after a fault, until one takes a connection. */
#include "proxy/core/outage.h"

#include <unistd.h>

#include "common/log.h"

struct Outage {
    Loop *loop;
    Upstreams *metastores;
    LoopFn changed;
    void *owner;
    gboolean is_on;
    gboolean is_suspected; /* Since the last tick. */
    Dial *probe;
};

Outage *outage_new(Loop *loop, Upstreams *metastores, LoopFn changed, void *owner)
{
    Outage *outage = g_new(Outage, 1);
    *outage = (Outage){loop, metastores, .changed = changed, .owner = owner};
    return outage;
}

void outage_free(Outage *outage)
{
    g_clear_pointer(&outage->probe, dial_cancel);
    g_free(outage);
}

gboolean outage_is_on(const Outage *outage)
{
    return outage->is_on;
}

void outage_begin(Outage *outage, const char *failures)
{
    if (outage->is_on)
        return;
    log_warning("new clients are refused until a metastore can be reached (%s)", failures);
    outage->is_on = TRUE;
    outage->changed(outage->owner);
}

static void take_probe(void *owner, int fd, guint index, const char *failures)
{
    Outage *outage = owner;
    outage->probe = NULL;
    if (fd < 0) {
        outage_begin(outage, failures);
        return;
    }
    close(fd);
    if (!outage->is_on)
        return;
    log_info("the metastore at %s is back", upstreams_name(outage->metastores, index));
    outage->is_on = FALSE;
    outage->changed(outage->owner);
}

static void probe(Outage *outage)
{
    if (outage->probe == NULL)
        outage->probe = dial_start(outage->loop, outage->metastores, take_probe, outage);
}

/* Now, and at the next tick, as a process that is ending may close its listener last. */
void outage_suspect(Outage *outage)
{
    if (!outage->is_suspected)
        probe(outage);
    outage->is_suspected = TRUE;
}

void outage_tick(Outage *outage)
{
    if (outage->probe != NULL)
        dial_tick(outage->probe);
    if (outage->is_on || outage->is_suspected)
        probe(outage);
    outage->is_suspected = FALSE;
}
