#include "scan/listing.h"

#include <string.h>

#include "hive/ids.h"
#include "metastore/reader.h"

static Names *list(Metastore *metastore, skep_object_kind kind, const Key *holder, GError **error)
{
    g_autoptr(Value) result = metastore_list(metastore, kind, holder, error);
    if (result == NULL)
        return NULL;
    Names *names = value_dup_strings(result);
    g_ptr_array_sort(names, compare_listed_strings);
    return names;
}

static Names *list_within(Metastore *metastore, Key holder, skep_object_kind kind, GError **error)
{
    g_autoptr(Value) object = NULL;
    if (!read_object(metastore, holder, &object, error))
        return NULL;
    if (object == NULL || (holder.kind == SKEP_OBJECT_TABLE &&
                           value_count(value_field(object, TABLE_PARTITION_KEYS)) == 0))
        return g_ptr_array_new_with_free_func(g_free);
    return list(metastore, kind, &holder, error);
}

Names *list_databases(Metastore *metastore, GError **error)
{
    return list(metastore, SKEP_OBJECT_DATABASE, NULL, error);
}

Names *list_functions(Metastore *metastore, const char *database, GError **error)
{
    return list_within(metastore, (Key){SKEP_OBJECT_DATABASE, .database = database},
                       SKEP_OBJECT_FUNCTION, error);
}

Names *list_tables(Metastore *metastore, const char *database, GError **error)
{
    return list_within(metastore, (Key){SKEP_OBJECT_DATABASE, .database = database},
                       SKEP_OBJECT_TABLE, error);
}

Names *list_partitions(Metastore *metastore, const Key *table, GError **error)
{
    return list_within(metastore, *table, SKEP_OBJECT_PARTITION, error);
}

guint names_find(const Names *names, const char *name)
{
    guint low = 0;
    for (guint high = names->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (strcmp(names->pdata[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Names *names_union(const Names *a, const Names *b)
{
    Names *all = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0, j = 0; i < a->len || j < b->len;) {
        int order = i == a->len ? 1 : j == b->len ? -1 : strcmp(a->pdata[i], b->pdata[j]);
        g_ptr_array_add(all, g_strdup(order <= 0 ? a->pdata[i] : b->pdata[j]));
        i += order <= 0;
        j += order >= 0;
    }
    return all;
}
