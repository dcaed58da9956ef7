/* Lists names through the metastore's typed operations, and sorts them. */
#include "scan/listing.h"

#include <string.h>

#include "hive/ids.h"
#include "metastore/reader.h"

Names *list_names(Metastore *metastore, skep_object_kind kind, const Key *parent, GError **error)
{
    if (parent != NULL) {
        gboolean is_table = kind == SKEP_OBJECT_PARTITION;
        g_autoptr(Value) object = NULL;
        if (!read_object(metastore, is_table ? *parent : key_of_database(parent), &object, error))
            return NULL;
        if (object == NULL ||
            (is_table && value_count(value_field(object, TABLE_PARTITION_KEYS)) == 0))
            return g_ptr_array_new_with_free_func(g_free);
    }
    g_autoptr(Value) listed = metastore_list(metastore, kind, parent, error);
    if (listed == NULL)
        return NULL;
    Names *names = value_dup_strings(listed);
    g_ptr_array_sort(names, compare_listed_strings);
    return names;
}

Key key_of_listed(skep_object_kind kind, const Key *parent, const char *name)
{
    switch (kind) {
    case SKEP_OBJECT_DATABASE:
        return (Key){kind, .database = name};
    case SKEP_OBJECT_FUNCTION:
        return (Key){kind, parent->database, .name = name};
    case SKEP_OBJECT_TABLE:
        return (Key){kind, parent->database, .table = name};
    default:
        return (Key){kind, parent->database, parent->table, .partition = name};
    }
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

NameSlice slice_of(const Names *names)
{
    return (NameSlice){(char **)names->pdata, names->len};
}

NameSlice slice_take(NameSlice *rest, guint size)
{
    NameSlice batch = {rest->names, MIN(size, rest->count)};
    *rest = (NameSlice){rest->names + batch.count, rest->count - batch.count};
    return batch;
}
