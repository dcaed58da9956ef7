/*
 * Serves Hive 4's HTTP transport. Each HTTP connection is joined by a socket pair to an ordinary
 * client, whose user is the one that the requests name.
 */
#pragma once

#include "proxy/core/proxy.h"

typedef struct HttpClients HttpClients;

/* Takes `listener`. With -1 it gives NULL, which the other functions take. */
HttpClients *http_clients_start(Proxy *proxy, int listener);
void http_clients_tick(HttpClients *server);
/* Whether a reply is still on its way out. */
gboolean http_clients_are_busy(const HttpClients *server);
void http_clients_free(HttpClients *server);
