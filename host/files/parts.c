/* Tests paths against a set of subfolders. */
#include "host/files/parts.h"

#include <string.h>

GHashTable *parts_from_list(const json_t *list)
{
    GHashTable *parts = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < json_array_size(list); i++)
        g_hash_table_add(parts, (char *)json_string_value(json_array_get(list, i)));
    return parts;
}

const char *parts_find_holder(GHashTable *parts, const char *file)
{
    g_autofree char *above = g_strconcat("/", file, NULL);
    gpointer holder = NULL;
    for (char *slash = NULL; (slash = strrchr(above, '/')) != NULL;) {
        *slash = '\0';
        if (g_hash_table_lookup_extended(parts, above, &holder, NULL))
            return holder;
    }
    return NULL;
}
