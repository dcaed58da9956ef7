/* Watches libmicrohttpd's epoll descriptor, and gives the server its turns. */
#include "proxy/io/http_daemon.h"

#include "common/log.h"

void http_daemon_run(HttpDaemon *http)
{
    if (http->daemon == NULL)
        return;
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    if (MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES && wait_ms == 0)
        io_watcher_wake(&http->watcher);
}

void http_daemon_attach(HttpDaemon *http, Loop *loop, struct MHD_Daemon *daemon,
                        const char *setting)
{
    http->daemon = daemon;
    io_watcher_init(&http->watcher, loop, (LoopFn)http_daemon_run, http);
    if (daemon != NULL)
        io_watcher_start(&http->watcher,
                         MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    else
        log_error("%s: cannot start the HTTP server", setting);
}

void http_daemon_stop(HttpDaemon *http)
{
    if (http->daemon == NULL)
        return;
    io_watcher_stop(&http->watcher);
    MHD_stop_daemon(http->daemon);
}
