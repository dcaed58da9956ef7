/*
 * Moves the files of earlier releases into the zone's state. The file import-id names the attempt,
 * a record of that name is saved with all the others, and the file is the last to be removed.
 */
#include "host/policies/migration.h"

#include "common/bytes.h"
#include "common/log.h"
#include "common/operation.h"
#include "host/policies/series_store.h"

#define IMPORT_ID "import-id"
#define SUPERSEDED "superseded/"

typedef struct {
    State *state;
    const Folder *root;
    skep_bytes id;
    Records *records;
    GPtrArray *moved; /* Names under `root`, to remove once the records are saved. */
} Migration;

typedef gboolean (*ImportFn)(Migration *migration, const char *name, GError **error);

static gboolean import_each(Migration *migration, const char *folder, ImportFn import,
                            GError **error)
{
    g_auto(GStrv) files = folder_list(migration->root, folder, error);
    for (char **file = files; file != NULL && *file != NULL; file++) {
        g_autofree char *name = g_build_filename(folder, *file, NULL);
        if (!import(migration, name, error))
            return FALSE;
    }
    return files != NULL;
}

static gboolean has(const Folder *root, const char *name, GFileTest test)
{
    g_autofree char *path = g_build_filename(root->path, name, NULL);
    return g_file_test(path, test);
}

/* The file may be the only copy of that policy, and may hold a password, which no log may. */
static gboolean set_aside(const Folder *root, const char *name, GBytes *bytes, GError **error)
{
    g_autofree char *copy = g_strconcat(SUPERSEDED, name, NULL);
    log_warning("The zone already has a policy of the same name, and keeps it. This host's is "
                "now in %s/%s",
                root->path, copy);
    return folder_write(root, copy, bytes_view(bytes), error);
}

/* Such a run would be resumed with fields that the zone's policy does not have. */
static gboolean is_superseded_run(const Folder *root, const json_t *run)
{
    g_autofree char *policy =
        g_strconcat(SUPERSEDED DEFINITIONS "/", member_text_or_empty(run, "policy"), ".json", NULL);
    return operation_is_running(run) && has(root, policy, G_FILE_TEST_EXISTS);
}

/* A policy that cannot be read stops the host. Such a run is only left out of the history. */
static gboolean import_json(Migration *migration, const char *name, GError **error)
{
    if (has(migration->root, name, G_FILE_TEST_IS_DIR))
        return import_each(migration, name, import_json, error);
    if (!g_str_has_suffix(name, ".json"))
        return TRUE;
    g_autofree char *record = g_strndup(name, strlen(name) - strlen(".json"));
    g_autofree char *path = g_build_filename(migration->root->path, name, NULL);
    g_autoptr(GBytes) bytes = folder_read(migration->root, name, error);
    g_autoptr(Records) present =
        bytes != NULL ? records_read(migration->state, record, error) : NULL;
    if (present == NULL)
        return FALSE;
    gboolean is_policy = g_str_has_prefix(name, DEFINITIONS);
    if (g_tree_nnodes(present) > 0)
        return !is_policy || set_aside(migration->root, name, bytes, error);
    json_auto_t *object = record_parse(bytes, path, is_policy ? error : NULL);
    g_auto(GStrv) parts = g_strsplit(record, "/", 2);
    if (object == NULL && !is_policy)
        log_warning("A run is left out of the history: %s cannot be read", path);
    else if (object != NULL && !is_superseded_run(migration->root, object))
        records_add_json(migration->records, parts[0], parts[1], object);
    return object != NULL || !is_policy;
}

/* `name` is state/SERIES/SIDE, or lies below that. */
static gboolean import_side(Migration *migration, const char *name, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", 4);
    if ((!g_str_has_prefix(parts[2], "dump-") && !g_str_has_prefix(parts[2], "load-")) ||
        (parts[3] != NULL && !series_store_shares(parts[3], (skep_bytes){0})))
        return TRUE;
    if (has(migration->root, name, G_FILE_TEST_IS_DIR))
        return import_each(migration, name, import_side, error);
    g_autoptr(GBytes) file = folder_read(migration->root, name, error);
    if (file == NULL)
        return FALSE;
    skep_bytes bytes = bytes_view(file);
    if (parts[3] != NULL && series_store_shares(parts[3], bytes)) {
        records_add(migration->records, name, bytes);
        g_ptr_array_add(migration->moved, g_strdup(name));
    }
    return TRUE;
}

/* Marks the cache that stays behind as current, unless another host has made the series its own. */
static gboolean import_series(Migration *migration, const char *name, GError **error)
{
    if (!has(migration->root, name, G_FILE_TEST_IS_DIR))
        return TRUE;
    g_autofree char *cache_id = g_build_filename(name, CACHE_ID, NULL);
    g_autoptr(Records) present = records_read(migration->state, cache_id, error);
    if (present == NULL)
        return FALSE;
    g_autoptr(GBytes) own = g_bytes_new(migration->id.data, migration->id.size);
    GBytes *theirs = g_tree_lookup(present, cache_id);
    if (theirs != NULL && !g_bytes_equal(theirs, own))
        return TRUE;
    records_add(migration->records, cache_id, migration->id);
    return folder_write(migration->root, cache_id, migration->id, error) &&
           import_each(migration, name, import_side, error);
}

static GBytes *read_or_make_id(const Folder *root, GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    if (!has(root, IMPORT_ID, G_FILE_TEST_EXISTS) &&
        !folder_write(root, IMPORT_ID, bytes_of_text(id), error))
        return NULL;
    return folder_read(root, IMPORT_ID, error);
}

static gboolean save_once(Migration *migration, GError **error)
{
    g_autofree char *mark = g_strconcat("imports/", migration->id.data, NULL);
    g_autoptr(Records) earlier = records_read(migration->state, mark, error);
    if (earlier == NULL || g_tree_nnodes(earlier) > 0)
        return earlier != NULL;
    records_add(migration->records, mark, migration->id);
    return import_each(migration, DEFINITIONS, import_json, error) &&
           import_each(migration, RUNS, import_json, error) &&
           import_each(migration, REMOVALS, import_json, error) &&
           records_write(migration->state, migration->records, error);
}

gboolean migrate_policy_files(State *state, const Folder *root, GError **error)
{
    if (!has(root, DEFINITIONS, G_FILE_TEST_EXISTS) && !has(root, RUNS, G_FILE_TEST_EXISTS) &&
        !has(root, IMPORT_ID, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(GBytes) id = read_or_make_id(root, error);
    if (id == NULL)
        return FALSE;
    g_autoptr(Records) records = record_tree_new();
    g_autoptr(GPtrArray) moved = g_ptr_array_new_with_free_func(g_free);
    Migration migration = {state, root, bytes_view(id), records, moved};
    gboolean ok =
        import_each(&migration, SERIES, import_series, error) && save_once(&migration, error);
    for (guint i = 0; ok && i < moved->len; i++)
        ok = folder_remove(root, moved->pdata[i], error);
    return ok && folder_remove(root, DEFINITIONS, error) && folder_remove(root, RUNS, error) &&
           folder_remove(root, REMOVALS, error) && folder_remove(root, IMPORT_ID, error);
}
