#include "engine/holds.h"

static void hold_free(Hold *hold)
{
    g_tree_unref(hold->scope);
    g_free(hold);
}

Holds *holds_new(void)
{
    return key_tree_new((GDestroyNotify)hold_free);
}

const Hold *holds_add(Holds *holds, const Key *table, guint64 position)
{
    Hold *hold = g_tree_lookup(holds, table);
    if (hold == NULL) {
        hold = g_new(Hold, 1);
        *hold = (Hold){scope_new(), position};
        scope_add_object(hold->scope, table);
        g_tree_insert(holds, key_new(*table), hold);
    }
    return hold;
}

void holds_remove(Holds *holds, const Key *table)
{
    g_tree_remove(holds, table);
}

gboolean holds_conflict(Holds *holds, Scope *scope)
{
    FOR_EACH_NODE (node, holds) {
        if (scope_conflicts(((const Hold *)g_tree_node_value(node))->scope, scope))
            return TRUE;
    }
    return FALSE;
}
