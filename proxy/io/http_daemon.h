/* Runs a libmicrohttpd server on the proxy's loop. */
#pragma once

#include <microhttpd.h>

#include "proxy/io/loop.h"

typedef struct {
    struct MHD_Daemon *daemon; /* NULL if there is none, and then the functions do nothing. */
    IoWatcher watcher;
} HttpDaemon;

/* Takes the result of MHD_start_daemon, with MHD_USE_EPOLL. NULL is logged under `setting`. */
void http_daemon_attach(HttpDaemon *http, Loop *loop, struct MHD_Daemon *daemon,
                        const char *setting);
/* Serves what is ready. Call it on each tick too, so that idle connections time out. */
void http_daemon_run(HttpDaemon *http);
void http_daemon_stop(HttpDaemon *http);
