/* A client's connection. It serves one call at a time, so pipelined requests keep their order. */
#pragma once

#include "proxy/core/proxy.h"

typedef struct Client Client;

/*
 * Adds a client to `proxy->clients`. It frees itself when the connection ends. For a Thrift client,
 * `origin` is `fd` and `user` is NULL. For an HTTP client, `fd` is one end of a socket pair,
 * `origin` is the HTTP connection, and `user` is the one that its request names.
 */
void client_start(Proxy *proxy, int fd, int origin, const char *user);
void client_free(Client *client);
/* Every LINK_TICK_MS. It may free the client. */
void client_tick(Client *client);
