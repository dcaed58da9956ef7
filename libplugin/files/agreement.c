/* Says which files a step makes wanted or unwanted, and which are here already. */
#include "files/agreement.h"

#include "files/adoption.h"
#include "files/conflicts.h"
#include "files/file_names.h"
#include "files/intake_options.h"

typedef struct {
    OpenFolder *open;
    FileIndex *index;
    const FileStep *step;
    guint options;
    gboolean has_leftovers; /* Whatever else the folder holds is not the new object's. */
    gboolean restores; /* What this zone lacks of the set was lost, and not removed by a client. */
} Agreement;

static void take_flags(FileIndex *index, const FileStep *step)
{
    index->flags &= ~(guint)(INDEX_IS_ABANDONED | INDEX_IS_DISOWNED);
    if ((step->flags & STEP_IS_WHOLE) != 0)
        index->flags &= ~(guint)(INDEX_IS_PARTIAL | INDEX_IS_UNEQUAL);
    /* A zone that has yet to land its first commit sees no history in its own folder. */
    if (!file_index_is_pending(index))
        index->flags &= ~(guint)(INDEX_HAS_LEFTOVERS | INDEX_IS_EMPTIED | INDEX_HAS_HISTORY);
    index->flags |= (step->flags & STEP_HAS_HISTORY) != 0 ? INDEX_HAS_HISTORY : 0;
    index->is_changed = TRUE;
}

/* Nothing is agreed yet, and several zones may hold the same seeded files. */
static void take_unlisted(FileIndex *index, const FileStep *step)
{
    if (!index->is_stored && !index->is_changed)
        index->flags |= INDEX_HAS_FORGOTTEN;
    take_flags(index, step);
}

/* Those that a new object's origin could not list are still to go. */
static void keep_only_leftovers(FileIndex *index, const FileStep *step)
{
    g_autoptr(GPtrArray) files = tree_values(index->files);
    FOR_EACH (const IndexedFile, file, files) {
        if ((step->flags & STEP_IS_NEW) == 0 || !indexed_file_is_leftover(index, file))
            file_index_remove(index, file->id);
    }
}

void agreement_take_own(OpenFolder *open, const FileStep *step)
{
    FileIndex *index = open->index;
    if ((step->flags & STEP_IS_UNLISTED) != 0) {
        take_unlisted(index, step);
        return;
    }
    FOR_EACH_NODE (node, index->files)
        ((IndexedFile *)g_tree_node_value(node))->follows_overwrite = FALSE;
    if ((step->flags & STEP_IS_WHOLE) != 0)
        keep_only_leftovers(index, step);
    else if (!index->is_stored)
        index->flags |= INDEX_IS_PARTIAL;
    take_flags(index, step);
    file_index_set_flag(index, INDEX_HAS_FORGOTTEN, FALSE);
    index->flags &= ~(guint)(INDEX_IS_OVERWRITTEN | INDEX_IS_EMPTIED);
    index->conflicts &= ~step->conflicts;
    FOR_EACH (const StepFile, file, step->removed)
        file_index_remove(index, file->id);
    FOR_EACH (const StepFile, file, step->added)
        file_index_put(index, (IndexedFile){file->id, FILE_PRESENT, file->bytes, file->name,
                                            file->version, .tag = file->tag});
}

static void compare_bases(const Agreement *agreement)
{
    FileIndex *index = agreement->index;
    if (!index->is_stored && !index->is_changed)
        index->flags |= INDEX_IS_PARTIAL;
    if ((index->flags & INDEX_IS_PARTIAL) == 0)
        file_index_set_flag(index, INDEX_IS_UNEQUAL,
                            file_index_digest(index) != agreement->step->base);
}

/* Without its index, the zone knows the origin's file only by its name and size. */
static void remove_unindexed(const Agreement *agreement)
{
    g_autoptr(GPtrArray) unknown =
        file_index_find_unknown(agreement->index, agreement->open->listing);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (StoredFile, file, unknown)
        g_hash_table_insert(by_name, file->name, file);
    gboolean is_unsure = FALSE;
    FOR_EACH (const StepFile, removed, agreement->step->removed) {
        if (g_tree_lookup(agreement->index->files, &removed->id) != NULL)
            continue;
        is_unsure |= file_name_is_generic(removed->name) && unknown->len > 0;
        const StoredFile *file = g_hash_table_lookup(by_name, removed->name);
        if (file != NULL && file->bytes == removed->bytes)
            file_index_discard(agreement->index, file)->goes_first = FALSE;
        else
            is_unsure |= file_has_rows(removed->name);
    }
    if (is_unsure)
        open_folder_note_conflict(agreement->open, CONFLICT_LOST_INDEX);
}

/* Whether the step is an overwrite. */
static gboolean take_removals(const Agreement *agreement)
{
    if ((agreement->index->flags & INDEX_IS_PARTIAL) != 0)
        remove_unindexed(agreement);
    gboolean removes_rows = (agreement->step->flags & STEP_REPLACES) != 0;
    FOR_EACH (const StepFile, removed, agreement->step->removed) {
        removes_rows |= file_has_rows(removed->name);
        IndexedFile *file = g_tree_lookup(agreement->index->files, &removed->id);
        if (file != NULL && file->state == FILE_WANTED)
            file_index_remove(agreement->index, removed->id);
        else if (file != NULL)
            file->state = FILE_UNWANTED;
    }
    return removes_rows && !agreement->restores;
}

/* A listing can show a part of an overwrite as an insert. The whole then wins or loses together. */
static void join_first_part(const Agreement *agreement)
{
    FOR_EACH_NODE (node, agreement->index->files) {
        IndexedFile *file = g_tree_node_value(node);
        file->replaces |= file->follows_overwrite && file->state != FILE_UNWANTED &&
                          g_strcmp0(file->source_zone, agreement->step->origin) == 0;
    }
}

static GHashTable *find_members(const FileStep *step)
{
    GHashTable *members = g_hash_table_new(g_int64_hash, g_int64_equal);
    FOR_EACH (StepFile, file, step->added)
        g_hash_table_add(members, &file->id);
    return members;
}

/* A zone that has lost its index gives new ids, also to files that a client has removed here. */
static void renumber_removed(const Agreement *agreement)
{
    FileIndex *index = agreement->index;
    g_autoptr(GHashTable) members = find_members(agreement->step);
    g_autoptr(GHashTable) strangers = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (StepFile, file, agreement->step->added) {
        if (g_tree_lookup(index->files, &file->id) == NULL)
            g_hash_table_insert(strangers, file->name, file);
    }
    gboolean is_unsure = FALSE;
    g_autoptr(GPtrArray) files = tree_values(index->files);
    FOR_EACH (const IndexedFile, file, files) {
        if (file->state != FILE_PRESENT || g_hash_table_contains(members, &file->id) ||
            indexed_file_find(file, agreement->open->listing) != NULL)
            continue;
        is_unsure |= file_name_is_generic(file->name) && g_hash_table_size(strangers) > 0;
        const StepFile *namesake = g_hash_table_lookup(strangers, file->name);
        if (namesake == NULL || namesake->bytes != file->bytes)
            continue;
        IndexedFile renumbered = *file;
        renumbered.id = namesake->id;
        file_index_put(index, renumbered);
    }
    if (is_unsure)
        open_folder_note_conflict(agreement->open, CONFLICT_LOST_INDEX);
}

/*
 * A file that a whole set lacks is not known to have been removed. So the index only forgets it,
 * and the zone's next step publishes it again.
 */
static void keep_only_members(const Agreement *agreement)
{
    g_autoptr(GHashTable) members = find_members(agreement->step);
    g_autoptr(GPtrArray) files = tree_values(agreement->index->files);
    FOR_EACH (const IndexedFile, file, files) {
        gboolean is_member = g_hash_table_contains(members, &file->id);
        gboolean is_here = indexed_file_find(file, agreement->open->listing) != NULL;
        if (is_here && !is_member && file->state == FILE_PRESENT)
            agreement->index->flags |= INDEX_HAS_FORGOTTEN;
        if (!is_member && !agreement->restores && file->state == FILE_PRESENT &&
            file->version[0] != '\0' && file_has_rows(file->name))
            open_folder_note_conflict(agreement->open, CONFLICT_LOST_INDEX);
        gboolean is_in_doubt = (agreement->options & INTAKE_COMPARES_CONTENT) != 0 ||
                               (agreement->restores && !is_here);
        if (file->state == FILE_UNWANTED ? is_member || (agreement->restores && !is_here)
                                         : !is_member || is_in_doubt)
            file_index_remove(agreement->index, file->id);
    }
}

/* Two inserts can give the same name and the same rows, and then both count. */
static gboolean may_adopt(const Agreement *agreement, const StepFile *file)
{
    return (agreement->step->flags & (STEP_IS_WHOLE | STEP_IS_UNCALLED)) != 0 ||
           (agreement->index->flags & (INDEX_IS_UNEQUAL | INDEX_HAS_FORGOTTEN)) != 0 ||
           !file_name_is_generic(file->name);
}

/* A zone whose index was an old copy publishes again the files that it has landed since. */
static void forget_namesakes(const Agreement *agreement)
{
    g_autoptr(GHashTable) added = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (StepFile, file, agreement->step->added)
        g_hash_table_insert(added, file->name, file);
    g_autoptr(GPtrArray) files = tree_values(agreement->index->files);
    FOR_EACH (const IndexedFile, file, files) {
        const StepFile *namesake = g_hash_table_lookup(added, file->name);
        if (file->state == FILE_PRESENT && namesake != NULL && namesake->bytes == file->bytes &&
            indexed_file_find(file, agreement->open->listing) != NULL)
            file_index_remove(agreement->index, file->id);
    }
}

/* Without its call, an insert looks like a file that somebody has copied to both zones. */
static gboolean may_be_second_insert(const Agreement *agreement, const StepFile *file)
{
    return (agreement->step->flags & (STEP_IS_WHOLE | STEP_IS_UNCALLED)) == STEP_IS_UNCALLED &&
           file_name_is_generic(file->name) && file_has_rows(file->name) &&
           !open_folder_has_history(agreement->open);
}

static gboolean take_additions(const Agreement *agreement, gboolean replaces, GHashTable *former,
                               GError **error)
{
    FileIndex *index = agreement->index;
    g_autoptr(Adoption) adoption =
        adoption_new(agreement->open, agreement->step, agreement->options, former);
    gboolean follows_overwrite = conflicts_is_overwritten(agreement->open);
    FOR_EACH (const StepFile, file, agreement->step->added) {
        const IndexedFile *known = g_tree_lookup(index->files, &file->id);
        const StoredFile *own = NULL;
        if (known != NULL && known->state != FILE_WANTED)
            continue;
        if (may_adopt(agreement, file) && !adoption_find(adoption, file, &own, error))
            return FALSE;
        IndexedFile wanted = {file->id,
                              FILE_WANTED,
                              file->bytes,
                              .name = own != NULL ? own->name : file->name,
                              .source_zone = agreement->step->origin,
                              .source_name = file->name,
                              .source_tag = file->tag,
                              .replaces = known != NULL ? known->replaces : replaces,
                              .follows_overwrite = follows_overwrite};
        IndexedFile *indexed = file_index_put(index, wanted);
        if (own == NULL)
            continue;
        if (may_be_second_insert(agreement, file))
            open_folder_note_conflict(agreement->open, CONFLICT_EQUAL_FILES);
        file_index_settle(index, indexed, own);
        folder_board_count(agreement->open->mirror->board, (FileTotals){.adopted_files = 1});
    }
    return TRUE;
}

static gboolean meets_leftovers(const FileIndex *index, const FileStep *step)
{
    return (step->flags & STEP_IS_NEW) != 0 &&
           ((step->folder.is_managed && step->folder.key->kind == SKEP_OBJECT_TABLE) ||
            (index->flags & INDEX_IS_DISOWNED) != 0);
}

/* Where this zone's own files do not count, one with an agreed file's name is an old copy of it. */
static gboolean discard_extras(const Agreement *agreement, GError **error)
{
    const OpenFolder *open = agreement->open;
    gboolean is_leftover = agreement->has_leftovers;
    gboolean discards_all = is_leftover || (agreement->options & INTAKE_REMOVES_EXTRA) != 0;
    if (!discards_all && open->may_write && (agreement->options & INTAKE_RESTORES) == 0)
        return TRUE;
    g_autoptr(GPtrArray) extras =
        file_index_find_new(open->mirror, open->index, open->listing, error);
    if (extras == NULL)
        return FALSE;
    g_autoptr(GHashTable) agreed = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const StepFile, file, agreement->step->added)
        g_hash_table_add(agreed, file->name);
    FOR_EACH (const StoredFile, file, extras) {
        if (discards_all || g_hash_table_contains(agreed, file->name))
            file_index_discard(open->index, file);
    }
    if (is_leftover && extras->len > 0) {
        open->index->flags |= INDEX_HAS_LEFTOVERS;
        folder_warn(open->mirror, &open->folder, LEFTOVER_FOLDER);
    }
    return TRUE;
}

/* A file that a client removes while it is compared would otherwise be fetched again. */
static gboolean check_none_removed(const OpenFolder *open, GError **error)
{
    g_autoptr(Listing) now = listing_read_at(open->mirror->host->storage, open->location, error);
    if (now == NULL)
        return FALSE;
    FOR_EACH_NODE (node, open->listing->files) {
        const StoredFile *was = g_tree_node_value(node);
        const StoredFile *is = g_tree_lookup(now->files, was->name);
        if (is == NULL || !g_str_equal(is->version, was->version))
            return error_set(error, SKEP_UNAVAILABLE, CHANGED_MEANWHILE);
    }
    return TRUE;
}

/* A new object gets all its files, unless a client has replaced them here since they were agreed.
 */
static gboolean restores(const OpenFolder *open, const FileStep *step, guint options)
{
    return (options & INTAKE_RESTORES) != 0 ||
           ((step->flags & STEP_IS_NEW) != 0 &&
            (meets_leftovers(open->index, step) || !conflicts_is_overwritten(open)));
}

gboolean agreement_take(OpenFolder *open, const FileStep *step, guint options, GError **error)
{
    if ((step->flags & STEP_IS_UNLISTED) != 0) {
        take_unlisted(open->index, step);
        return TRUE;
    }
    gboolean is_whole = (step->flags & STEP_IS_WHOLE) != 0;
    const Agreement agreement = {open,
                                 open->index,
                                 step,
                                 options,
                                 meets_leftovers(open->index, step),
                                 is_whole && restores(open, step, options)};
    open->is_unused |= agreement.restores && step->folder.key->kind == SKEP_OBJECT_TABLE &&
                       (step->flags & STEP_IS_NEW) != 0;
    if (!is_whole)
        compare_bases(&agreement);
    take_flags(open->index, step);
    if (agreement.restores)
        open->index->flags = (open->index->flags | INDEX_IS_UNMADE) &
                             ~(guint)(INDEX_IS_OVERWRITTEN | INDEX_IS_EMPTIED);
    gboolean replaces = take_removals(&agreement);
    if (replaces)
        join_first_part(&agreement);
    gboolean may_renumber = is_whole || (open->index->flags & INDEX_IS_UNEQUAL) != 0;
    gboolean renumbers = may_renumber && !agreement.restores && open->may_write &&
                         g_tree_nnodes(open->index->files) > 0;
    gboolean is_made_again = (step->flags & STEP_IS_NEW) != 0 && !agreement.has_leftovers &&
                             (options & INTAKE_RESTORES) == 0;
    g_autoptr(GHashTable) former =
        renumbers || is_made_again ? file_index_find_listed(open->index, open->listing) : NULL;
    if (renumbers)
        renumber_removed(&agreement);
    if (is_whole)
        keep_only_members(&agreement);
    else if ((open->index->flags & INDEX_IS_UNEQUAL) != 0)
        forget_namesakes(&agreement);
    if (!take_additions(&agreement, replaces, former, error))
        return FALSE;
    if ((open->index->flags & INDEX_HAS_FORGOTTEN) != 0) {
        g_autoptr(GPtrArray) unknown = file_index_find_unknown(open->index, open->listing);
        file_index_set_flag(open->index, INDEX_HAS_FORGOTTEN, unknown->len > 0);
    }
    return (!renumbers || check_none_removed(open, error)) &&
           ((!is_whole && open->may_write) || discard_extras(&agreement, error));
}
