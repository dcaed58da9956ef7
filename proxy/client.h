/* A client's connection. It serves one call at a time, so pipelined requests keep their order. */
#pragma once

#include "proxy/core/proxy.h"

typedef struct Client Client;

/*
 * Joins `proxy->clients`, and frees itself when the connection ends. `user` is set only for a
 * socket within the proxy, whose other end has let that user in from the socket `origin`.
 */
void client_start(Proxy *proxy, int fd, int origin, const char *user);
void client_free(Client *client);
/* Every LINK_TICK_MS. It may free the client. */
void client_tick(Client *client);
