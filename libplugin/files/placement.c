/* Keeps both files of one name where both hold rows, and otherwise the later. */
#include "files/placement.h"

#include <string.h>

#include "files/file_names.h"

typedef struct {
    OpenFolder *open;
    GHashTable *indexed; /* A listed name to the IndexedFile that it is. */
    GHashTable *given;   /* The names that files of this plan will have. */
    gboolean fills;      /* See IndexedFile. */
} Placement;

static gboolean is_fetched(const OpenFolder *open, const IndexedFile *file)
{
    return g_hash_table_contains(open->fetched, &file->id);
}

/* An insert may show in parts. An overwrite or a commit shows whole, or not at all. */
static gboolean can_go_ahead(const OpenFolder *open)
{
    gboolean lacks_any = FALSE;
    gboolean removes_rows = FALSE;
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        lacks_any |= file->state == FILE_WANTED && !is_fetched(open, file) &&
                     (file_has_rows(file->name) || open_folder_has_history(open));
        removes_rows |= file->state == FILE_UNWANTED && file_has_rows(file->name);
    }
    return !lacks_any || !(removes_rows || open_folder_has_history(open));
}

static gboolean has_file_that_stays(const Placement *placement, const char *name)
{
    const IndexedFile *holder = g_hash_table_lookup(placement->indexed, name);
    return g_tree_lookup(placement->open->listing->files, name) != NULL &&
           (holder == NULL || holder->state != FILE_UNWANTED);
}

static gboolean is_taken(const void *argument, const char *name)
{
    const Placement *placement = argument;
    return has_file_that_stays(placement, name) || g_hash_table_contains(placement->given, name) ||
           (name[0] != '\0' && g_hash_table_contains(placement->open->listing->others, name));
}

static gboolean lies_under_a_file(const Placement *placement, const char *name)
{
    for (const char *end = strchr(name, '/'); end != NULL; end = strchr(end + 1, '/')) {
        g_autofree char *parent = g_strndup(name, (gsize)(end - name));
        if (has_file_that_stays(placement, parent))
            return TRUE;
    }
    return name[0] != '\0' && has_file_that_stays(placement, "");
}

/* For a name that means something, such as _SUCCESS. FALSE if this zone's own file is the later. */
static gboolean make_way(const Placement *placement, const char *name)
{
    OpenFolder *open = placement->open;
    const StoredFile *stored = g_tree_lookup(open->listing->files, name);
    IndexedFile *holder = g_hash_table_lookup(placement->indexed, name);
    if (stored == NULL || g_hash_table_contains(placement->given, name) ||
        (holder == NULL && open->may_write && !open_folder_has_history(open)))
        return FALSE;
    if (holder != NULL)
        file_index_settle(open->index, holder, NULL);
    g_hash_table_insert(placement->indexed, stored->name, file_index_discard(open->index, stored));
    return TRUE;
}

/* NULL if the file is not to land. */
static char *choose_name(const Placement *placement, const char *wanted)
{
    gboolean may_rename =
        wanted[0] != '\0' && file_has_rows(wanted) && !open_folder_has_history(placement->open);
    if (!may_rename && is_taken(placement, wanted) && !make_way(placement, wanted))
        return NULL;
    return may_rename ? file_free_name(wanted, is_taken, placement) : g_strdup(wanted);
}

static void place(const Placement *placement, IndexedFile *file)
{
    OpenFolder *open = placement->open;
    if (lies_under_a_file(placement, file->source_name)) {
        g_clear_error(&open->obstacle);
        error_set(&open->obstacle, SKEP_INVALID, "this zone has a file where %s needs a folder",
                  file->source_name);
        return;
    }
    char *name = choose_name(placement, file->source_name);
    if (name == NULL) {
        file_index_settle(open->index, file, NULL);
        return;
    }
    IndexedFile *holder = g_hash_table_lookup(placement->indexed, name);
    if (holder != NULL)
        holder->goes_first = TRUE;
    g_free(file->name);
    file->name = name;
    g_free(file->tag);
    file->tag = g_strdup(((const StoredFile *)g_hash_table_lookup(open->fetched, &file->id))->tag);
    file->state = FILE_LANDING;
    file->fills = placement->fills && file_has_rows(name);
    open->index->flags |= file->replaces ? INDEX_IS_BEING_REPLACED : 0;
    g_hash_table_add(placement->given, name);
}

static void place_in_trash(OpenFolder *open, gboolean only_first)
{
    g_autofree char *trash = mirror_locate_trash(open->mirror, open->index->path);
    FOR_EACH_NODE (node, open->index->files) {
        IndexedFile *file = g_tree_node_value(node);
        if (file->state != FILE_UNWANTED || (only_first && !file->goes_first))
            continue;
        g_free(file->trash);
        file->trash = location_of_file(trash, file->name);
    }
    open->index->is_changed = TRUE;
}

gboolean placement_plan_clearing(OpenFolder *open)
{
    gboolean has_fork = FALSE;
    gboolean has_leftovers = FALSE;
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->state != FILE_UNWANTED || !file->goes_first)
            continue;
        has_fork |= file_is_commit(file->name);
        has_leftovers |= (open->index->flags & INDEX_HAS_LEFTOVERS) != 0;
    }
    if (can_go_ahead(open) ? !has_fork : !has_leftovers)
        return FALSE;
    place_in_trash(open, TRUE);
    return TRUE;
}

gboolean placement_plan(OpenFolder *open)
{
    if (!can_go_ahead(open))
        return FALSE;
    g_autoptr(GHashTable) indexed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    const Placement placement = {open, indexed, given,
                                 open->may_write && !open->is_unused &&
                                     !open_folder_has_history(open) &&
                                     !open_folder_keeps_rows(open)};
    g_autoptr(GPtrArray) files = tree_values(open->index->files);
    FOR_EACH (IndexedFile, file, files) {
        const StoredFile *stored = indexed_file_find(file, open->listing);
        if (stored != NULL)
            g_hash_table_insert(indexed, stored->name, file);
    }
    /* First those that can keep their names. */
    for (int may_be_taken = FALSE; may_be_taken <= TRUE; may_be_taken++) {
        FOR_EACH (IndexedFile, file, files) {
            if (file->state == FILE_WANTED && is_fetched(open, file) &&
                (may_be_taken || !is_taken(&placement, file->source_name)))
                place(&placement, file);
        }
    }
    place_in_trash(open, FALSE);
    return TRUE;
}
