/* What every part of the library uses: its error domain, and small aids for GLib. */
#pragma once

#include "common/json.h"
#include "skep.h"

/* Its codes are skep_status values. */
#define SKEP_ERROR g_quark_from_static_string("skep-error")

/* Sets `error`, with any credentials hidden, and returns FALSE. */
gboolean error_set(GError **error, skep_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Moves `*problem`, which must be set, into `error`, and returns FALSE. */
gboolean error_pass_on(GError **error, GError **problem);
/* SKEP_INVALID for an error of another domain. */
skep_status error_status(const GError *error);

skep_bytes bytes_of_text(const char *text);
gboolean bytes_are_text(skep_bytes bytes, const char *text);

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

/* Whether a caller's struct, which begins with its size, sets anything from byte `known` on. */
gboolean struct_sets_beyond(const void *given, gsize known);
