/* Detects an outage, in which no metastore takes connections. It probes only after a fault. */
#pragma once

#include "proxy/io/dial.h"

typedef struct Outage Outage;

/* `changed` is called as an outage begins or ends. */
Outage *outage_new(Loop *loop, Upstreams *metastores, LoopFn changed, void *owner);
void outage_free(Outage *outage);
void outage_tick(Outage *outage);
gboolean outage_is_on(const Outage *outage);

/* Probes, because a connection was lost. */
void outage_suspect(Outage *outage);
/* Declares an outage without a probe, because every address has just failed. */
void outage_begin(Outage *outage, const char *failures);
