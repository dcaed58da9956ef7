/* Keeps two sets of keys that were created or dropped, for the replay barrier's open and closed
 * generation.
 */
#include "work/replay_guard.h"

struct ReplayGuard {
    GMutex lock;
    GTree *open, *closed; /* Sets of keys. */
};

ReplayGuard *replay_guard_new(void)
{
    ReplayGuard *guard = g_new(ReplayGuard, 1);
    *guard = (ReplayGuard){.open = key_tree_new(NULL), .closed = key_tree_new(NULL)};
    g_mutex_init(&guard->lock);
    return guard;
}

void replay_guard_free(ReplayGuard *guard)
{
    g_mutex_clear(&guard->lock);
    g_tree_unref(guard->open);
    g_tree_unref(guard->closed);
    g_free(guard);
}

static gboolean comes_or_goes(const Step *step)
{
    skep_object_kind kind = step_key(step)->kind;
    return (kind == SKEP_OBJECT_DATABASE || kind == SKEP_OBJECT_TABLE ||
            kind == SKEP_OBJECT_PARTITION) &&
           !key_equal(step->before.key, step->after.key);
}

static gboolean has(const ReplayGuard *guard, const Key *key)
{
    return key != NULL && (g_tree_lookup_node(guard->open, key) != NULL ||
                           g_tree_lookup_node(guard->closed, key) != NULL);
}

gboolean replay_guard_admits(ReplayGuard *guard, const Change *change)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
    FOR_EACH (const Step, step, change) {
        if (comes_or_goes(step) && (has(guard, step->before.key) || has(guard, step->after.key)))
            return FALSE;
    }
    return TRUE;
}

void replay_guard_add(ReplayGuard *guard, const Change *change)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
    FOR_EACH (const Step, step, change) {
        if (!comes_or_goes(step))
            continue;
        if (step->before.key != NULL)
            g_tree_insert(guard->open, key_ref(step->before.key), NULL);
        if (step->after.key != NULL)
            g_tree_insert(guard->open, key_ref(step->after.key), NULL);
    }
}

void replay_guard_close(ReplayGuard *guard)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
    GTree *empty = guard->closed;
    guard->closed = guard->open;
    guard->open = empty;
}

void replay_guard_forget_closed(ReplayGuard *guard)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
    g_tree_remove_all(guard->closed);
}
