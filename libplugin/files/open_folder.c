/* Opens folders, and reports on them. */
#include "files/open_folder.h"

#include "files/file_names.h"

static guint64 holder_of(const Mirror *mirror)
{
    return mirror->claim ?: ~(guint64)(guintptr)mirror;
}

OpenFolder *open_folder_new(const Mirror *mirror, const Folder *folder, GError **error)
{
    const char *zone = mirror->host->zone;
    if (!folder_board_hold(mirror->board, folder->path, holder_of(mirror)))
        return error_set_null(error, SKEP_UNAVAILABLE, "another table is using its folder");
    FileIndex *index = file_index_load(mirror, folder->path, error);
    if (index == NULL)
        return NULL;
    OpenFolder *open = g_new(OpenFolder, 1);
    *open = (OpenFolder){.mirror = mirror,
                         .folder = folder_copy(folder),
                         .location = mirror_locate(mirror, zone, folder->path),
                         .index = index,
                         .may_write = ruleset_may_write(mirror->rules, zone, folder->key->database,
                                                        folder->key->table),
                         .source_path = index->path,
                         .is_late = file_index_is_pending(index),
                         .fetched = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
                                                          (GDestroyNotify)stored_file_free)};
    return open;
}

void open_folder_free(OpenFolder *open)
{
    if (open == NULL)
        return;
    folder_clear(&open->folder);
    g_free(open->location);
    file_index_free(open->index);
    listing_free(open->listing);
    g_hash_table_unref(open->fetched);
    g_clear_error(&open->obstacle);
    g_free(open);
}

void open_folders_release(const Mirror *mirror)
{
    folder_board_release(mirror->board, holder_of(mirror));
}

gboolean open_folder_list(OpenFolder *open, GError **error)
{
    listing_free(open->listing);
    open->listing = listing_read_at(open->mirror->host->storage, open->location, error);
    return open->listing != NULL;
}

gboolean open_folder_has_history(const OpenFolder *open)
{
    return (open->index->flags & INDEX_HAS_HISTORY) != 0;
}

gboolean open_folder_keeps_rows(const OpenFolder *open)
{
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (!file->fills && indexed_file_find(file, open->listing) != NULL &&
            file_has_rows(file->name))
            return TRUE;
    }
    return FALSE;
}

gboolean open_folder_is_missing(const OpenFolder *open)
{
    return !open->listing->is_there && (open->index->flags & INDEX_IS_UNMADE) == 0 &&
           file_index_expects_files(open->index);
}

gboolean open_folders_save(const Mirror *mirror, const GPtrArray *folders, GError **error)
{
    g_autoptr(GPtrArray) indexes = g_ptr_array_new();
    FOR_EACH (const OpenFolder, open, folders)
        g_ptr_array_add(indexes, open->index);
    return file_indexes_save(mirror, indexes, error);
}

gboolean open_folder_save(const OpenFolder *open, GError **error)
{
    g_autoptr(GPtrArray) indexes = g_ptr_array_new();
    g_ptr_array_add(indexes, open->index);
    return file_indexes_save(open->mirror, indexes, error);
}

void folder_warn(const Mirror *mirror, const Folder *folder, const char *what)
{
    g_autofree char *object = key_describe(folder->key);
    g_autofree char *location = mirror_locate_here(mirror, folder->path);
    mirror_log(mirror, SKEP_LOG_WARNING, "the files of %s, at %s: %s", object, location, what);
}

void folder_report(const Mirror *mirror, const Folder *folder, FaultKind kind, const char *reason)
{
    if (folder_board_set_fault(mirror->board, kind, folder->path, folder->key, reason) &&
        reason != NULL)
        folder_warn(mirror, folder, reason);
}

void open_folder_note_conflict(OpenFolder *open, ConflictKind kind)
{
    if ((open->index->conflicts & kind) != 0)
        return;
    g_autofree char *what = conflict_kinds_explain(kind);
    folder_warn(open->mirror, &open->folder, what);
    folder_board_count(open->mirror->board, (FileTotals){.conflicts = 1});
    /* A zone that may not write publishes nothing, and has a fault if its files differ. */
    open->index->conflicts |= open->may_write ? kind : 0;
    open->index->is_changed |= open->may_write;
}
