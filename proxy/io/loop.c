/* Runs the event loop and its pools of workers. */
#include "proxy/io/loop.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_EVENTS = 256, BUSY_WATCHERS = 2 };

struct Loop {
    int epoll;
    GQueue ready;
    LoopFn after_turns;
    void *after_turns_owner;
    GThreadPool *workers[POOL_COUNT];
    GAsyncQueue *finished;
    IoWatcher finish_signal;
};

typedef struct {
    LoopFn work, done;
    void *job;
} Offload;

static void run_offload(gpointer data, gpointer owner)
{
    Offload *offload = data;
    Loop *loop = owner;
    offload->work(offload->job);
    g_async_queue_push(loop->finished, offload);
    eventfd_write(loop->finish_signal.fd, 1);
}

static void finish_offloads(void *owner)
{
    Loop *loop = owner;
    eventfd_t count = 0;
    eventfd_read(loop->finish_signal.fd, &count);
    for (Offload *offload; (offload = g_async_queue_try_pop(loop->finished)) != NULL;) {
        offload->done(offload->job);
        g_free(offload);
    }
}

Loop *loop_new(void)
{
    Loop *loop = g_new0(Loop, 1);
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    static const int sizes[] = {[POOL_BRIEF] = 8, [POOL_REMOTE] = 64, [POOL_DECODING] = 2};
    for (Pool pool = 0; pool < POOL_COUNT; pool++)
        loop->workers[pool] = g_thread_pool_new(run_offload, loop, sizes[pool], FALSE, NULL);
    loop->finished = g_async_queue_new();
    io_watcher_init(&loop->finish_signal, loop, finish_offloads, loop);
    io_watcher_start(&loop->finish_signal, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    return loop;
}

void loop_free(Loop *loop)
{
    for (Pool pool = 0; pool < POOL_COUNT; pool++)
        g_thread_pool_free(loop->workers[pool], FALSE, TRUE);
    finish_offloads(loop);
    io_watcher_close(&loop->finish_signal);
    g_async_queue_unref(loop->finished);
    close(loop->epoll);
    g_free(loop);
}

/* Every event is noted before any turn, so a request never goes down a connection seen to close. */
void loop_turn(Loop *loop)
{
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(loop->epoll, events, MAX_EVENTS, loop->ready.length > 0 ? 0 : -1);
    for (int i = 0; i < count; i++) {
        IoWatcher *watcher = events[i].data.ptr;
        watcher->events |= events[i].events;
        io_watcher_wake(watcher);
    }
    for (guint turns = loop->ready.length; turns > 0 && loop->ready.length > 0; turns--) {
        IoWatcher *watcher = g_steal_pointer(&g_queue_pop_head_link(&loop->ready)->data);
        watcher->ready(watcher->owner);
    }
    if (loop->after_turns != NULL)
        loop->after_turns(loop->after_turns_owner);
}

void loop_set_after_turns(Loop *loop, LoopFn after_turns, void *owner)
{
    loop->after_turns = after_turns;
    loop->after_turns_owner = owner;
}

gboolean loop_is_busy(const Loop *loop)
{
    return loop->ready.length >= BUSY_WATCHERS;
}

void loop_offload(Loop *loop, Pool pool, LoopFn work, LoopFn done, void *job)
{
    Offload *offload = g_new(Offload, 1);
    *offload = (Offload){work, done, job};
    g_thread_pool_push(loop->workers[pool], offload, NULL);
}

void io_watcher_init(IoWatcher *watcher, Loop *loop, LoopFn ready, void *owner)
{
    *watcher = (IoWatcher){.loop = loop, .ready = ready, .owner = owner, .fd = -1};
}

void io_watcher_start(IoWatcher *watcher, int fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = watcher}};
    watcher->fd = fd;
    watcher->events = 0;
    if (epoll_ctl(watcher->loop->epoll, EPOLL_CTL_ADD, fd, &event) != 0)
        g_error("cannot watch a descriptor: %s", g_strerror(errno));
}

void io_watcher_wake(IoWatcher *watcher)
{
    if (watcher->turn.data != NULL)
        return;
    watcher->turn.data = watcher;
    g_queue_push_tail_link(&watcher->loop->ready, &watcher->turn);
}

int io_watcher_stop(IoWatcher *watcher)
{
    int fd = watcher->fd;
    if (g_steal_pointer(&watcher->turn.data) != NULL)
        g_queue_unlink(&watcher->loop->ready, &watcher->turn);
    if (fd >= 0)
        epoll_ctl(watcher->loop->epoll, EPOLL_CTL_DEL, fd, NULL);
    watcher->fd = -1;
    watcher->events = 0;
    return fd;
}

void io_watcher_close(IoWatcher *watcher)
{
    int fd = io_watcher_stop(watcher);
    if (fd >= 0)
        close(fd);
}
