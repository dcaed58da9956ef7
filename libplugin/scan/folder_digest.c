/* Turns listings into digests: that of one folder, or those of all the folders within one. */
#include "scan/folder_digest.h"

#include <string.h>
#include <xxhash.h>

#include "files/file_names.h"
#include "match/path.h"

enum { READ_BYTES = 8 << 20 };

GTree *folders_to_compare(const Mirror *mirror, ObjectSet *reading, guint how, guint *met)
{
    GTree *folders =
        folders_find_by(folder_private_path_of, mirror->rules, mirror->host->zone, reading);
    g_autoptr(GPtrArray) all = tree_values(folders);
    FOR_EACH (const Folder, folder, all) {
        guint needed = folder_path_is_mirrored(mirror->rules, folder->path) ? COMPARE_MIRRORED
                                                                            : COMPARE_UNMIRRORED;
        gboolean is_compared = (how & needed) != 0 && mirror->host->storage != NULL;
        *met |= is_compared ? FOLDERS_COMPARED : FOLDERS_PASSED_OVER;
        if (!is_compared)
            g_tree_remove(folders, folder->key);
    }
    return folders;
}

gboolean file_hash_content(const Mirror *mirror, const char *path, const char *name, guint64 bytes,
                           guint64 *content, GError **error)
{
    g_autofree char *folder = mirror_locate_here(mirror, path);
    g_autofree char *location = location_of_file(folder, name);
    *content = 0;
    for (guint64 offset = 0; offset < bytes; offset += READ_BYTES) {
        g_autoptr(GBytes) piece = storage_read(mirror->host->storage, location, offset,
                                               MIN(READ_BYTES, bytes - offset), error);
        if (piece == NULL)
            return FALSE;
        *content =
            XXH3_64bits_withSeed(g_bytes_get_data(piece, NULL), g_bytes_get_size(piece), *content);
    }
    return TRUE;
}

static guint64 file_digest(const char *name, guint64 bytes, guint64 content)
{
    g_autofree char *plain = file_copy_name(name, 0);
    guint64 numbers[] = {GUINT64_TO_LE(bytes), GUINT64_TO_LE(content)};
    return XXH3_64bits_withSeed(numbers, sizeof numbers, XXH3_64bits(plain, strlen(plain)));
}

gboolean folder_digest(const Mirror *mirror, const char *path, guint how, guint64 *digest,
                       GError **error)
{
    g_autoptr(Listing) listing = listing_read(mirror, path, error);
    if (listing == NULL)
        return FALSE;
    *digest = 0;
    FOR_EACH_NODE (node, listing->files) {
        const StoredFile *file = g_tree_node_value(node);
        guint64 content = 0;
        if ((how & COMPARE_CONTENT) != 0 &&
            !file_hash_content(mirror, path, file->name, file->bytes, &content, error))
            return FALSE;
        *digest += file_digest(file->name, file->bytes, content);
    }
    return TRUE;
}

gboolean folder_expects_files(const Mirror *mirror, const char *path, gboolean *expects,
                              GError **error)
{
    *expects = FALSE;
    if (!folder_path_is_mirrored(mirror->rules, path))
        return TRUE;
    g_autoptr(FileIndex) index = file_index_load(mirror, path, error);
    *expects = index != NULL && file_index_expects_files(index);
    return index != NULL;
}

guint64 folder_index_digest(const Mirror *mirror, const FileIndex *index, gboolean has_files)
{
    g_autofree char *fault = folder_board_find_fault(mirror->board, index->path);
    gboolean has_doubt = (index->flags & (INDEX_IS_PARTIAL | INDEX_IS_UNEQUAL)) != 0 ||
                         (has_files && !index->is_stored) || file_index_is_pending(index) ||
                         fault != NULL;
    return has_doubt ? 0 : file_index_digest(index) | 1;
}

struct FolderDigests {
    char *path;          /* NULL if it could not be listed. */
    GHashTable *folders; /* From a name below it, or "", to a guint64. */
    /* The hashes of its files' names. They take little room, and show that a location is no file.
     */
    GHashTable *files;
};

static gpointer hash_name(const char *name)
{
    return GSIZE_TO_POINTER(XXH3_64bits(name, strlen(name)));
}

static void add_to_folder(FolderDigests *digests, const skep_file *file, const char *below)
{
    if (file_is_ignored(below))
        return;
    g_autofree char *name = g_strndup(file->name, below > file->name ? below - file->name - 1 : 0);
    guint64 *digest = g_hash_table_lookup(digests->folders, name);
    if (digest == NULL)
        g_hash_table_insert(digests->folders, g_steal_pointer(&name), digest = number_new(0));
    *digest += file_digest(below, file->bytes, 0);
}

/* Any of the folders around a file may be an object's. */
static void take_file(void *argument, const skep_file *file)
{
    FolderDigests *digests = argument;
    if (file->is_folder)
        return;
    g_hash_table_add(digests->files, hash_name(file->name));
    add_to_folder(digests, file, file->name);
    for (const char *slash = strchr(file->name, '/'); slash != NULL; slash = strchr(slash + 1, '/'))
        add_to_folder(digests, file, slash + 1);
}

FolderDigests *folder_digests_read(const Mirror *mirror, const char *path)
{
    FolderDigests *digests = g_atomic_rc_box_new(FolderDigests);
    *digests = (FolderDigests){NULL, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                               g_hash_table_new(NULL, NULL)};
    g_autofree char *location = mirror_locate_here(mirror, path);
    gboolean is_there = FALSE;
    if (location != NULL &&
        storage_list(mirror->host->storage, location, take_file, digests, &is_there, NULL))
        digests->path = g_strdup(path);
    return digests;
}

FolderDigests *folder_digests_ref(FolderDigests *digests)
{
    return g_atomic_rc_box_acquire(digests);
}

static void folder_digests_clear(FolderDigests *digests)
{
    g_free(digests->path);
    g_hash_table_unref(digests->folders);
    g_hash_table_unref(digests->files);
}

void folder_digests_unref(FolderDigests *digests)
{
    if (digests != NULL)
        g_atomic_rc_box_release_full(digests, (GDestroyNotify)folder_digests_clear);
}

gboolean folder_digests_find(const FolderDigests *digests, const char *path, guint64 *digest)
{
    const char *rest = digests->path != NULL ? path_below_as_spelt(digests->path, path) : NULL;
    const char *name = rest != NULL && rest[0] == '/' ? rest + 1 : rest;
    if (name == NULL || g_hash_table_contains(digests->files, hash_name(name)))
        return FALSE;
    const guint64 *found = g_hash_table_lookup(digests->folders, name);
    *digest = found != NULL ? *found : 0;
    return TRUE;
}
