/* Serves the proxy's metrics and health, on its own loop. */
#pragma once

#include "proxy/core/proxy.h"

typedef struct Monitoring Monitoring;

/* Takes `listener`. Gives NULL if that is -1; the other functions take NULL. */
Monitoring *monitoring_start(Proxy *proxy, int listener);
void monitoring_free(Monitoring *monitoring);
/* Lets idle connections time out. */
void monitoring_tick(Monitoring *monitoring);
