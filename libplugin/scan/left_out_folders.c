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

/* Immutable once it is made, and counted. */
typedef struct {
    GTree *tables; /* The Key of each table, to its folder if it is left out, else to NULL. */
    GTree *owners; /* Each such folder, a neutral path with a '/' after it, to that Key. */
    guint64 rules_version, listed_ms, until_ms;
} Reading;

struct LeftOutFolders {
    GMutex mutex;
    Reading *last;
};

typedef struct {
    CatalogView view;
    const Reading *earlier; /* Its tables are not read again. May be NULL. */
    Reading *reading;
} Reader;

static void reading_clear(Reading *reading)
{
    g_tree_unref(reading->owners);
    g_tree_unref(reading->tables);
}

static void reading_unref(Reading *reading)
{
    if (reading != NULL)
        g_atomic_rc_box_release_full(reading, (GDestroyNotify)reading_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_unref)

LeftOutFolders *left_out_folders_new(void)
{
    LeftOutFolders *folders = g_new0(LeftOutFolders, 1);
    g_mutex_init(&folders->mutex);
    return folders;
}

void left_out_folders_free(LeftOutFolders *folders)
{
    g_mutex_clear(&folders->mutex);
    reading_unref(folders->last);
    g_free(folders);
}

/* Sets `*folder` if the table is left out. */
static gboolean read_folder(const CatalogView *view, const Key *key, char **folder, GError **error)
{
    g_autoptr(Value) table = NULL;
    GError *problem = NULL;
    metastore_forget(view->metastore);
    if (!read_object(view->metastore, *key, &table, &problem))
        return tolerate_unreadable(view->metastore, problem, error);
    if (table == NULL ||
        (ruleset_matches_name(view->rules, view->zone, key->database, key->table) &&
         coverage_table_obstacle(view->rules, view->zone, table) == NULL))
        return TRUE;
    g_autofree char *path = folder_private_path_of(view->rules, view->zone,
                                                   object_data_location(SKEP_OBJECT_TABLE, table));
    *folder = path != NULL ? g_strconcat(path, "/", NULL) : NULL;
    return TRUE;
}

static gboolean visit_table(void *context, const Key *key, GError **error)
{
    const Reader *reader = context;
    GTreeNode *known =
        reader->earlier != NULL ? g_tree_lookup_node(reader->earlier->tables, key) : NULL;
    char *folder = known != NULL ? g_strdup(g_tree_node_value(known)) : NULL;
    if (known == NULL && !read_folder(&reader->view, key, &folder, error))
        return FALSE;
    Key *own = key_new(*key);
    g_tree_insert(reader->reading->tables, own, folder);
    if (folder != NULL)
        g_tree_insert(reader->reading->owners, folder, own);
    return TRUE;
}

static Reading *recall(LeftOutFolders *folders, CatalogView view)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&folders->mutex);
    Reading *last = folders->last;
    return last != NULL && view.unix_ms != 0 && view.unix_ms < last->until_ms &&
                   last->rules_version == view.rules->version
               ? g_atomic_rc_box_acquire(last)
               : NULL;
}

static Reading *read_catalog(LeftOutFolders *folders, CatalogView view, const Reading *earlier,
                             GError **error)
{
    g_autoptr(Reading) reading = g_atomic_rc_box_new(Reading);
    *reading = (Reading){key_tree_new(g_free), g_tree_new_full(compare_strings, NULL, NULL, NULL),
                         .rules_version = view.rules->version, .listed_ms = view.unix_ms};
    const Walker walker = {
        {view.metastore}, .context = &(Reader){view, earlier, reading}, .on_table = visit_table};
    if (!walk_catalog(&walker, error))
        return NULL;
    reading->until_ms = earlier != NULL ? earlier->until_ms
                                        : view.unix_ms + (guint64)g_tree_nnodes(reading->tables) *
                                                             KEPT_MS_PER_TABLE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&folders->mutex);
    reading_unref(folders->last);
    folders->last = g_atomic_rc_box_acquire(reading);
    return g_steal_pointer(&reading);
}

static const Key *find_owner(GTree *owners, const char *path, guint options)
{
    g_autofree char *folder = g_strconcat(path, "/", NULL);
    GTreeNode *first = g_tree_lower_bound(owners, folder);
    const Key *found = first != NULL && g_str_has_prefix(g_tree_node_key(first), folder)
                           ? g_tree_node_value(first)
                           : NULL;
    while (found == NULL && (options & LEFT_OUT_AS_PARTITION) != 0) {
        folder[strlen(folder) - 1] = '\0';
        char *segment = strrchr(folder, '/') + 1;
        if (strchr(segment, '=') == NULL)
            break;
        *segment = '\0';
        found = g_tree_lookup(owners, folder);
    }
    return found;
}

gboolean left_out_folders_find(LeftOutFolders *folders, CatalogView view, const char *path,
                               guint options, Key **table, GError **error)
{
    g_autoptr(Reading) earlier = recall(folders, view);
    /* Whoever has moved the owner since does not want to wait for the next reading. */
    if (earlier != NULL && view.unix_ms > earlier->listed_ms &&
        find_owner(earlier->owners, path, options) != NULL)
        g_clear_pointer(&earlier, reading_unref);
    gboolean serves = earlier != NULL &&
                      ((options & LEFT_OUT_EVEN_IF_NEW) == 0 || view.unix_ms <= earlier->listed_ms);
    g_autoptr(Reading) reading =
        serves ? g_steal_pointer(&earlier) : read_catalog(folders, view, earlier, error);
    *table = reading != NULL ? key_ref(find_owner(reading->owners, path, options)) : NULL;
    return reading != NULL;
}
