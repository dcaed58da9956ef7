/* Comparisons for sorting, and trees that are keyed by numbers. */
#include "common/containers.h"

int compare_listed_strings(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int compare_strings(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static int compare_numbers(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    guint64 left = *(const guint64 *)a;
    guint64 right = *(const guint64 *)b;
    return (left > right) - (left < right);
}

GTree *number_tree_new(GDestroyNotify free_value)
{
    return g_tree_new_full(compare_numbers, NULL, g_free, free_value);
}

guint64 *number_new(guint64 number)
{
    return g_memdup2(&number, sizeof number);
}

guint64 number_key(GTreeNode *node)
{
    return *(const guint64 *)g_tree_node_key(node);
}

GPtrArray *tree_values(GTree *tree)
{
    GPtrArray *values = g_ptr_array_sized_new((guint)g_tree_nnodes(tree));
    FOR_EACH_NODE (node, tree)
        g_ptr_array_add(values, g_tree_node_value(node));
    return values;
}
