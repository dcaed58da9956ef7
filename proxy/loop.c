#include "proxy/loop.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_EVENTS = 256, BUSY_WATCHES = 2 };

struct Loop {
    int epoll;
    GQueue ready;
    LoopFn after_turns;
    void *after_turns_owner;
    GThreadPool *workers[POOL_COUNT];
    GAsyncQueue *finished;
    Watch finish_signal;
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
    watch_init(&loop->finish_signal, loop, finish_offloads, loop);
    watch_start(&loop->finish_signal, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    return loop;
}

void loop_free(Loop *loop)
{
    for (Pool pool = 0; pool < POOL_COUNT; pool++)
        g_thread_pool_free(loop->workers[pool], FALSE, TRUE);
    finish_offloads(loop);
    watch_close(&loop->finish_signal);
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
        Watch *watch = events[i].data.ptr;
        watch->events |= events[i].events;
        watch_wake(watch);
    }
    for (guint turns = loop->ready.length; turns > 0 && loop->ready.length > 0; turns--) {
        Watch *watch = g_steal_pointer(&g_queue_pop_head_link(&loop->ready)->data);
        watch->ready(watch->owner);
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
    return loop->ready.length >= BUSY_WATCHES;
}

void loop_offload(Loop *loop, Pool pool, LoopFn work, LoopFn done, void *job)
{
    Offload *offload = g_new(Offload, 1);
    *offload = (Offload){work, done, job};
    g_thread_pool_push(loop->workers[pool], offload, NULL);
}

void watch_init(Watch *watch, Loop *loop, LoopFn ready, void *owner)
{
    *watch = (Watch){.loop = loop, .ready = ready, .owner = owner, .fd = -1};
}

void watch_start(Watch *watch, int fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = watch}};
    watch->fd = fd;
    watch->events = 0;
    if (epoll_ctl(watch->loop->epoll, EPOLL_CTL_ADD, fd, &event) != 0)
        g_error("cannot watch a descriptor: %s", g_strerror(errno));
}

void watch_wake(Watch *watch)
{
    if (watch->turn.data != NULL)
        return;
    watch->turn.data = watch;
    g_queue_push_tail_link(&watch->loop->ready, &watch->turn);
}

int watch_stop(Watch *watch)
{
    int fd = watch->fd;
    if (g_steal_pointer(&watch->turn.data) != NULL)
        g_queue_unlink(&watch->loop->ready, &watch->turn);
    if (fd >= 0)
        epoll_ctl(watch->loop->epoll, EPOLL_CTL_DEL, fd, NULL);
    watch->fd = -1;
    watch->events = 0;
    return fd;
}

void watch_close(Watch *watch)
{
    int fd = watch_stop(watch);
    if (fd >= 0)
        close(fd);
}
