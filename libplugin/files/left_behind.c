/* Finds files that a metastore should have moved or deleted, and moves them. */
#include "files/left_behind.h"

#include <string.h>

#include "files/file_names.h"
#include "files/open_folder.h"

static gboolean move_folder(const Mirror *mirror, char *from, char *to, GError **error)
{
    g_autoptr(GPtrArray) transfers = transfers_new();
    transfers_add(transfers, from, to, NULL);
    storage_move(mirror->host->storage, transfers);
    return transfers_check(transfers, error);
}

gboolean left_behind_clear(const Mirror *mirror, const Folder *folder, gboolean must_go,
                           GError **error)
{
    g_autoptr(Listing) listing = listing_read(mirror, folder->path, error);
    if (listing == NULL)
        return FALSE;
    guint count = (guint)g_tree_nnodes(listing->files);
    if (!listing->is_there || (count == 0 && !must_go))
        return TRUE;
    if (!move_folder(mirror, mirror_locate_here(mirror, folder->path),
                     mirror_locate_trash(mirror, folder->path), error))
        return FALSE;
    if (count > 0)
        folder_warn(mirror, folder, LEFTOVER_FOLDER);
    folder_board_count(mirror->board, (FileTotals){.trashed_files = count});
    return TRUE;
}

/* The files in a listing of `top` that the indexes know, unchanged. Others may be a new table's. */
static GPtrArray *find_known(const char *top, const GPtrArray *indexes, const Listing *listing)
{
    GPtrArray *known = g_ptr_array_new();
    FOR_EACH (const FileIndex, index, indexes) {
        FOR_EACH_NODE (node, index->files) {
            IndexedFile file = *(const IndexedFile *)g_tree_node_value(node);
            g_autofree char *name = indexed_file_name_below(top, index, &file);
            file.name = name;
            const StoredFile *stored = indexed_file_find(&file, listing);
            if (stored != NULL)
                g_ptr_array_add(known, (gpointer)stored);
        }
    }
    return known;
}

gboolean left_behind_find_unknown_rows(const Mirror *mirror, const char *path, gboolean *has_any,
                                       GError **error)
{
    g_autoptr(Listing) listing = listing_read(mirror, path, error);
    g_autoptr(GPtrArray) indexes =
        listing != NULL ? file_indexes_load_within(mirror, path, error) : NULL;
    if (indexes == NULL)
        return FALSE;
    g_autoptr(GPtrArray) known = find_known(path, indexes, listing);
    gint64 unknown = 0;
    FOR_EACH_NODE (node, listing->files)
        unknown += file_has_rows(g_tree_node_key(node)) ? 1 : 0;
    FOR_EACH (const StoredFile, file, known)
        unknown -= file_has_rows(file->name) ? 1 : 0;
    *has_any = unknown > 0;
    return TRUE;
}

/* Empties `from` of those files: into `to`, or into the trash if that is NULL or has them. */
static gboolean move_files(const Mirror *mirror, const char *from, const Listing *left,
                           const GPtrArray *files, const char *to, const Listing *arrived,
                           GError **error)
{
    const skep_storage *storage = mirror->host->storage;
    g_autofree char *source = mirror_locate_here(mirror, from);
    g_autofree char *target = to != NULL ? mirror_locate_here(mirror, to) : NULL;
    g_autofree char *trash = mirror_locate_trash(mirror, from);
    g_autoptr(GPtrArray) transfers = transfers_new();
    FOR_EACH (const StoredFile, file, files) {
        gboolean is_spare = to == NULL || g_tree_lookup(arrived->files, file->name) != NULL;
        transfers_add(transfers, location_of_file(source, file->name),
                      location_of_file(is_spare ? trash : target, file->name), NULL);
        g_autofree char *name = file_checksum_name(file->name);
        g_autofree char *checksums = location_of_file(source, name);
        if (g_hash_table_contains(left->others, name) &&
            !storage_remove(storage, checksums, 0, error))
            return FALSE;
    }
    storage_move(storage, transfers);
    if (!transfers_check(transfers, error))
        return FALSE;
    mirror_log(mirror, SKEP_LOG_WARNING, "the metastore left %u files in %s, which are now %s",
               files->len, source, to != NULL ? "moved" : "in the trash");
    return TRUE;
}

/* It may be in use again, so a failure is none. */
static void remove_if_empty(const Mirror *mirror, const char *path)
{
    g_autofree char *location = mirror_locate_here(mirror, path);
    storage_remove(mirror->host->storage, location, SKEP_REMOVE_EMPTY, NULL);
}

/* Hive leaves hidden files where it cannot delete the folder itself, as in an encryption zone. */
gboolean left_behind_by_truncation(const Mirror *mirror, const Folder *folder, GError **error)
{
    g_autoptr(FileIndex) index = file_index_load(mirror, folder->path, error);
    g_autoptr(Listing) left = index != NULL ? listing_read(mirror, folder->path, error) : NULL;
    if (left == NULL)
        return FALSE;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    FOR_EACH_NODE (node, index->files) {
        const StoredFile *file = indexed_file_find(g_tree_node_value(node), left);
        if (file != NULL && file_has_rows(file->name))
            g_ptr_array_add(rows, (gpointer)file);
    }
    g_autofree char *location = mirror_locate_here(mirror, folder->path);
    return rows->len == 0 || (move_files(mirror, folder->path, left, rows, NULL, NULL, error) &&
                              storage_make_folder(mirror->host->storage, location, NULL, error));
}

/*
 * Where the origin's deletion has failed, its unpublished files were the dropped table's too. In
 * another zone they may be those of a statement that is making the table again.
 */
gboolean left_behind_by_deletion(const Mirror *mirror, const FileStep *step,
                                 const GPtrArray *indexes, GError **error)
{
    const char *path = step->folder.path;
    g_autoptr(Listing) left = listing_read(mirror, path, error);
    if (left == NULL)
        return FALSE;
    g_autoptr(GPtrArray) known = find_known(path, indexes, left);
    if (known->len == 0)
        return TRUE;
    g_autoptr(GPtrArray) all = tree_values(left->files);
    gboolean takes_all = g_str_equal(step->origin, mirror->host->zone) &&
                         step->folder.key->kind != SKEP_OBJECT_DATABASE;
    const GPtrArray *files = takes_all ? all : known;
    if (!move_files(mirror, path, left, files, NULL, NULL, error))
        return FALSE;
    remove_if_empty(mirror, path);
    folder_board_count(mirror->board, (FileTotals){.trashed_files = files->len});
    return TRUE;
}

typedef struct {
    const Listing *left, *arrived;
    GHashTable *given;
} Merger;

static gboolean is_in_merger(const void *argument, const char *name)
{
    const Merger *merger = argument;
    return g_tree_lookup(merger->left->files, name) != NULL ||
           g_tree_lookup(merger->arrived->files, name) != NULL ||
           g_hash_table_contains(merger->given, name);
}

/* A client has written to the new place meanwhile. Its rows stay, under names that are free. */
static gboolean free_names(const Mirror *mirror, const char *path, const Listing *left,
                           Listing *arrived, GError **error)
{
    g_autofree char *folder = mirror_locate_here(mirror, path);
    g_autoptr(GPtrArray) transfers = transfers_new();
    g_autoptr(GHashTable) given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_NODE (node, left->files) {
        const StoredFile *file = g_tree_node_value(node);
        const StoredFile *holder = g_tree_lookup(arrived->files, file->name);
        if (holder == NULL || file->name[0] == '\0' || !file_has_rows(file->name) ||
            stored_file_resembles(holder, file->bytes, file->tag))
            continue;
        char *name = file_free_name(file->name, is_in_merger, &(Merger){left, arrived, given});
        g_hash_table_add(given, name);
        transfers_add(transfers, location_of_file(folder, file->name),
                      location_of_file(folder, name), NULL);
        g_tree_remove(arrived->files, file->name);
    }
    storage_move(mirror->host->storage, transfers);
    return transfers_check(transfers, error);
}

/* A partition's folder that has no files would else be missing. */
static gboolean make_subfolders(const Mirror *mirror, const FileStep *step,
                                const GPtrArray *indexes, const Listing *left,
                                const Listing *arrived, GError **error)
{
    FOR_EACH (const FileIndex, index, indexes) {
        const char *inner = index->path + strlen(step->moved_from);
        if (inner[0] == '\0' || !g_hash_table_contains(left->others, inner + 1) ||
            g_hash_table_contains(arrived->others, inner + 1))
            continue;
        g_autofree char *path = g_strconcat(step->folder.path, inner, NULL);
        g_autofree char *location = mirror_locate_here(mirror, path);
        g_autofree char *model = mirror_locate_here(mirror, index->path);
        if (!storage_make_folder(mirror->host->storage, location, model, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean merge_folder(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes,
                             const Listing *left, Listing *arrived, GError **error)
{
    g_autoptr(GPtrArray) all = tree_values(left->files);
    if (!make_subfolders(mirror, step, indexes, left, arrived, error) ||
        !free_names(mirror, step->folder.path, left, arrived, error) ||
        !move_files(mirror, step->moved_from, left, all, step->folder.path, arrived, error))
        return FALSE;
    remove_if_empty(mirror, step->moved_from);
    return TRUE;
}

/* If any known file is still at the old place, nothing else can have begun to use that. */
gboolean left_behind_by_move(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes,
                             GError **error)
{
    const char *from = step->moved_from;
    const char *to = step->folder.path;
    g_autoptr(Listing) left = listing_read(mirror, from, error);
    if (left == NULL || !left->is_there)
        return left != NULL;
    g_autoptr(Listing) arrived = listing_read(mirror, to, error);
    if (arrived == NULL)
        return FALSE;
    g_autoptr(GPtrArray) known = find_known(from, indexes, left);
    gboolean has_begun = FALSE;
    FOR_EACH (FileIndex, index, indexes)
        has_begun |= (index->flags & INDEX_IS_MOVING) != 0;
    if (arrived->is_there && known->len == 0 && !step->is_unmoved && !has_begun)
        return TRUE;
    if (arrived->is_there ? merge_folder(mirror, step, indexes, left, arrived, error)
                          : move_folder(mirror, mirror_locate_here(mirror, from),
                                        mirror_locate_here(mirror, to), error))
        return TRUE;
    FOR_EACH (FileIndex, index, indexes)
        file_index_set_flag(index, INDEX_IS_MOVING, TRUE);
    file_indexes_save(mirror, indexes, NULL);
    return FALSE;
}
