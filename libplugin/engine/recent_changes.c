/* Keeps the latest applied changes, and when older ones to each group of names were forgotten. */
#include "engine/recent_changes.h"

enum { MAX_BYTES = 4 << 20, OVERHEAD_BYTES = 512, NAME_GROUPS = 1 << 16 };

struct RecentChanges {
    GQueue oldest_first;
    gsize bytes;
    /* For each group of names, when the last change to them that is forgotten was applied. */
    guint64 forgotten_ms[NAME_GROUPS];
};

struct RecentChanges *recent_changes_new(void)
{
    return g_new0(struct RecentChanges, 1);
}

void recent_changes_free(struct RecentChanges *recent)
{
    g_queue_clear_full(&recent->oldest_first, (GDestroyNotify)applied_change_unref);
    g_free(recent);
}

static gsize weight_of(const AppliedChange *change)
{
    return OVERHEAD_BYTES + g_bytes_get_size(change->packed);
}

static guint group_of(GTreeNode *name)
{
    return g_str_hash(g_tree_node_key(name)) % NAME_GROUPS;
}

static void forget_oldest(struct RecentChanges *recent)
{
    AppliedChange *oldest = g_queue_pop_head(&recent->oldest_first);
    recent->bytes -= weight_of(oldest);
    FOR_EACH_NODE (name, oldest->scope) {
        if (scope_mode(name) == SCOPE_EXCLUSIVE)
            recent->forgotten_ms[group_of(name)] = oldest->ended_ms;
    }
    applied_change_unref(oldest);
}

void recent_changes_add(Engine *engine, Scope *scope, Ruleset *rules, GBytes *change,
                        guint64 began_ms)
{
    struct RecentChanges *recent = engine->recent_changes;
    AppliedChange *added = g_atomic_rc_box_new(AppliedChange);
    *added = (AppliedChange){g_tree_ref(scope), ruleset_ref(rules), g_bytes_ref(change), began_ms,
                             engine_now(engine)};
    g_queue_push_tail(&recent->oldest_first, added);
    recent->bytes += weight_of(added);
    while (recent->bytes > MAX_BYTES)
        forget_oldest(recent);
}

void recent_changes_find_unseen(const Engine *engine, Scope *scope, ReadTimes read,
                                UnseenChanges *unseen)
{
    g_clear_pointer(&unseen->changes, g_ptr_array_unref);
    if (read.oldest_ms == 0)
        return;
    unseen->changes = g_ptr_array_new_with_free_func((GDestroyNotify)applied_change_unref);
    for (GList *link = engine->recent_changes->oldest_first.tail; link != NULL; link = link->prev) {
        AppliedChange *change = link->data;
        if (change->ended_ms < read.oldest_ms)
            break;
        if (scope_conflicts(change->scope, scope))
            g_ptr_array_add(unseen->changes, g_atomic_rc_box_acquire(change));
    }
    FOR_EACH_NODE (name, scope) {
        unseen->has_forgotten |=
            scope_mode(name) == SCOPE_EXCLUSIVE && read.newest_ms != 0 &&
            engine->recent_changes->forgotten_ms[group_of(name)] >= read.newest_ms;
    }
}
