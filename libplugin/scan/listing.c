#include "scan/listing.h"

#include <string.h>

#include "hive/ids.h"
#include "metastore/reader.h"

/* Takes `arguments`. */
static Names *list(Metastore *metastore, const char *method, Value *arguments, GError **error)
{
    g_autoptr(Value) result = NULL;
    if (!metastore_read(metastore, method, arguments, 0, &result, error))
        return NULL;
    Names *names = value_dup_strings(result);
    g_ptr_array_sort(names, compare_listed_strings);
    return names;
}

/* Takes `arguments`. */
static Names *list_within(Metastore *metastore, Key holder, const char *method, Value *arguments,
                          GError **error)
{
    g_autoptr(Value) owned = arguments;
    g_autoptr(Value) object = NULL;
    if (!read_object(metastore, holder, &object, error))
        return NULL;
    if (object == NULL || (holder.kind == SKEP_OBJECT_TABLE &&
                           value_count(value_field(object, TABLE_PARTITION_KEYS)) == 0))
        return g_ptr_array_new_with_free_func(g_free);
    return list(metastore, method, g_steal_pointer(&owned), error);
}

Names *list_databases(Metastore *metastore, GError **error)
{
    return list(metastore, "get_all_databases", fields(""), error);
}

Names *list_functions(Metastore *metastore, const char *database, GError **error)
{
    return list_within(metastore, (Key){SKEP_OBJECT_DATABASE, .database = database},
                       "get_functions", fields("ss", database, "*"), error);
}

Names *list_tables(Metastore *metastore, const char *database, GError **error)
{
    return list_within(metastore, (Key){SKEP_OBJECT_DATABASE, .database = database},
                       "get_all_tables", fields("s", database), error);
}

Names *list_partitions(Metastore *metastore, const Key *table, GError **error)
{
    return list_within(metastore, *table, "get_partition_names",
                       fields("ssh", table->database, table->table, -1), error);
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
