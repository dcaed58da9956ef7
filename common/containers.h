/* Small aids for GLib's arrays and trees. */
#pragma once

#include <glib.h>

/* Visits a GPtrArray, which must not change meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name. */
#define FOR_EACH(Type, item, array)                                                                \
    for (Type *item = NULL, **item##_at = (Type **)(array)->pdata;                                 \
         item##_at - (Type **)(array)->pdata < (gssize)(array)->len && (item = *item##_at, TRUE);  \
         item##_at++)

/* Visits a GTree in order. */
#define FOR_EACH_NODE(node, tree)                                                                  \
    for (GTreeNode *node = g_tree_node_first(tree); node != NULL; node = g_tree_node_next(node))
/* NOLINTEND(bugprone-macro-parentheses) */

/* For sorting an array of strings. */
int compare_listed_strings(gconstpointer a, gconstpointer b);
/* Compares the keys of a GTree of strings. */
int compare_strings(gconstpointer a, gconstpointer b, gpointer unused);

/* A GTree whose keys come from number_new. Look them up by a pointer to a guint64. */
GTree *number_tree_new(GDestroyNotify free_value);
guint64 *number_new(guint64 number);
guint64 number_key(GTreeNode *node);
/* A tree's values, borrowed, for a loop that changes the tree. */
GPtrArray *tree_values(GTree *tree);
