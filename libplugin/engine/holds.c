/* Keeps the holds, each as a scope. */
#include "engine/holds.h"

static void hold_free(Hold *hold)
{
    g_tree_unref(hold->scope);
    g_free(hold);
}

Holds *holds_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)hold_free);
}

const Hold *holds_add(Holds *holds, const char *name, GTree *tables, guint64 position)
{
    Hold *hold = g_tree_lookup(holds, name);
    if (hold == NULL) {
        hold = g_new(Hold, 1);
        *hold = (Hold){scope_new(), position};
        g_tree_insert(holds, g_strdup(name), hold);
    }
    FOR_EACH_NODE (node, tables) {
        if (!scope_holds(hold->scope, g_tree_node_key(node)))
            hold->position = position;
        scope_add_object(hold->scope, g_tree_node_key(node));
    }
    return hold;
}

void holds_end(Holds *holds, const char *name)
{
    g_tree_remove(holds, name);
}

gboolean holds_conflict(Holds *holds, Scope *scope)
{
    FOR_EACH_NODE (node, holds) {
        if (scope_conflicts(scope, ((const Hold *)g_tree_node_value(node))->scope))
            return TRUE;
    }
    return FALSE;
}
