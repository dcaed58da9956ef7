/* Finds out whether any metastore takes connections. It probes only after a fault. */
#pragma once

#include "proxy/io/dial.h"

typedef struct Outage Outage;

/* `changed` is called as an outage begins or ends. */
Outage *outage_new(Loop *loop, Targets *metastores, LoopFn changed, void *owner);
void outage_free(Outage *outage);
void outage_tick(Outage *outage);
gboolean outage_is_on(const Outage *outage);

/* A connection was lost, which may or may not be the start of one. */
void outage_suspect(Outage *outage);
/* Every address has just failed, for those reasons. */
void outage_begin(Outage *outage, const char *failures);
