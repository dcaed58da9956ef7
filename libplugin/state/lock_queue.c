/* Keeps a queue for each name, and grants a request once it holds all its names. */
#include "state/lock_queue.h"

typedef struct {
    char *name; /* Also its key in the table of names, which frees it. */
    guint holders;
    ScopeMode held_as;
    GQueue waiting; /* Of Waiter. */
} NameQueue;

/* One request's place in the queue for one name. */
typedef struct {
    GList link;
    LockRequest *lock;
    NameQueue *queue;
    ScopeMode mode;
    gboolean holds;
} Waiter;

struct LockRequest {
    void *owner;
    guint missing; /* How many of its names it does not hold yet. */
    guint count;
    Waiter waiters[];
};

struct LockQueue {
    GHashTable *names;
    GHashTable *requests;
    void (*granted)(void *context, void *owner);
    void *context;
};

LockQueue *lock_queue_new(void (*granted)(void *context, void *owner), void *context)
{
    LockQueue *lock_queue = g_new(LockQueue, 1);
    *lock_queue = (LockQueue){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                              g_hash_table_new_full(NULL, NULL, g_free, NULL), granted, context};
    return lock_queue;
}

void lock_queue_free(LockQueue *lock_queue)
{
    g_hash_table_unref(lock_queue->names);
    g_hash_table_unref(lock_queue->requests);
    g_free(lock_queue);
}

static NameQueue *queue_for(LockQueue *lock_queue, const char *name)
{
    NameQueue *queue = g_hash_table_lookup(lock_queue->names, name);
    if (queue == NULL) {
        queue = g_new0(NameQueue, 1);
        queue->name = g_strdup(name);
        g_hash_table_insert(lock_queue->names, queue->name, queue);
    }
    return queue;
}

static void admit(const LockQueue *lock_queue, NameQueue *queue)
{
    Waiter *next = NULL;
    while (
        (next = g_queue_peek_head(&queue->waiting)) != NULL &&
        (queue->holders == 0 || (queue->held_as == SCOPE_SHARED && next->mode == SCOPE_SHARED))) {
        g_queue_unlink(&queue->waiting, &next->link);
        next->holds = TRUE;
        queue->holders++;
        queue->held_as = next->mode;
        if (--next->lock->missing == 0)
            lock_queue->granted(lock_queue->context, next->lock->owner);
    }
}

LockRequest *lock_request(LockQueue *lock_queue, Scope *scope, void *owner)
{
    guint count = (guint)g_tree_nnodes(scope);
    LockRequest *lock = g_malloc0(sizeof(LockRequest) + count * sizeof(Waiter));
    *lock = (LockRequest){.owner = owner, .missing = count, .count = count};
    g_hash_table_add(lock_queue->requests, lock);
    Waiter *waiter = lock->waiters;
    FOR_EACH_NODE (node, scope) {
        *waiter = (Waiter){{.data = waiter},
                           lock,
                           queue_for(lock_queue, g_tree_node_key(node)),
                           scope_mode(node),
                           FALSE};
        g_queue_push_tail_link(&waiter->queue->waiting, &waiter->link);
        admit(lock_queue, waiter->queue);
        waiter++;
    }
    if (count == 0)
        lock_queue->granted(lock_queue->context, owner);
    return lock;
}

void lock_pass_to(LockRequest *lock, void *owner)
{
    lock->owner = owner;
}

void lock_release(LockQueue *lock_queue, LockRequest *lock)
{
    for (Waiter *waiter = lock->waiters; waiter < lock->waiters + lock->count; waiter++) {
        NameQueue *queue = waiter->queue;
        if (waiter->holds)
            queue->holders--;
        else
            g_queue_unlink(&queue->waiting, &waiter->link);
        admit(lock_queue, queue);
        if (queue->holders == 0)
            g_hash_table_remove(lock_queue->names, queue->name);
    }
    g_hash_table_remove(lock_queue->requests, lock);
}

static const NameQueue *only_exclusive_name(const LockRequest *lock)
{
    const NameQueue *found = NULL;
    for (const Waiter *waiter = lock->waiters; waiter < lock->waiters + lock->count; waiter++) {
        if (waiter->mode != SCOPE_EXCLUSIVE)
            continue;
        if (found != NULL)
            return NULL;
        found = waiter->queue;
    }
    return found;
}

GPtrArray *lock_followers(const LockRequest *lock, guint limit)
{
    GPtrArray *owners = g_ptr_array_new();
    const NameQueue *queue = only_exclusive_name(lock);
    for (const GList *link = queue != NULL ? queue->waiting.head : NULL;
         link != NULL && owners->len < limit; link = link->next) {
        const LockRequest *next = ((const Waiter *)link->data)->lock;
        if (next->missing != 1 || only_exclusive_name(next) != queue)
            break;
        g_ptr_array_add(owners, next->owner);
    }
    return owners;
}

gboolean lock_is_awaited(const LockRequest *lock)
{
    for (const Waiter *waiter = lock->waiters; waiter < lock->waiters + lock->count; waiter++) {
        if (waiter->holds && waiter->queue->waiting.length > 0)
            return TRUE;
    }
    return FALSE;
}
