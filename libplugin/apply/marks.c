/* Adds, finds and clears the marks of diverged objects. */
#include "apply/marks.h"

GTree *marks_new(void)
{
    return key_tree_new(g_free);
}

gboolean mark_lets_changes_in(const char *reason)
{
    return reason != NULL && g_str_has_prefix(reason, MARK_PARTITIONS_PENDING);
}

static gboolean keeps_changes_out(GTree *marks, const Key *key)
{
    const char *reason = g_tree_lookup(marks, key);
    return reason != NULL && !mark_lets_changes_in(reason);
}

void marks_add(GTree *marks, const Key *key, const char *reason)
{
    if (key != NULL && !keeps_changes_out(marks, key))
        g_tree_insert(marks, key_new(*key), g_strdup(reason));
}

void marks_add_all(GTree *marks, GTree *more)
{
    if (more == NULL)
        return;
    FOR_EACH_NODE (node, more)
        marks_add(marks, g_tree_node_key(node), g_tree_node_value(node));
}

void marks_add_step(GTree *marks, const Step *step, const char *reason)
{
    marks_add(marks, step->before.key, reason);
    marks_add(marks, step->after.key, reason);
}

gboolean marks_have_holder(GTree *marks, const Key *key)
{
    if (key == NULL || key->table == NULL || key->kind == SKEP_OBJECT_TABLE)
        return FALSE;
    Key table = key_of_table(key);
    Key partition = key_of_partition(key);
    return keeps_changes_out(marks, &table) ||
           (key->kind != SKEP_OBJECT_PARTITION && g_tree_lookup(marks, &partition) != NULL);
}

gboolean marks_have_any_within(GTree *marks, const Key *key)
{
    GTreeNode *first = g_tree_lower_bound(marks, key);
    return first != NULL && key_contains(key, g_tree_node_key(first));
}

gboolean marks_deny_folder(GTree *marks, const Key *key)
{
    const char *reason = key != NULL ? g_tree_lookup(marks, key) : NULL;
    return reason != NULL && g_str_has_prefix(reason, MARK_FOLDER_TAKEN);
}

char *marks_clear_within(GTree *marks, const Key *key)
{
    char *reason = NULL;
    GTreeNode *node = NULL;
    while ((node = g_tree_lower_bound(marks, key)) != NULL &&
           key_contains(key, g_tree_node_key(node))) {
        if (reason == NULL)
            reason = g_strdup(g_tree_node_value(node));
        g_tree_remove(marks, g_tree_node_key(node));
    }
    return reason;
}
