#include "state/lock_queue.h"

typedef struct {
    char *name;
    guint holders;
    ScopeMode held_as;
    GQueue waiting; /* Places. */
} Line;

/* One turn's place in one line. */
typedef struct {
    GList link;
    LockRequest *lock;
    Line *line;
    ScopeMode mode;
    gboolean holds;
} Place;

struct LockRequest {
    void *owner;
    guint missing; /* Places that it does not hold yet. */
    guint count;
    Place places[];
};

struct LockQueue {
    GHashTable *lines;
    GHashTable *lock_queue;
    void (*granted)(void *context, void *owner);
    void *context;
};

static void line_free(Line *line)
{
    g_free(line->name);
    g_free(line);
}

LockQueue *lock_queue_new(void (*granted)(void *context, void *owner), void *context)
{
    LockQueue *lock_queue = g_new(LockQueue, 1);
    *lock_queue =
        (LockQueue){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)line_free),
                    g_hash_table_new_full(NULL, NULL, g_free, NULL), granted, context};
    return lock_queue;
}

void lock_queue_free(LockQueue *lock_queue)
{
    g_hash_table_unref(lock_queue->lines);
    g_hash_table_unref(lock_queue->lock_queue);
    g_free(lock_queue);
}

static Line *line_for(LockQueue *lock_queue, const char *name)
{
    Line *line = g_hash_table_lookup(lock_queue->lines, name);
    if (line == NULL) {
        line = g_new0(Line, 1);
        line->name = g_strdup(name);
        g_hash_table_insert(lock_queue->lines, line->name, line);
    }
    return line;
}

static void admit(const LockQueue *lock_queue, Line *line)
{
    Place *next = NULL;
    while ((next = g_queue_peek_head(&line->waiting)) != NULL &&
           (line->holders == 0 || (line->held_as == SCOPE_SHARED && next->mode == SCOPE_SHARED))) {
        g_queue_unlink(&line->waiting, &next->link);
        next->holds = TRUE;
        line->holders++;
        line->held_as = next->mode;
        if (--next->lock->missing == 0)
            lock_queue->granted(lock_queue->context, next->lock->owner);
    }
}

LockRequest *lock_request(LockQueue *lock_queue, Scope *scope, void *owner)
{
    guint count = (guint)g_tree_nnodes(scope);
    LockRequest *lock = g_malloc0(sizeof(LockRequest) + count * sizeof(Place));
    *lock = (LockRequest){.owner = owner, .missing = count, .count = count};
    g_hash_table_add(lock_queue->lock_queue, lock);
    Place *place = lock->places;
    FOR_EACH_NODE (node, scope) {
        *place = (Place){{.data = place},
                         lock,
                         line_for(lock_queue, g_tree_node_key(node)),
                         scope_mode(node),
                         FALSE};
        g_queue_push_tail_link(&place->line->waiting, &place->link);
        admit(lock_queue, place->line);
        place++;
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
    for (Place *place = lock->places; place < lock->places + lock->count; place++) {
        Line *line = place->line;
        if (place->holds)
            line->holders--;
        else
            g_queue_unlink(&line->waiting, &place->link);
        admit(lock_queue, line);
        if (line->holders == 0)
            g_hash_table_remove(lock_queue->lines, line->name);
    }
    g_hash_table_remove(lock_queue->lock_queue, lock);
}

static const Line *only_line_alone(const LockRequest *lock)
{
    const Line *found = NULL;
    for (const Place *place = lock->places; place < lock->places + lock->count; place++) {
        if (place->mode != SCOPE_ALONE)
            continue;
        if (found != NULL)
            return NULL;
        found = place->line;
    }
    return found;
}

GPtrArray *lock_followers(const LockRequest *lock, guint limit)
{
    GPtrArray *owners = g_ptr_array_new();
    const Line *line = only_line_alone(lock);
    for (const GList *link = line != NULL ? line->waiting.head : NULL;
         link != NULL && owners->len < limit; link = link->next) {
        const LockRequest *next = ((const Place *)link->data)->lock;
        if (next->missing != 1 || only_line_alone(next) != line)
            break;
        g_ptr_array_add(owners, next->owner);
    }
    return owners;
}

gboolean lock_is_awaited(const LockRequest *lock)
{
    for (const Place *place = lock->places; place < lock->places + lock->count; place++) {
        if (place->holds && place->line->waiting.length > 0)
            return TRUE;
    }
    return FALSE;
}
