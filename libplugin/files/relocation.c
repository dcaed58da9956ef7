/* Verifies a folder's move or deletion against the indexes within it. */
#include "files/relocation.h"

#include <string.h>

#include "files/intake_options.h"
#include "files/left_behind.h"

static gboolean erase_within(const Mirror *mirror, const char *path, GError **error)
{
    g_autoptr(GPtrArray) indexes = file_indexes_load_within(mirror, path, error);
    folder_board_forget(mirror->board, path);
    return indexes != NULL && file_indexes_erase(mirror, indexes, error);
}

/* Takes `problem`, which is NULL if the storage has done its part. */
static gboolean tolerate(const Mirror *mirror, const FileStep *step, guint options, GError *problem,
                         GError **error)
{
    g_autoptr(GError) own = problem;
    if (own == NULL)
        return TRUE;
    if (!intake_leaves(options & INTAKE_LEAVES_UNREACHABLE, own))
        return error_set(error, SKEP_UNAVAILABLE, "%s", own->message);
    g_autofree char *object = key_describe(step->folder.key);
    mirror_log(mirror, SKEP_LOG_WARNING, "the folder of %s cannot be verified: %s", object,
               own->message);
    return TRUE;
}

gboolean relocation_make_parent(const Mirror *mirror, const FileStep *step, guint options,
                                GError **error)
{
    const Folder *folder = &step->folder;
    gboolean is_empty = (step->flags & STEP_IS_WHOLE) != 0 && folder->is_managed;
    g_autofree char *location = mirror_locate_here(mirror, folder->path);
    g_autofree char *model = mirror_locate(mirror, step->origin, folder->path);
    GError *problem = NULL;
    if (!is_empty || left_behind_clear(mirror, folder, FALSE, &problem))
        storage_make_folder(mirror->host->storage, location, model, &problem);
    return tolerate(mirror, step, options, problem, error) &&
           (!is_empty || erase_within(mirror, folder->path, error));
}

static void make_like_moved(const Mirror *mirror, const FileStep *step, const char *path)
{
    g_autofree char *moved = g_strconcat(step->folder.path, path + strlen(step->moved_from), NULL);
    g_autofree char *model = mirror_locate(mirror, step->origin, moved);
    g_autofree char *location = mirror_locate_here(mirror, path);
    if (!storage_make_folder(mirror->host->storage, location, model, NULL))
        storage_make_folder(mirror->host->storage, location, NULL, NULL);
}

void relocation_renew_empty(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes)
{
    FOR_EACH (const FileIndex, index, indexes) {
        if (file_index_expects_files(index))
            return;
    }
    g_autofree char *location = mirror_locate_here(mirror, step->moved_from);
    g_autoptr(Listing) listing = listing_read(mirror, step->moved_from, NULL);
    if (listing == NULL || !listing->is_there || g_tree_nnodes(listing->files) > 0)
        return;
    storage_remove(mirror->host->storage, location, SKEP_REMOVE_EMPTY, NULL);
    make_like_moved(mirror, step, step->moved_from);
    FOR_EACH (const FileIndex, index, indexes)
        make_like_moved(mirror, step, index->path);
}

gboolean relocation_prepare(const Mirror *mirror, const FileStep *step, guint options,
                            GError **error)
{
    GError *problem = NULL;
    left_behind_clear(mirror, &step->folder, TRUE, &problem);
    return tolerate(mirror, step, options, problem, error) &&
           erase_within(mirror, step->folder.path, error);
}

/* An object store moves a file by copying it, which gives it another version. */
static gboolean renew_versions(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes,
                               GError **error)
{
    g_autoptr(Listing) listing = listing_read(mirror, step->folder.path, error);
    if (listing == NULL)
        return FALSE;
    FOR_EACH (const FileIndex, index, indexes) {
        FOR_EACH_NODE (node, index->files) {
            IndexedFile *file = g_tree_node_value(node);
            g_autofree char *name = indexed_file_name_below(step->moved_from, index, file);
            const StoredFile *stored = g_tree_lookup(listing->files, name);
            if (file->version[0] == '\0' || !stored_file_resembles(stored, file->bytes, file->tag))
                continue;
            g_free(file->version);
            file->version = g_strdup(stored->version);
            g_free(file->tag);
            file->tag = g_strdup(stored->tag);
        }
    }
    return TRUE;
}

gboolean relocation_note_return(const Mirror *mirror, const char *path, GError **error)
{
    g_autoptr(GPtrArray) indexes = file_indexes_load_within(mirror, path, error);
    const FileStep step = {.folder.path = (char *)path, .moved_from = (char *)path};
    if (indexes == NULL || !renew_versions(mirror, &step, indexes, error))
        return FALSE;
    FOR_EACH (FileIndex, index, indexes)
        index->is_changed = TRUE;
    return file_indexes_save(mirror, indexes, error);
}

static gboolean move_indexes(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes,
                             GError **error)
{
    if (!erase_within(mirror, step->folder.path, error))
        return FALSE;
    g_autoptr(GPtrArray) old = g_ptr_array_new_with_free_func((GDestroyNotify)file_index_free);
    FOR_EACH (FileIndex, index, indexes) {
        g_ptr_array_add(old, file_index_new(index->path));
        g_autofree char *path = index->path;
        index->path = g_strconcat(step->folder.path, path + strlen(step->moved_from), NULL);
        index->flags &= ~(guint)INDEX_IS_MOVING;
        index->is_changed = TRUE;
    }
    if (!file_indexes_save(mirror, indexes, error) || !file_indexes_erase(mirror, old, error))
        return FALSE;
    folder_board_forget(mirror->board, step->moved_from);
    FOR_EACH (const FileIndex, index, indexes) {
        if (file_index_is_pending(index))
            folder_board_set_fault(mirror->board, FAULT_UNLANDED, index->path, step->folder.key,
                                   "its folder was moved before all its files had come");
    }
    return TRUE;
}

static gboolean abandon(const Mirror *mirror, const char *path, const GPtrArray *indexes,
                        GError **error)
{
    FOR_EACH (FileIndex, index, indexes) {
        index->flags |= INDEX_IS_ABANDONED;
        index->is_changed = TRUE;
    }
    folder_board_forget(mirror->board, path);
    return file_indexes_save(mirror, indexes, error);
}

gboolean relocation_disown(const Mirror *mirror, const GPtrArray *folders, GError **error)
{
    g_autoptr(GPtrArray) indexes = g_ptr_array_new_with_free_func((GDestroyNotify)file_index_free);
    FOR_EACH (const Folder, folder, folders) {
        folder_board_forget(mirror->board, folder->path);
        if (folder->is_parent)
            continue;
        FileIndex *index = file_index_load(mirror, folder->path, error);
        if (index == NULL)
            return FALSE;
        index->flags |= index->is_stored ? 0 : INDEX_IS_PARTIAL;
        file_index_set_flag(index, INDEX_IS_ABANDONED | INDEX_IS_DISOWNED, TRUE);
        index->is_changed = TRUE;
        g_ptr_array_add(indexes, index);
    }
    return file_indexes_save(mirror, indexes, error);
}

/* Any other folder within a dropped database's is that of a table which is still there. */
static void keep_abandoned(GPtrArray *indexes)
{
    for (guint i = indexes->len; i-- > 0;) {
        if ((((const FileIndex *)indexes->pdata[i])->flags & INDEX_IS_ABANDONED) == 0)
            g_ptr_array_remove_index_fast(indexes, i);
    }
}

/* Whatever is left of their files then goes to the trash when an object next has the folder. */
static gboolean keep_as_leftovers(const Mirror *mirror, const GPtrArray *indexes, GError **error)
{
    FOR_EACH (FileIndex, index, indexes) {
        g_autoptr(GPtrArray) files = tree_values(index->files);
        FOR_EACH (IndexedFile, file, files) {
            if (file->version[0] == '\0')
                file_index_remove(index, file->id);
            else
                file_index_put(index,
                               (IndexedFile){file->id, FILE_UNWANTED, file->bytes, file->name,
                                             file->version, file->tag, .goes_first = TRUE});
        }
        index->flags = INDEX_IS_ABANDONED | INDEX_IS_UNMADE | INDEX_HAS_LEFTOVERS;
        index->conflicts = 0;
        index->is_changed = TRUE;
    }
    return file_indexes_save(mirror, indexes, error);
}

gboolean relocation_finish(const Mirror *mirror, const FileStep *step, guint options,
                           GError **error)
{
    const char *path = step->moved_from ?: step->folder.path;
    g_autoptr(GPtrArray) indexes = file_indexes_load_within(mirror, path, error);
    if (indexes != NULL && step->folder.key->kind == SKEP_OBJECT_DATABASE)
        keep_abandoned(indexes);
    /* An earlier try may have done it all. */
    if (indexes == NULL || (indexes->len == 0 && !step->is_unmoved))
        return indexes != NULL;
    if ((step->flags & STEP_ABANDONS) != 0)
        return abandon(mirror, path, indexes, error);
    GError *problem = NULL;
    gboolean is_past =
        (step->flags & STEP_IS_PAST) != 0 && g_str_equal(step->origin, mirror->host->zone);
    if (step->moved_from == NULL) {
        gboolean is_verified = is_past || left_behind_by_deletion(mirror, step, indexes, &problem);
        if (step->folder.key->kind != SKEP_OBJECT_DATABASE)
            folder_board_forget(mirror->board, path);
        return tolerate(mirror, step, options, problem, error) &&
               (is_verified ? file_indexes_erase(mirror, indexes, error)
                            : keep_as_leftovers(mirror, indexes, error));
    }
    if (is_past || left_behind_by_move(mirror, step, indexes, &problem))
        renew_versions(mirror, step, indexes, &problem);
    return tolerate(mirror, step, options, problem, error) &&
           move_indexes(mirror, step, indexes, error);
}
