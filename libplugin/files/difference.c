/* Compares a listing with the index, and makes the step that publishes the difference. */
#include "files/difference.h"

#include <string.h>
#include <xxhash.h>

#include "files/conflicts.h"
#include "files/file_names.h"
#include "files/landing.h"
#include "files/upgrade.h"

typedef struct {
    GPtrArray *added;   /* Of StoredFile. */
    GPtrArray *removed; /* Of IndexedFile. */
    gboolean has_kept_rows;
} Comparison;

static void comparison_clear(Comparison *comparison)
{
    g_clear_pointer(&comparison->added, g_ptr_array_unref);
    g_clear_pointer(&comparison->removed, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

static gboolean compare(const Mirror *mirror, const FileIndex *index, const Listing *listing,
                        Comparison *comparison, GError **error)
{
    comparison->removed = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_NODE (node, index->files) {
        IndexedFile *file = g_tree_node_value(node);
        gboolean is_nested = FALSE;
        if (indexed_file_find(file, listing) != NULL)
            comparison->has_kept_rows |= file_has_rows(file->name);
        else if (!file_is_nested(mirror, index->path, file->name, seen, &is_nested, error))
            return FALSE;
        else if (file->state == FILE_PRESENT && !is_nested)
            g_ptr_array_add(comparison->removed, file);
    }
    comparison->added = file_index_find_new(mirror, index, listing, error);
    return comparison->added != NULL;
}

static guint64 hash_text(const char *text, guint64 seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/* A whole set would leave out the files that are still to come. */
static gboolean must_give_whole_set(const FileIndex *index)
{
    return !index->is_stored ||
           ((index->flags & INDEX_IS_PARTIAL) != 0 && !file_index_is_pending(index));
}

static Difference summarize(const FileIndex *index, const Listing *listing,
                            const Comparison *comparison)
{
    if (!listing->is_there && file_index_expects_files(index))
        return (Difference){.is_missing = TRUE};
    Difference difference = {.added = comparison->added->len, .removed = comparison->removed->len};
    difference.is_absent = !listing->is_there;
    gboolean has_rows = comparison->has_kept_rows;
    FOR_EACH (const StoredFile, file, comparison->added) {
        has_rows |= file_has_rows(file->name);
        difference.digest += hash_text(file->name, hash_text(file->version, file->bytes));
    }
    FOR_EACH (const IndexedFile, file, comparison->removed) {
        difference.is_emptied |= !has_rows && file_has_rows(file->name);
        difference.digest += file->id;
    }
    difference.needs_step = difference.added + difference.removed > 0 || index->conflicts != 0 ||
                            must_give_whole_set(index);
    return difference;
}

gboolean difference_estimate(const Mirror *mirror, const FileIndex *index, const Listing *listing,
                             Difference *difference, GError **error)
{
    g_auto(Comparison) comparison = {0};
    if (!compare(mirror, index, listing, &comparison, error))
        return FALSE;
    *difference = summarize(index, listing, &comparison);
    return TRUE;
}

guint64 file_new_id(guint64 claim, const char *path, const char *name)
{
    return hash_text(name, hash_text(path, claim));
}

static void add_file(FileStep *step, guint64 id, const StoredFile *file)
{
    step_files_add(step->added, (StepFile){id, file->name, file->bytes, file->tag, file->version});
}

static FileStep *make_step(const OpenFolder *open, const Comparison *comparison, guint flags)
{
    FileStep *step =
        file_step_new(&open->folder, flags | (open->listing->has_history ? STEP_HAS_HISTORY : 0));
    step->flags |= (open->index->flags & INDEX_IS_OVERWRITTEN) != 0 ? STEP_REPLACES : 0;
    step->conflicts = open->index->conflicts;
    step->base = file_index_digest(open->index);
    guint64 claim = open->mirror->claim;
    const char *path = open->folder.path;
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        const StoredFile *stored = indexed_file_find(file, open->listing);
        if ((flags & STEP_IS_WHOLE) != 0 && stored != NULL)
            add_file(step,
                     file->state == FILE_PRESENT ? file->id : file_new_id(claim, path, file->name),
                     stored);
    }
    FOR_EACH (const StoredFile, file, comparison->added)
        add_file(step, file_new_id(claim, path, file->name), file);
    FOR_EACH (const IndexedFile, file, comparison->removed)
        step_files_add(step->removed, (StepFile){file->id, file->name, .bytes = file->bytes});
    return step;
}

/* A new object must not publish a dropped one's files as its own. */
static gboolean trash_leftovers(OpenFolder *open, GError **error)
{
    if ((open->index->flags & INDEX_HAS_LEFTOVERS) == 0)
        return TRUE;
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, open);
    return landing_run(open->mirror, alone, 0, error) && conflicts_list_and_judge(open, error);
}

static gboolean open_and_compare(const Mirror *mirror, const Folder *folder, guint flags,
                                 FileStep **step, Difference *difference, GError **error)
{
    g_autoptr(OpenFolder) open = open_folder_new(mirror, folder, error);
    if (open == NULL || !conflicts_list_and_judge(open, error))
        return FALSE;
    if (!((flags & STEP_IS_NEW) != 0 ? trash_leftovers(open, error)
                                     : upgrade_trash_superseded(open, error)))
        return FALSE;
    g_auto(Comparison) comparison = {0};
    if (!open_folder_save(open, error) ||
        !compare(mirror, open->index, open->listing, &comparison, error))
        return FALSE;
    *difference = summarize(open->index, open->listing, &comparison);
    if (difference->is_missing && (flags & STEP_IS_NEW) == 0)
        return error_set(error, SKEP_NOT_FOUND, FOLDER_IS_MISSING);
    flags |= must_give_whole_set(open->index) ? STEP_IS_WHOLE : 0;
    if (difference->needs_step || (flags & STEP_IS_WHOLE) != 0)
        *step = make_step(open, &comparison, flags);
    return TRUE;
}

/* Of a parent, a whole set says only that it is empty. */
static gboolean describe_parent(const Mirror *mirror, const Folder *folder, guint flags,
                                FileStep **step, GError **error)
{
    if ((flags & STEP_IS_WHOLE) == 0)
        return TRUE;
    gboolean is_empty = FALSE;
    if ((flags & STEP_IS_NEW) != 0 && folder->is_managed) {
        g_autoptr(Listing) listing = listing_read(mirror, folder->path, error);
        if (listing == NULL)
            return FALSE;
        is_empty = g_tree_nnodes(listing->files) == 0;
    }
    *step = file_step_new(folder, is_empty ? flags : flags & ~(guint)STEP_IS_WHOLE);
    return TRUE;
}

gboolean difference_find(const Mirror *mirror, const Folder *folder, guint flags, FileStep **step,
                         Difference *difference, GError **error)
{
    *step = NULL;
    Difference found = {0};
    g_autoptr(GError) problem = NULL;
    gboolean is_read = folder->is_parent
                           ? describe_parent(mirror, folder, flags, step, &problem)
                           : open_and_compare(mirror, folder, flags, step, &found, &problem);
    if (difference != NULL)
        *difference = found;
    folder_report(mirror, folder, FAULT_UNPUBLISHED, is_read ? NULL : problem->message);
    return is_read || error_pass_on(error, &problem);
}
