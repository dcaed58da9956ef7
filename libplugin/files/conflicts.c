/* Tells Skep's own moves from a client's, and decides between two overwrites or two histories. */
#include "files/conflicts.h"

#include <string.h>

#include "files/file_names.h"

/* Sets `*file` to the one at `location`, which may be NULL; or to NULL. */
static gboolean look_at(const OpenFolder *open, const char *location, StoredFile **file,
                        GError **error)
{
    g_autoptr(Listing) listing =
        location != NULL ? listing_read_at(open->mirror->host->storage, location, error) : NULL;
    *file = listing != NULL ? g_tree_lookup(listing->files, "") : NULL;
    if (*file != NULL)
        g_tree_steal(listing->files, "");
    return location == NULL || listing != NULL;
}

/* Of the rows that clients have written and no step has published. 0 if there are none. */
static guint64 digest_new_rows(const OpenFolder *open)
{
    guint64 digest = 0;
    g_autoptr(GPtrArray) unknown = file_index_find_unknown(open->index, open->listing);
    FOR_EACH (const StoredFile, file, unknown) {
        if (file_has_rows(file->name))
            digest += 1 + g_str_hash(file->name) + ((guint64)g_str_hash(file->version) << 24);
    }
    return digest;
}

static gboolean is_removed_by_client(const OpenFolder *open, const IndexedFile *file)
{
    return file->state == FILE_PRESENT && file->version[0] != '\0' && file_has_rows(file->name) &&
           indexed_file_find(file, open->listing) == NULL;
}

static gboolean has_removed_rows(const OpenFolder *open)
{
    FOR_EACH_NODE (node, open->index->files) {
        if (is_removed_by_client(open, g_tree_node_value(node)))
            return TRUE;
    }
    return FALSE;
}

gboolean conflicts_is_overwritten(const OpenFolder *open)
{
    return open->may_write && has_removed_rows(open) && digest_new_rows(open) != 0;
}

/* Rows that have just landed do not count: a client may have emptied the folder before that. */
static gboolean keeps_agreed_rows(const OpenFolder *open)
{
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (!file->replaces && !file->fills && file_has_rows(file->name) &&
            indexed_file_find(file, open->listing) != NULL)
            return TRUE;
    }
    return FALSE;
}

/* The file that is to give up the name may have the same bytes. */
static void recognize_landed(OpenFolder *open)
{
    g_autoptr(GHashTable) old = file_index_find_listed(open->index, open->listing);
    FOR_EACH_NODE (node, open->index->files) {
        IndexedFile *file = g_tree_node_value(node);
        const StoredFile *stored = g_tree_lookup(open->listing->files, file->name);
        if (file->state == FILE_LANDING && !g_hash_table_contains(old, stored) &&
            stored_file_resembles(stored, file->bytes, file->tag))
            file_index_settle(open->index, file, stored);
    }
}

/*
 * One that is in neither place was landed and then overwritten. One that still waits is landed
 * again, although an object store may have made the first half of its move.
 */
static gboolean recover_landings(OpenFolder *open, gboolean *is_unclear, GError **error)
{
    recognize_landed(open);
    gboolean has_new_rows = digest_new_rows(open) != 0;
    gboolean may_be_overwritten = open->may_write && !open_folder_has_history(open) &&
                                  (has_new_rows || !keeps_agreed_rows(open));
    FOR_EACH_NODE (node, open->index->files) {
        IndexedFile *file = g_tree_node_value(node);
        if (file->state != FILE_LANDING)
            continue;
        g_autofree char *incoming =
            mirror_locate_incoming(open->mirror, open->index->path, file->id);
        g_autoptr(StoredFile) waiting = NULL;
        if (!look_at(open, incoming, &waiting, error))
            return FALSE;
        *is_unclear |= waiting != NULL && may_be_overwritten && has_new_rows;
        if (waiting == NULL && may_be_overwritten) {
            /* No file resembles it, even after a move. */
            file_index_settle(open->index, file,
                              &(StoredFile){.version = (char *)"gone", .tag = (char *)"gone"});
        } else {
            file->state = FILE_WANTED;
            open->index->is_changed = TRUE;
        }
    }
    return TRUE;
}

static gboolean is_listed(const void *listing, const char *name)
{
    return g_tree_lookup(((const Listing *)listing)->files, name) != NULL;
}

/* A client had put a new file in the place of an unwanted one, and that went to the trash. */
static gboolean take_back(OpenFolder *open, const IndexedFile *file, const StoredFile *trashed,
                          GError **error)
{
    const StoredFile *holder = g_tree_lookup(open->listing->files, file->name);
    if (stored_file_resembles(holder, trashed->bytes, trashed->tag) ||
        (holder != NULL && !file_has_rows(file->name)))
        return TRUE;
    g_autofree char *name = file_free_name(file->name, is_listed, open->listing);
    g_autoptr(GPtrArray) transfers = transfers_new();
    transfers_add(transfers, g_strdup(file->trash), location_of_file(open->location, name), NULL);
    storage_move(open->mirror->host->storage, transfers);
    g_autoptr(GError) problem = NULL;
    return transfers_check(transfers, &problem)
               ? open_folder_list(open, error)
               : error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
}

/* Forgets the unwanted files that have gone, and says whether a client took rows among them. */
static gboolean forget_removed(OpenFolder *open, gboolean *is_overwritten, gboolean *is_unclear,
                               GError **error)
{
    g_autoptr(GPtrArray) files = tree_values(open->index->files);
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    FOR_EACH (IndexedFile, file, files) {
        if (file->state != FILE_UNWANTED)
            continue;
        if (indexed_file_find(file, open->listing) != NULL) {
            open->index->is_changed |= file->trash != NULL;
            g_clear_pointer(&file->trash, g_free);
            continue;
        }
        g_autoptr(StoredFile) trashed = NULL;
        if (!look_at(open, file->trash, &trashed, error))
            return FALSE;
        gboolean is_trashed = stored_file_resembles(trashed, file->bytes, file->tag);
        if (trashed != NULL && !is_trashed && !take_back(open, file, trashed, error))
            return FALSE;
        *is_unclear |= trashed != NULL && !is_trashed && file_has_rows(file->name);
        *is_overwritten |= !is_trashed && file_has_rows(file->name) &&
                           !indexed_file_is_leftover(open->index, file);
        g_ptr_array_add(gone, file);
    }
    FOR_EACH (const IndexedFile, file, gone)
        file_index_remove(open->index, file->id);
    return TRUE;
}

/* The zone's next step then removes the earlier overwrite's files everywhere. */
static void supersede_overwrite(OpenFolder *open)
{
    g_autoptr(GPtrArray) files = tree_values(open->index->files);
    FOR_EACH (IndexedFile, file, files) {
        if (!file->replaces || file->state == FILE_UNWANTED)
            continue;
        const StoredFile *landed = indexed_file_find(file, open->listing);
        if (landed != NULL)
            file_index_discard(open->index, landed);
        if (landed != NULL || file->state == FILE_WANTED)
            open_folder_note_conflict(open, CONFLICT_OVERWRITES);
        file->replaces = FALSE;
        file_index_settle(open->index, file, NULL);
    }
}

/* Files that were landed in the course of it show that a client has overwritten it since. */
static gboolean is_overwrite_broken(const OpenFolder *open)
{
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->replaces && is_removed_by_client(open, file))
            return TRUE;
    }
    return FALSE;
}

static gboolean awaits_overwrite(const FileIndex *index)
{
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->replaces && file->state == FILE_WANTED)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_overwrite(const FileIndex *index)
{
    FOR_EACH_NODE (node, index->files) {
        if (((const IndexedFile *)g_tree_node_value(node))->replaces)
            return TRUE;
    }
    return FALSE;
}

static void end_overwrite(OpenFolder *open)
{
    FileIndex *index = open->index;
    if ((index->flags & INDEX_IS_EMPTIED) != 0 && has_overwrite(index))
        open_folder_note_conflict(open, CONFLICT_TRUNCATION);
    FOR_EACH_NODE (node, index->files) {
        IndexedFile *file = g_tree_node_value(node);
        index->is_changed |= file->replaces;
        file->replaces = FALSE;
    }
    file_index_set_flag(index, INDEX_IS_BEING_REPLACED, FALSE);
    file_index_set_flag(index, INDEX_IS_EMPTIED, FALSE);
}

/* A truncation alone gives way to an overwrite, which destroys less. */
static void judge_overwrites(OpenFolder *open, gboolean is_overwritten, gboolean is_unclear)
{
    FileIndex *index = open->index;
    guint64 new_rows = digest_new_rows(open);
    if (is_overwritten && new_rows != 0 && !has_overwrite(index))
        open_folder_note_conflict(open, CONFLICT_TRUNCATION);
    gboolean is_broken = is_overwrite_broken(open);
    is_overwritten |= is_broken || (index->flags & (INDEX_IS_OVERWRITTEN | INDEX_IS_EMPTIED)) != 0;
    /* While Skep is replacing them, what a client has rewritten may be only a part of the rows. */
    is_overwritten |= (index->flags & INDEX_IS_BEING_REPLACED) == 0 && awaits_overwrite(index) &&
                      conflicts_is_overwritten(open);
    file_index_set_flag(index, INDEX_IS_OVERWRITTEN, is_overwritten && new_rows != 0);
    file_index_set_flag(index, INDEX_IS_EMPTIED, is_overwritten && new_rows == 0);
    if (is_broken || (index->flags & INDEX_IS_OVERWRITTEN) != 0)
        supersede_overwrite(open);
    else if ((index->flags & INDEX_IS_BEING_REPLACED) != 0 && new_rows != 0)
        is_unclear |= new_rows != index->new_rows;
    if (is_unclear)
        open_folder_note_conflict(open, CONFLICT_LANDING);
    index->new_rows = new_rows;
}

static gboolean are_rows_arriving(const FileIndex *index)
{
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->fills || (file->state == FILE_WANTED && file_has_rows(file->source_name)))
            return TRUE;
    }
    return FALSE;
}

/* Rows that were removed show an overwrite, and rows that stay an insert. Here there are neither.
 */
static void judge_first_rows(OpenFolder *open)
{
    const FileIndex *index = open->index;
    if ((index->new_rows != 0 || open->listing->has_running_job) &&
        (index->flags & INDEX_IS_BEING_REPLACED) == 0 && are_rows_arriving(index) &&
        !open_folder_keeps_rows(open) && !has_removed_rows(open))
        open_folder_note_conflict(open, file_index_is_partial(index) ? CONFLICT_LOST_INDEX
                                                                     : CONFLICT_EMPTY_FOLDER);
}

/* The first rows may be an overwrite's, of which a client's overwrite has then removed only a part.
 */
static void judge_broken_filling(OpenFolder *open)
{
    gboolean has_lost = FALSE;
    gboolean has_rest = FALSE;
    FOR_EACH_NODE (node, open->index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        gboolean is_removed = is_removed_by_client(open, file);
        has_lost |= file->fills && is_removed;
        has_rest |= file->state == FILE_WANTED ? file_has_rows(file->source_name)
                                               : file->fills && !is_removed;
    }
    if (has_lost && has_rest)
        open_folder_note_conflict(open, CONFLICT_LANDING);
}

static void end_filling_if_whole(FileIndex *index)
{
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->state == FILE_WANTED && file_has_rows(file->source_name))
            return;
    }
    FOR_EACH_NODE (node, index->files) {
        IndexedFile *file = g_tree_node_value(node);
        index->is_changed |= file->fills;
        file->fills = FALSE;
    }
}

static gboolean is_as_late(const char *name, const IndexedFile *commit)
{
    return strcmp(file_last_segment(name), file_last_segment(commit->source_name)) >= 0;
}

static const IndexedFile *find_first_wanted_commit(const FileIndex *index)
{
    const IndexedFile *first = NULL;
    FOR_EACH_NODE (node, index->files) {
        const IndexedFile *file = g_tree_node_value(node);
        if (file->state == FILE_WANTED && file_is_commit(file->source_name) &&
            (first == NULL || !is_as_late(file->source_name, first)))
            first = file;
    }
    return first;
}

/*
 * Delta's commits are numbered, so a fork has reached an agreed number. Hudi's go by the time, so
 * any unknown one is of a fork, unless the index was lost.
 */
static gboolean is_of_fork(const FileIndex *index, const char *name, const IndexedFile *agreed)
{
    return is_as_late(name, agreed) ||
           (!file_is_delta_commit(name) && (index->flags & INDEX_IS_PARTIAL) == 0);
}

/* What a client has cleaned away here, a commit that it did not know may still need. */
static void want_again(OpenFolder *open, const char *zone)
{
    FOR_EACH_NODE (node, open->index->files) {
        IndexedFile *file = g_tree_node_value(node);
        if (file->state != FILE_PRESENT || indexed_file_find(file, open->listing) != NULL)
            continue;
        file->state = FILE_WANTED;
        g_free(file->source_zone);
        file->source_zone = g_strdup(zone);
        g_free(file->source_name);
        file->source_name = g_strdup(file->name);
        g_clear_pointer(&file->source_tag, g_free);
        open->index->is_changed = TRUE;
    }
}

/* Newer data is that of a write under way, which may yet commit on the agreed history. */
static gboolean set_fork_aside(OpenFolder *open, GError **error)
{
    const IndexedFile *agreed = find_first_wanted_commit(open->index);
    if (agreed == NULL)
        return TRUE;
    want_again(open, agreed->source_zone);
    g_autoptr(GPtrArray) unknown =
        file_index_find_new(open->mirror, open->index, open->listing, error);
    if (unknown == NULL)
        return FALSE;
    const StoredFile *last = NULL;
    FOR_EACH (const StoredFile, file, unknown) {
        if (file_is_commit(file->name) && is_of_fork(open->index, file->name, agreed) &&
            (last == NULL || file->modified_ms > last->modified_ms))
            last = file;
    }
    if (last == NULL)
        return TRUE;
    /* Without its index, the zone cannot tell the fork's data from the agreed. Readers can. */
    gboolean is_partial = (open->index->flags & (INDEX_IS_PARTIAL | INDEX_HAS_FORGOTTEN)) != 0;
    FOR_EACH (const StoredFile, file, unknown) {
        if (is_partial ? file_lands_alone(file->name) && is_as_late(file->name, agreed)
                       : file_is_of_history(file->name) || file->modified_ms <= last->modified_ms)
            file_index_discard(open->index, file);
    }
    open_folder_note_conflict(open, CONFLICT_FORK);
    return TRUE;
}

gboolean conflicts_judge(OpenFolder *open, GError **error)
{
    if (!file_index_is_pending(open->index) || (open->may_write && open_folder_is_missing(open)))
        return TRUE;
    gboolean is_overwritten = FALSE;
    gboolean is_unclear = FALSE;
    if (!recover_landings(open, &is_unclear, error) ||
        !forget_removed(open, &is_overwritten, &is_unclear, error))
        return FALSE;
    if (open_folder_has_history(open) && !set_fork_aside(open, error))
        return FALSE;
    if (!open_folder_has_history(open) && open->may_write) {
        judge_overwrites(open, is_overwritten, is_unclear);
        judge_first_rows(open);
        judge_broken_filling(open);
    }
    if (!awaits_overwrite(open->index))
        end_overwrite(open);
    end_filling_if_whole(open->index);
    return TRUE;
}

gboolean conflicts_list_and_judge(OpenFolder *open, GError **error)
{
    return open_folder_list(open, error) && conflicts_judge(open, error);
}
