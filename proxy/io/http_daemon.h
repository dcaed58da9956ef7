/* Runs libmicrohttpd on the proxy's loop. */
#pragma once

#include <microhttpd.h>

#include "proxy/io/loop.h"

/* `watcher` is on the daemon's epoll descriptor. */
static inline void http_daemon_run(struct MHD_Daemon *daemon, IoWatcher *watcher)
{
    MHD_run(daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    if (MHD_get_timeout(daemon, &wait_ms) == MHD_YES && wait_ms == 0)
        io_watcher_wake(watcher);
}
