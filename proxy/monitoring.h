/* Serves the proxy's metrics and health, on its own loop. */
#pragma once

#include "proxy/core/proxy.h"
#include "proxy/io/http_daemon.h"

/* Starts `http` on the listening socket, which it takes. */
void monitoring_start(HttpDaemon *http, Proxy *proxy, int listener);
