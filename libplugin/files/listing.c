/* Lists a folder, and sorts what it holds into table files and the rest. */
#include "files/listing.h"

#include <string.h>

#include "files/file_names.h"

enum { HISTORY_TRIES = 2 };

Listing *listing_new(void)
{
    Listing *listing = g_new0(Listing, 1);
    listing->files = g_tree_new_full(compare_strings, NULL, NULL, (GDestroyNotify)stored_file_free);
    listing->others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return listing;
}

void listing_free(Listing *listing)
{
    if (listing == NULL)
        return;
    g_tree_unref(listing->files);
    g_hash_table_unref(listing->others);
    g_free(listing);
}

void listing_take(void *argument, const skep_file *file)
{
    Listing *listing = argument;
    listing->is_there = TRUE;
    if (file->is_folder || file_is_ignored(file->name)) {
        listing->has_running_job |= g_str_has_prefix(file->name, JOB_FOLDER);
        if (file->is_folder || g_str_has_suffix(file->name, ".crc"))
            g_hash_table_add(listing->others, g_strdup(file->name));
        return;
    }
    StoredFile *stored = stored_file_new(file);
    g_tree_replace(listing->files, stored->name, stored);
    listing->has_history |= file_is_of_history(stored->name);
}

static Listing *read_once(const skep_storage *storage, const char *location, GError **error)
{
    g_autoptr(Listing) listing = listing_new();
    return storage_list(storage, location, listing_take, listing, &listing->is_there, error)
               ? g_steal_pointer(&listing)
               : NULL;
}

/* The array borrows them. */
static GPtrArray *find_only_in(const Listing *listing, const Listing *other, gboolean are_commits)
{
    GPtrArray *files = g_ptr_array_new();
    FOR_EACH_NODE (node, listing->files) {
        StoredFile *file = g_tree_node_value(node);
        if (file_lands_alone(file->name) == are_commits &&
            g_tree_lookup(other->files, file->name) == NULL)
            g_ptr_array_add(files, file);
    }
    return files;
}

/*
 * A listing is not atomic. It can show a commit and miss the data that was written just before, or
 * miss a commit and also the data that this has let a vacuum remove. So this gives the commits that
 * two listings share, with the data of both.
 */
static Listing *read_history(const skep_storage *storage, const char *location, Listing *taken,
                             guint tries, GError **error)
{
    g_autoptr(Listing) first = taken;
    Listing *second = read_once(storage, location, error);
    if (second == NULL)
        return NULL;
    g_autoptr(GPtrArray) later = find_only_in(second, first, TRUE);
    if (later->len > 0 && tries > 1)
        return read_history(storage, location, second, tries - 1, error);
    FOR_EACH (const StoredFile, file, later)
        g_tree_remove(second->files, file->name);
    g_autoptr(GPtrArray) vacuumed = find_only_in(first, second, FALSE);
    FOR_EACH (StoredFile, file, vacuumed) {
        g_tree_steal(first->files, file->name);
        g_tree_insert(second->files, file->name, file);
    }
    return second;
}

Listing *listing_read_at(const skep_storage *storage, const char *location, GError **error)
{
    Listing *first = read_once(storage, location, error);
    return first != NULL && first->has_history
               ? read_history(storage, location, first, HISTORY_TRIES, error)
               : first;
}

Listing *listing_read(const Mirror *mirror, const char *path, GError **error)
{
    g_autofree char *location = mirror_locate_here(mirror, path);
    return listing_read_at(mirror->host->storage, location, error);
}

void folders_add_parents(GHashTable *folders, const char *name)
{
    for (const char *end = strchr(name, '/'); end != NULL; end = strchr(end + 1, '/'))
        g_hash_table_add(folders, g_strndup(name, (gsize)(end - name)));
}

void folder_remove_if_emptied(const skep_storage *storage, const char *location)
{
    storage_remove(storage, location, SKEP_REMOVE_EMPTY, NULL);
}
