/* Keeps, for each name, the last claim that may move or delete its folders. */
#include "engine/folder_claims.h"

FolderClaims *folder_claims_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, g_free);
}

void folder_claims_add(FolderClaims *folder_claims, const Claim *claim)
{
    FOR_EACH_NODE (name, claim->scope) {
        if (scope_mode(name) == SCOPE_EXCLUSIVE)
            g_tree_insert(folder_claims, g_strdup(g_tree_node_key(name)),
                          number_new(claim->position));
    }
}

gboolean folder_claims_follow(FolderClaims *folder_claims, guint64 claim, Scope *scope)
{
    FOR_EACH_NODE (name, scope) {
        const guint64 *last = g_tree_lookup(folder_claims, g_tree_node_key(name));
        if (last != NULL && *last > claim)
            return TRUE;
    }
    return FALSE;
}

void folder_claims_forget_through(FolderClaims *folder_claims, guint64 claim)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();
    FOR_EACH_NODE (node, folder_claims) {
        if (*(const guint64 *)g_tree_node_value(node) <= claim)
            g_ptr_array_add(old, g_tree_node_key(node));
    }
    FOR_EACH (const char, name, old)
        g_tree_remove(folder_claims, name);
}
