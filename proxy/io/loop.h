/* The proxy's one thread: edge-triggered epoll, a queue of what is ready, and workers. */
#pragma once

#include <glib.h>
#include <sys/epoll.h>

typedef struct Loop Loop;
typedef void (*LoopFn)(void *owner);

/* Watches one descriptor. It is a field of its owner. `ready` may stop and free any watcher. */
typedef struct {
    Loop *loop;
    LoopFn ready;
    void *owner;
    int fd;         /* Or -1. */
    guint32 events; /* Gathers epoll's bits. The owner clears those that it has used up. */
    GList turn;     /* Its place in the queue, while `turn.data` is set. */
} IoWatcher;

/* Each kind of work has its own threads, so that it cannot hold up the others. */
typedef enum {
    POOL_BRIEF,    /* Looks up a name, or saves a file. */
    POOL_REMOTE,   /* Waits on a metastore or a KDC. */
    POOL_DECODING, /* Takes many times a message's size in memory, so few run at once. */
    POOL_COUNT,
} Pool;

Loop *loop_new(void);
/* Waits for the workers, and calls their `done`. */
void loop_free(Loop *loop);
/* Waits until something is ready, and gives each ready watcher one turn. */
void loop_turn(Loop *loop);
/* Has each loop_turn end with that call, or with none if it is NULL. */
void loop_set_after_turns(Loop *loop, LoopFn after_turns, void *owner);
/* Whether several watchers are waiting for a turn. */
gboolean loop_is_busy(const Loop *loop);
/* Calls `work`, which may block, on another thread; then `done` on this one. */
void loop_offload(Loop *loop, Pool pool, LoopFn work, LoopFn done, void *job);

void io_watcher_init(IoWatcher *watcher, Loop *loop, LoopFn ready, void *owner);
void io_watcher_start(IoWatcher *watcher, int fd);
/* Asks for a turn, with or without an event. */
void io_watcher_wake(IoWatcher *watcher);
/* Cancels any turn, and gives the descriptor back. */
int io_watcher_stop(IoWatcher *watcher);
void io_watcher_close(IoWatcher *watcher);
