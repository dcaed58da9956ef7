#include "engine/applied.h"

enum { MAX_BYTES = 4 << 20, OVERHEAD_BYTES = 512, NAME_GROUPS = 1 << 16 };

struct Applied {
    GQueue oldest_first;
    gsize bytes;
    /* For each group of names, when the last change to them that is forgotten was applied. */
    guint64 forgotten_ms[NAME_GROUPS];
};

struct Applied *applied_new(void)
{
    return g_new0(struct Applied, 1);
}

void applied_free(struct Applied *applied)
{
    g_queue_clear_full(&applied->oldest_first, (GDestroyNotify)applied_change_unref);
    g_free(applied);
}

static gsize weight_of(const AppliedChange *change)
{
    return OVERHEAD_BYTES + g_bytes_get_size(change->packed);
}

static guint group_of(GTreeNode *name)
{
    return g_str_hash(g_tree_node_key(name)) % NAME_GROUPS;
}

static void forget_oldest(struct Applied *applied)
{
    AppliedChange *oldest = g_queue_pop_head(&applied->oldest_first);
    applied->bytes -= weight_of(oldest);
    FOR_EACH_NODE (name, oldest->scope) {
        if (scope_mode(name) == SCOPE_ALONE)
            applied->forgotten_ms[group_of(name)] = oldest->ended_ms;
    }
    applied_change_unref(oldest);
}

void applied_add(Engine *engine, Scope *scope, Ruleset *rules, GBytes *change, guint64 began_ms)
{
    struct Applied *applied = engine->applied;
    AppliedChange *added = g_atomic_rc_box_new(AppliedChange);
    *added = (AppliedChange){g_tree_ref(scope), ruleset_ref(rules), g_bytes_ref(change), began_ms,
                             engine_now(engine)};
    g_queue_push_tail(&applied->oldest_first, added);
    applied->bytes += weight_of(added);
    while (applied->bytes > MAX_BYTES)
        forget_oldest(applied);
}

void applied_lend(const Engine *engine, Scope *scope, ReadTimes read, UnseenChanges *unseen)
{
    g_clear_pointer(&unseen->changes, g_ptr_array_unref);
    if (read.oldest_ms == 0)
        return;
    unseen->changes = g_ptr_array_new_with_free_func((GDestroyNotify)applied_change_unref);
    for (GList *link = engine->applied->oldest_first.tail; link != NULL; link = link->prev) {
        AppliedChange *change = link->data;
        if (change->ended_ms < read.oldest_ms)
            break;
        if (scope_conflicts(change->scope, scope))
            g_ptr_array_add(unseen->changes, g_atomic_rc_box_acquire(change));
    }
    FOR_EACH_NODE (name, scope) {
        unseen->has_forgotten |= scope_mode(name) == SCOPE_ALONE && read.newest_ms != 0 &&
                                 engine->applied->forgotten_ms[group_of(name)] >= read.newest_ms;
    }
}
