#include "base/base.h"

#include <string.h>

#include "common/redact.h"

gboolean error_set(GError **error, skep_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *said = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *hidden = redact_text(said);
    g_set_error_literal(error, SKEP_ERROR, (int)status, hidden);
    return FALSE;
}

gboolean error_pass_on(GError **error, GError **problem)
{
    g_propagate_error(error, g_steal_pointer(problem));
    return FALSE;
}

skep_status error_status(const GError *error)
{
    return error->domain == SKEP_ERROR ? (skep_status)error->code : SKEP_INVALID;
}

skep_bytes bytes_of_text(const char *text)
{
    return (skep_bytes){text, strlen(text)};
}

gboolean bytes_are_text(skep_bytes bytes, const char *text)
{
    return strlen(text) == bytes.size && memcmp(bytes.data, text, bytes.size) == 0;
}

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

gboolean struct_sets_beyond(const void *given, gsize known)
{
    for (gsize i = known; given != NULL && i < *(const size_t *)given; i++) {
        if (((const guint8 *)given)[i] != 0)
            return TRUE;
    }
    return FALSE;
}
