/* Lists, selects and visits the objects of one catalog, or of two side by side. */
#include "scan/walker.h"

#include <string.h>

#include "metastore/reader.h"

const char *const METASTORE_TITLES[2] = {"the first metastore", "the second metastore"};

static Names *names_union(const Names *a, const Names *b)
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

static Names *list_all(const Walker *walker, skep_object_kind kind, const Key *parent,
                       GError **error)
{
    g_autoptr(Names) first = list_names(walker->metastores[0], kind, parent, error);
    if (walker->metastores[1] == NULL)
        return g_steal_pointer(&first);
    g_autoptr(Names) second =
        first != NULL ? list_names(walker->metastores[1], kind, parent, error) : NULL;
    if (second != NULL)
        return names_union(first, second);
    g_prefix_error(error, "%s: ", METASTORE_TITLES[first != NULL]);
    return NULL;
}

Names *walker_list(const Walker *walker, skep_object_kind kind, const Key *parent, GError **error)
{
    g_autoptr(Names) all = list_all(walker, kind, parent, error);
    if (all == NULL || walker->selection == NULL || kind == SKEP_OBJECT_PARTITION)
        return g_steal_pointer(&all);
    Names *selected = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const char, name, all) {
        Key key = key_of_listed(kind, parent, name);
        if (kind == SKEP_OBJECT_DATABASE ? selection_reaches(walker->selection, name, NULL)
                                         : selection_includes(walker->selection, &key))
            g_ptr_array_add(selected, g_strdup(name));
    }
    return selected;
}

static gboolean visit(const Walker *walker, const Key *key, GError **error)
{
    if (key->kind == SKEP_OBJECT_FUNCTION)
        return walker->on_function(walker->context, key, error);
    if (key->kind == SKEP_OBJECT_TABLE)
        return walker->on_table(walker->context, key, error);
    return (walker->on_database == NULL || walker->on_database(walker->context, key, error)) &&
           (walker->on_function == NULL || walk_level(walker, SKEP_OBJECT_FUNCTION, key, error)) &&
           (walker->on_table == NULL || walk_level(walker, SKEP_OBJECT_TABLE, key, error));
}

gboolean walk_names(const Walker *walker, skep_object_kind kind, const Key *parent, NameSlice names,
                    GError **error)
{
    for (guint i = 0; i < names.count; i++) {
        Key key = key_of_listed(kind, parent, names.names[i]);
        if (!visit(walker, &key, error))
            return FALSE;
    }
    return TRUE;
}

gboolean walk_level(const Walker *walker, skep_object_kind kind, const Key *parent, GError **error)
{
    g_autoptr(Names) names = walker_list(walker, kind, parent, error);
    return names != NULL && walk_names(walker, kind, parent, slice_of(names), error);
}

gboolean walk_catalog(const Walker *walker, GError **error)
{
    return walk_level(walker, SKEP_OBJECT_DATABASE, NULL, error);
}

ObjectSet *read_with_partitions(Metastore *metastore, const Key *key, guint parts,
                                NameSlice partitions, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, *key, parts);
    for (guint i = 0; i < partitions.count; i++)
        selector_add_partition(selector, partitions.names[i]);
    return read_objects(metastore, read_set, error);
}

gboolean tolerate_unreadable(Metastore *metastore, GError *problem, GError **error)
{
    if (metastore_error_is_exception(problem) && metastore_is_healthy(metastore)) {
        g_error_free(problem);
        return TRUE;
    }
    g_propagate_error(error, problem);
    return FALSE;
}
