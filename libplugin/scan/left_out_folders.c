/* Walks the catalog for the folders of left-out tables, and keeps the result for a while. */
#include "scan/left_out_folders.h"

#include <string.h>

#include "catalog/coverage.h"
#include "files/folder.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "scan/walker.h"

/* A reading serves for about ten times as long as it takes, which bounds the metastore's load. */
enum { KEPT_MS_PER_TABLE = 10 };

struct LeftOutFolders {
    GMutex mutex;
    GTree *tables; /* A neutral path with a '/' after it, to the Key of its table. Immutable. */
    guint64 rules_version, until_ms;
};

typedef struct {
    CatalogView view;
    GTree *tables;
    guint64 count;
} Reader;

LeftOutFolders *left_out_folders_new(void)
{
    LeftOutFolders *folders = g_new0(LeftOutFolders, 1);
    g_mutex_init(&folders->mutex);
    return folders;
}

void left_out_folders_free(LeftOutFolders *folders)
{
    g_mutex_clear(&folders->mutex);
    g_clear_pointer(&folders->tables, g_tree_unref);
    g_free(folders);
}

static gboolean visit_table(void *context, const Key *key, GError **error)
{
    Reader *reader = context;
    const CatalogView *view = &reader->view;
    g_autoptr(Value) table = NULL;
    GError *problem = NULL;
    reader->count++;
    metastore_forget(view->metastore);
    if (!read_object(view->metastore, *key, &table, &problem))
        return tolerate_unreadable(view->metastore, problem, error);
    if (table == NULL ||
        (ruleset_matches_name(view->rules, view->zone, key->database, key->table) &&
         coverage_table_obstacle(view->rules, view->zone, table) == NULL))
        return TRUE;
    g_autofree char *path = folder_private_path_of(view->rules, view->zone,
                                                   object_data_location(SKEP_OBJECT_TABLE, table));
    if (path != NULL)
        g_tree_insert(reader->tables, g_strconcat(path, "/", NULL), key_new(*key));
    return TRUE;
}

static GTree *recall(LeftOutFolders *folders, CatalogView view)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&folders->mutex);
    return view.unix_ms != 0 && view.unix_ms < folders->until_ms &&
                   folders->rules_version == view.rules->version
               ? g_tree_ref(folders->tables)
               : NULL;
}

static GTree *read_anew(LeftOutFolders *folders, CatalogView view, GError **error)
{
    g_autoptr(GTree) tables =
        g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)key_unref);
    Reader reader = {view, tables, 0};
    const Walker walker = {{view.metastore}, .context = &reader, .on_table = visit_table};
    if (!walk_catalog(&walker, error))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&folders->mutex);
    g_clear_pointer(&folders->tables, g_tree_unref);
    folders->tables = g_tree_ref(tables);
    folders->rules_version = view.rules->version;
    folders->until_ms = view.unix_ms + reader.count * KEPT_MS_PER_TABLE;
    return g_steal_pointer(&tables);
}

gboolean left_out_folders_find(LeftOutFolders *folders, CatalogView view, const char *path,
                               Key **table, GError **error)
{
    g_autoptr(GTree) tables = recall(folders, view) ?: read_anew(folders, view, error);
    if (tables == NULL)
        return FALSE;
    g_autofree char *folder = g_strconcat(path, "/", NULL);
    GTreeNode *first = g_tree_lower_bound(tables, folder);
    const Key *found = first != NULL && g_str_has_prefix(g_tree_node_key(first), folder)
                           ? g_tree_node_value(first)
                           : NULL;
    while (found == NULL) {
        folder[strlen(folder) - 1] = '\0';
        char *segment = strrchr(folder, '/') + 1;
        if (strchr(segment, '=') == NULL)
            break;
        *segment = '\0';
        found = g_tree_lookup(tables, folder);
    }
    *table = key_ref(found);
    return TRUE;
}
