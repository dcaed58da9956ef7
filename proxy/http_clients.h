/*
 * Serves Hive 4's HTTP transport. Each HTTP connection is connected by a socket pair to an ordinary
 * client, whose user is the one that the requests name.
 */
#pragma once

#include "proxy/core/proxy.h"
#include "proxy/io/http_daemon.h"

/* Zero is a server that has not been started. */
typedef struct {
    Proxy *proxy;
    HttpDaemon http;
    GQueue suspended; /* The connections that wait for their client's stream. */
    guint requests;   /* That are under way. */
} HttpClients;

/* Takes the listening socket. */
void http_clients_start(HttpClients *server, Proxy *proxy, int listener);
void http_clients_stop(HttpClients *server);
