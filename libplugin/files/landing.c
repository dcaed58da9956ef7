/*
 *   1. Fetch the wanted files of all the folders at once, to a place that engines ignore.
 *   2. List each folder again, as clients have gone on meanwhile, and choose the names.
 *   3. Save that plan, so that Skep's own moves can be told from a client's after a crash.
 *   4. Move the unwanted files to the trash and the fetched ones into place.
 *   5. After an overwrite or a folder's first rows, list it once more, for what clients did
 *      during the moves.
 */
#include "files/landing.h"

#include <string.h>

#include "files/conflicts.h"
#include "files/file_names.h"
#include "files/intake_options.h"
#include "files/placement.h"

typedef struct {
    OpenFolder *open;
    IndexedFile *file;
    int turn; /* Moves are made by rising turn. */
} Move;

static void note_obstacle(OpenFolder *open, const GError *error)
{
    /* A source that is gone is the least of them. */
    if (open->obstacle != NULL && error_status(open->obstacle) != SKEP_NOT_FOUND)
        return;
    g_clear_error(&open->obstacle);
    open->obstacle = g_error_copy(error);
}

static gboolean is_held_up(OpenFolder *open)
{
    if (!open->may_write || !open_folder_is_missing(open))
        return FALSE;
    g_clear_error(&open->obstacle);
    error_set(&open->obstacle, SKEP_INVALID, FOLDER_IS_MISSING);
    return TRUE;
}

static void add_fetches(OpenFolder *open, GPtrArray *transfers, GPtrArray *owners)
{
    FOR_EACH_NODE (node, open->index->files) {
        IndexedFile *file = g_tree_node_value(node);
        g_autofree char *source =
            file->state == FILE_WANTED
                ? mirror_locate(open->mirror, file->source_zone, open->source_path)
                : NULL;
        if (source == NULL)
            continue;
        Transfer *transfer =
            transfers_add(transfers, location_of_file(source, file->source_name),
                          mirror_locate_incoming(open->mirror, open->index->path, file->id), file);
        transfer->asked.bytes = file->bytes;
        /* The data of a history never changes, and the origin may have fetched it again. */
        gboolean is_fixed = open_folder_has_history(open) && file_has_rows(file->source_name);
        transfer->asked.tag = is_fixed ? NULL : file->source_tag;
        transfer->watcher = open->mirror->watcher;
        g_ptr_array_add(owners, open);
    }
}

static void fetch(const Mirror *mirror, const GPtrArray *folders, guint options)
{
    g_autoptr(GPtrArray) transfers = transfers_new();
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    FOR_EACH (OpenFolder, open, folders)
        add_fetches(open, transfers, owners);
    storage_copy(mirror->host->storage, transfers,
                 (options & INTAKE_IS_BULK) != 0 ? SKEP_COPY_BULK : 0);
    for (guint i = 0; i < transfers->len; i++) {
        Transfer *transfer = transfers->pdata[i];
        OpenFolder *open = owners->pdata[i];
        if (transfer->error != NULL)
            note_obstacle(open, transfer->error);
        else
            g_hash_table_insert(open->fetched, number_new(((IndexedFile *)transfer->owner)->id),
                                g_steal_pointer(&transfer->file));
    }
}

static gboolean check_obstacles(const GPtrArray *folders, guint options, GError **error)
{
    const GError *worst = NULL;
    FOR_EACH (const OpenFolder, open, folders) {
        if (open->obstacle != NULL && !intake_leaves(options, open->obstacle) &&
            (worst == NULL || error_status(worst) == SKEP_NOT_FOUND))
            worst = open->obstacle;
    }
    return worst == NULL || error_set(error, error_status(worst), "%s", worst->message);
}

/* `name` is that of a folder within it, or "". */
static gboolean make_folder(OpenFolder *open, const char *name, const char *zone, GError **error)
{
    g_autofree char *source =
        zone != NULL ? mirror_locate(open->mirror, zone, open->source_path) : NULL;
    g_autofree char *location = location_of_file(open->location, name);
    g_autofree char *model = source != NULL ? location_of_file(source, name) : NULL;
    g_hash_table_add(open->listing->others, g_strdup(name));
    open->listing->is_there = TRUE;
    return storage_make_folder(open->mirror->host->storage, location, model, error);
}

static gboolean make_parent(OpenFolder *open, const IndexedFile *file, GError **error)
{
    const char *slash = strrchr(file->name, '/');
    g_autofree char *parent =
        g_strndup(file->name, slash != NULL ? (gsize)(slash - file->name) : 0);
    gboolean is_there = slash != NULL ? g_hash_table_contains(open->listing->others, parent)
                                      : open->listing->is_there;
    return is_there || file->name[0] == '\0' || make_folder(open, parent, file->source_zone, error);
}

/* FALSE if a client has put a new file at either end since the listing. */
static gboolean finish_move(const Move *move, const Transfer *transfer)
{
    OpenFolder *open = move->open;
    IndexedFile *file = move->file;
    if (!stored_file_resembles(transfer->file, file->bytes, file->tag))
        return FALSE;
    if (file->state == FILE_LANDING) {
        file_index_settle(open->index, file, transfer->file);
        folder_board_count(open->mirror->board,
                           (FileTotals){.fetched_files = 1, .fetched_bytes = file->bytes});
    } else {
        file_index_remove(open->index, file->id);
        folder_board_count(open->mirror->board, (FileTotals){.trashed_files = 1});
    }
    return TRUE;
}

/* Hadoop refuses to read a file whose checksums are those of the one that had its name before. */
static gboolean remove_checksums(const Move *move, GError **error)
{
    g_autofree char *name = file_checksum_name(move->file->name);
    if (!g_hash_table_remove(move->open->listing->others, name))
        return TRUE;
    g_autofree char *location = location_of_file(move->open->location, name);
    return storage_remove(move->open->mirror->host->storage, location, 0, error);
}

static gboolean add_transfer(const Move *move, GPtrArray *transfers, GError **error)
{
    OpenFolder *open = move->open;
    const IndexedFile *file = move->file;
    if (!remove_checksums(move, error) ||
        (file->state == FILE_LANDING && !make_parent(open, file, error)))
        return FALSE;
    char *place = location_of_file(open->location, file->name);
    if (file->state == FILE_LANDING)
        transfers_add(transfers, mirror_locate_incoming(open->mirror, open->index->path, file->id),
                      place, (gpointer)move);
    else
        transfers_add(transfers, place, g_strdup(file->trash), (gpointer)move);
    return TRUE;
}

static gboolean make_moves(const Mirror *mirror, const Move *moves, guint count, GError **error)
{
    g_autoptr(GPtrArray) transfers = transfers_new();
    for (guint i = 0; i < count; i++) {
        if (!add_transfer(&moves[i], transfers, error))
            return FALSE;
    }
    storage_move(mirror->host->storage, transfers);
    gboolean is_as_planned = TRUE;
    FOR_EACH (const Transfer, transfer, transfers) {
        const Move *move = transfer->owner;
        if (transfer->error == NULL) {
            is_as_planned &= finish_move(move, transfer);
        } else if (error_status(transfer->error) == SKEP_CONFLICT) {
            /* What has the name is another file, and must not be taken for this one. */
            g_clear_pointer(&move->file->trash, g_free);
            if (move->file->state == FILE_LANDING)
                move->file->state = FILE_WANTED;
            move->open->index->is_changed = TRUE;
        }
    }
    g_autoptr(GError) problem = NULL;
    if (!transfers_check(transfers, &problem))
        return error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
    return is_as_planned || error_set(error, SKEP_UNAVAILABLE, CHANGED_MEANWHILE);
}

enum { TURNS_PER_PHASE = 100, MAX_CLEARINGS = 5 };

/* As in Hive's own overwrite, old rows go before new ones come. A history must stay readable. */
static int turn_of(const OpenFolder *open, const IndexedFile *file)
{
    int rank = open_folder_has_history(open) ? file_landing_rank(file->name) : 0;
    if (file->state == FILE_LANDING)
        return rank;
    gboolean is_early = file->goes_first || !open_folder_has_history(open);
    return (is_early ? -TURNS_PER_PHASE : TURNS_PER_PHASE) - rank;
}

static int compare_moves(gconstpointer a, gconstpointer b)
{
    const Move *left = a;
    const Move *right = b;
    int by_name = strcmp(left->file->name, right->file->name);
    return left->turn - right->turn ?: left->turn < 0 ? -by_name : by_name;
}

static gboolean move_all(const Mirror *mirror, const GPtrArray *folders, GError **error)
{
    g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(Move));
    FOR_EACH (OpenFolder, open, folders) {
        FOR_EACH_NODE (node, open->index->files) {
            IndexedFile *file = g_tree_node_value(node);
            if (file->state == FILE_LANDING ||
                (file->state == FILE_UNWANTED && file->trash != NULL))
                g_array_append_vals(array, &(Move){open, file, turn_of(open, file)}, 1);
        }
    }
    g_array_sort(array, compare_moves);
    const Move *moves = (Move *)(void *)array->data;
    for (guint start = 0, end = 1; start < array->len; start = end++) {
        while (end < array->len && moves[end].turn == moves[start].turn &&
               !file_lands_alone(moves[end].file->name))
            end++;
        if (!make_moves(mirror, moves + start, end - start, error))
            return FALSE;
    }
    return TRUE;
}

/* An object store has no empty folder unless one is made, and a missing folder is a fault. */
static gboolean keep_folder(OpenFolder *open, GError **error)
{
    gboolean was_unmade = (open->index->flags & INDEX_IS_UNMADE) != 0;
    gboolean needs_making = open->listing->is_there ? g_tree_nnodes(open->listing->files) > 0 &&
                                                          !g_tree_lookup(open->listing->files, "")
                                                    : was_unmade;
    if (needs_making && g_tree_nnodes(open->index->files) == 0 &&
        !make_folder(open, "", open->model_zone, error))
        return FALSE;
    open->index->flags &= ~(guint)INDEX_IS_UNMADE;
    open->index->is_changed |= was_unmade;
    return TRUE;
}

/* No agreed commit lands until a listing shows none of the fork's, as a client may add to those. */
static gboolean clear(OpenFolder *open, GError **error)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, open);
    for (guint round = 0; placement_plan_clearing(open); round++) {
        if (round == MAX_CLEARINGS)
            return error_set(error, SKEP_UNAVAILABLE, CHANGED_MEANWHILE);
        if (!open_folder_save(open, error) || !move_all(open->mirror, alone, error) ||
            !conflicts_list_and_judge(open, error))
            return FALSE;
    }
    return TRUE;
}

/* The metastore has made the folder its own meanwhile. Landing makes it like the origin's. */
static gboolean remove_if_late_and_empty(OpenFolder *open, GError **error)
{
    Listing *listing = open->listing;
    if (!open->is_late || g_hash_table_size(open->fetched) == 0 || !listing->is_there ||
        g_tree_nnodes(listing->files) + g_hash_table_size(listing->others) > 0 ||
        file_index_expects_files(open->index))
        return TRUE;
    file_index_set_flag(open->index, INDEX_IS_UNMADE, TRUE);
    if (!open_folder_save(open, error))
        return FALSE;
    storage_remove(open->mirror->host->storage, open->location, SKEP_REMOVE_EMPTY, NULL);
    listing->is_there = FALSE;
    return TRUE;
}

static gboolean plan(const GPtrArray *pending, GPtrArray *planned, GError **error)
{
    FOR_EACH (OpenFolder, open, pending) {
        if ((g_hash_table_size(open->fetched) > 0 && !conflicts_list_and_judge(open, error)) ||
            !clear(open, error))
            return FALSE;
        if (is_held_up(open))
            continue;
        if (!remove_if_late_and_empty(open, error))
            return FALSE;
        if (placement_plan(open))
            g_ptr_array_add(planned, open);
        else if (open->obstacle == NULL)
            error_set(&open->obstacle, SKEP_UNAVAILABLE, "more of its files must be fetched");
    }
    return TRUE;
}

/* Whatever stays pending after the moves, a client may have had a hand in. */
static gboolean review(const GPtrArray *planned, GError **error)
{
    FOR_EACH (OpenFolder, open, planned) {
        if (file_index_is_pending(open->index) && !conflicts_list_and_judge(open, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_unwanted(const OpenFolder *open)
{
    FOR_EACH_NODE (node, open->index->files) {
        if (((const IndexedFile *)g_tree_node_value(node))->state == FILE_UNWANTED)
            return TRUE;
    }
    return FALSE;
}

/* Adds the locations of the folders within it that the moves will leave with no file. */
static void add_vacated(const OpenFolder *open, GPtrArray *vacated)
{
    g_autoptr(GHashTable) left = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->name != NULL)
            folders_add_parents(file->state == FILE_UNWANTED && file->trash != NULL ? left : kept,
                                file->name);
    }
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(left), (GCompareFunc)g_strcmp0);
    for (const GList *name = names; name != NULL; name = name->next) {
        if (!g_hash_table_contains(kept, name->data))
            g_ptr_array_add(vacated, location_of_file(open->location, name->data));
    }
}

static gboolean carry_out(const Mirror *mirror, const GPtrArray *planned, GError **error)
{
    if (!open_folders_save(mirror, planned, error))
        return FALSE;
    g_autoptr(GPtrArray) vacated = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const OpenFolder, open, planned) {
        if (!open_folder_has_history(open))
            add_vacated(open, vacated);
    }
    if (!move_all(mirror, planned, error)) {
        review(planned, NULL);
        return FALSE;
    }
    FOR_EACH (const char, location, vacated)
        folder_remove_if_emptied(mirror->host->storage, location);
    if (!review(planned, error))
        return FALSE;
    FOR_EACH (const OpenFolder, open, planned) {
        if (has_unwanted(open))
            return error_set(error, SKEP_UNAVAILABLE, CHANGED_MEANWHILE);
    }
    return TRUE;
}

static gboolean land(const Mirror *mirror, const GPtrArray *folders, guint options, GError **error)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    FOR_EACH (OpenFolder, open, folders) {
        if (file_index_is_pending(open->index) && !is_held_up(open))
            g_ptr_array_add(pending, open);
    }
    fetch(mirror, pending, options);
    g_autoptr(GPtrArray) planned = g_ptr_array_new();
    if (!check_obstacles(pending, options, error) || !plan(pending, planned, error) ||
        !carry_out(mirror, planned, error))
        return FALSE;
    FOR_EACH (OpenFolder, open, folders) {
        if (!keep_folder(open, error))
            return FALSE;
    }
    return check_obstacles(pending, options, error);
}

static gboolean land_and_save(const Mirror *mirror, const GPtrArray *folders, guint options,
                              GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (land(mirror, folders, options, &problem))
        return open_folders_save(mirror, folders, error);
    FOR_EACH (OpenFolder, open, folders) {
        if (open->obstacle == NULL && file_index_is_pending(open->index))
            note_obstacle(open, problem);
    }
    return open_folders_save(mirror, folders, error) &&
           ((options & INTAKE_LEAVES_UNREACHABLE) != 0 || error_pass_on(error, &problem));
}

static gboolean any_is_pending(const GPtrArray *folders)
{
    FOR_EACH (const OpenFolder, open, folders) {
        if (file_index_is_pending(open->index))
            return TRUE;
    }
    return FALSE;
}

gboolean landing_run(const Mirror *mirror, const GPtrArray *folders, guint options, GError **error)
{
    if (!any_is_pending(folders))
        return land_and_save(mirror, folders, options, error);
    if (!folder_board_begin_landing(mirror->board))
        return error_set(error, SKEP_UNAVAILABLE, INCOMING_FOLDER " is being emptied");
    gboolean has_ended = land_and_save(mirror, folders, options, error);
    folder_board_end_landing(mirror->board);
    return has_ended;
}
