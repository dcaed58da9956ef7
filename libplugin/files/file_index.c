/* Changes an index in memory, and compares it with a listing. */
#include "files/file_index.h"

#include <string.h>
#include <xxhash.h>

static void indexed_file_free(IndexedFile *file)
{
    char *texts[] = {file->name,        file->version,    file->tag,  file->source_zone,
                     file->source_name, file->source_tag, file->trash};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(file);
}

FileIndex *file_index_new(const char *path)
{
    FileIndex index = {.path = g_strdup(path),
                       .claims = g_array_new(FALSE, FALSE, sizeof(guint64)),
                       .files = number_tree_new((GDestroyNotify)indexed_file_free)};
    return g_memdup2(&index, sizeof index);
}

void file_index_free(FileIndex *index)
{
    if (index == NULL)
        return;
    g_free(index->path);
    g_array_unref(index->claims);
    g_tree_unref(index->files);
    g_free(index);
}

IndexedFile *file_index_put(FileIndex *index, IndexedFile file)
{
    file.name = g_strdup(file.name ?: "");
    file.version = g_strdup(file.version ?: "");
    file.tag = g_strdup(file.tag ?: "");
    file.source_zone = g_strdup(file.source_zone);
    file.source_name = g_strdup(file.source_name);
    file.source_tag = g_strdup(file.source_tag);
    file.trash = g_strdup(file.trash);
    IndexedFile *own = g_memdup2(&file, sizeof file);
    g_tree_insert(index->files, number_new(own->id), own);
    index->is_changed = TRUE;
    return own;
}

IndexedFile *file_index_discard(FileIndex *index, const StoredFile *file)
{
    guint64 id = XXH3_64bits_withSeed(file->name, strlen(file->name), g_str_hash(file->version));
    return file_index_put(index, (IndexedFile){id, FILE_UNWANTED, file->bytes, file->name,
                                               file->version, file->tag, .goes_first = TRUE});
}

void file_index_settle(FileIndex *index, IndexedFile *file, const StoredFile *stored)
{
    file->replaces &= file->state == FILE_LANDING;
    file->fills &= file->state == FILE_LANDING;
    file->state = FILE_PRESENT;
    g_free(file->version);
    file->version = g_strdup(stored != NULL ? stored->version : "");
    g_free(file->tag);
    file->tag = g_strdup(stored != NULL ? stored->tag : "");
    if (!file->follows_overwrite)
        g_clear_pointer(&file->source_zone, g_free);
    g_clear_pointer(&file->source_name, g_free);
    g_clear_pointer(&file->source_tag, g_free);
    index->is_changed = TRUE;
}

void file_index_remove(FileIndex *index, guint64 id)
{
    index->is_changed |= g_tree_remove(index->files, &id);
}

void file_index_set_flag(FileIndex *index, guint flag, gboolean is_set)
{
    guint flags = is_set ? index->flags | flag : index->flags & ~flag;
    index->is_changed |= flags != index->flags;
    index->flags = flags;
}

guint64 file_index_digest(const FileIndex *index)
{
    guint64 digest = 0;
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        digest ^= file->state != FILE_UNWANTED ? file->id : 0;
    }
    return digest;
}

guint64 file_stamp(const char *name, guint64 bytes, const char *version)
{
    return XXH3_64bits_withSeed(name, strlen(name),
                                XXH3_64bits_withSeed(version, strlen(version), bytes));
}

gboolean file_index_is_partial(const FileIndex *index)
{
    return (!index->is_stored && !index->is_changed) || (index->flags & INDEX_IS_PARTIAL) != 0;
}

gboolean file_index_is_pending(const FileIndex *index)
{
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->state != FILE_PRESENT || file->replaces || file->fills)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_been_here(const IndexedFile *file)
{
    return (file->state == FILE_PRESENT || file->state == FILE_UNWANTED) &&
           file->version[0] != '\0';
}

gboolean file_index_expects_files(const FileIndex *index)
{
    FOR_EACH_NODE (node, index->files) {
        if (has_been_here(g_tree_node_value(node)))
            return TRUE;
    }
    return FALSE;
}

gboolean indexed_file_is_leftover(const FileIndex *index, const IndexedFile *file)
{
    return (index->flags & INDEX_HAS_LEFTOVERS) != 0 && file->state == FILE_UNWANTED &&
           file->goes_first;
}

const StoredFile *indexed_file_find(const IndexedFile *file, const Listing *listing)
{
    const StoredFile *stored =
        has_been_here(file) ? g_tree_lookup(listing->files, file->name) : NULL;
    return stored != NULL && stored->bytes == file->bytes &&
                   g_str_equal(stored->version, file->version)
               ? stored
               : NULL;
}

GHashTable *file_index_find_listed(const FileIndex *index, const Listing *listing)
{
    GHashTable *known = g_hash_table_new(NULL, NULL);
    FOR_EACH_NODE (node, index->files)
        g_hash_table_add(known, (gpointer)indexed_file_find(g_tree_node_value(node), listing));
    return known;
}

GPtrArray *file_index_find_unknown(const FileIndex *index, const Listing *listing)
{
    g_autoptr(GHashTable) known = file_index_find_listed(index, listing);
    GPtrArray *unknown = g_ptr_array_new();
    FOR_EACH_NODE (node, listing->files) {
        if (!g_hash_table_contains(known, g_tree_node_value(node)))
            g_ptr_array_add(unknown, g_tree_node_value(node));
    }
    return unknown;
}

gboolean file_is_nested(const Mirror *mirror, const char *path, const char *name, GHashTable *seen,
                        gboolean *is_nested, GError **error)
{
    *is_nested = FALSE;
    for (const char *end = strchr(name, '/'); end != NULL && !*is_nested;
         end = strchr(end + 1, '/')) {
        g_autofree char *inner = g_strdup_printf("%s/%.*s", path, (int)(end - name), name);
        gpointer verdict = NULL;
        if (!g_hash_table_lookup_extended(seen, inner, NULL, &verdict)) {
            g_autoptr(FileIndex) index = file_index_load(mirror, inner, error);
            if (index == NULL)
                return FALSE;
            verdict = index->is_stored && (index->flags & INDEX_IS_ABANDONED) == 0 ? seen : NULL;
            g_hash_table_insert(seen, g_steal_pointer(&inner), verdict);
        }
        *is_nested = verdict != NULL;
    }
    return TRUE;
}

GPtrArray *file_index_find_new(const Mirror *mirror, const FileIndex *index, const Listing *listing,
                               GError **error)
{
    g_autoptr(GPtrArray) unknown = file_index_find_unknown(index, listing);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    FOR_EACH (StoredFile, file, unknown) {
        gboolean is_nested = FALSE;
        if (!file_is_nested(mirror, index->path, file->name, seen, &is_nested, error))
            return NULL;
        if (!is_nested)
            g_ptr_array_add(found, file);
    }
    return g_steal_pointer(&found);
}

char *indexed_file_name_below(const char *top, const FileIndex *index, const IndexedFile *file)
{
    const char *inner = index->path + strlen(top);
    return inner[0] == '\0' ? g_strdup(file->name) : location_of_file(inner + 1, file->name);
}
