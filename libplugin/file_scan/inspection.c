/* Reads each suspect's object again, and then judges its folder as nobody else can change it. */
#include "file_scan/inspection.h"

#include "apply/marks.h"
#include "files/difference.h"
#include "files/intake.h"
#include "files/open_folder.h"
#include "match/path.h"
#include "metastore/reader.h"
#include "state/conflict_list.h"

/* A folder that is still changing at this look is published as it is. */
enum { LAST_LOOK = 3 };

typedef struct {
    Work *work;
    Mirror mirror;
    GTree *folders;      /* Of Folder, by key. */
    GHashTable *by_path; /* The same. */
} Inspector;

static void inspector_clear(Inspector *inspector)
{
    g_clear_pointer(&inspector->folders, g_tree_unref);
    g_clear_pointer(&inspector->by_path, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inspector, inspector_clear)

static gboolean read_folders(Inspector *inspector, Metastore *metastore, ReadSet *read_set)
{
    Work *work = inspector->work;
    g_autoptr(ObjectSet) reading = read_objects(metastore, read_set, &work->error);
    if (reading == NULL)
        return FALSE;
    inspector_clear(inspector);
    inspector->folders = folders_find(work->rules, work->zone, reading);
    inspector->by_path = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_NODE (node, inspector->folders) {
        Folder *folder = g_tree_node_value(node);
        if (!folder->is_parent && !work_is_diverged(work, folder->key))
            g_hash_table_insert(inspector->by_path, folder->path, folder);
    }
    return TRUE;
}

static gboolean inspector_begin(Inspector *inspector, InspectionWork *work, Metastore *metastore)
{
    *inspector = (Inspector){&work->base, .mirror = work_mirror(&work->base)};
    g_autoptr(ReadSet) read_set = read_set_new();
    FOR_EACH (Suspect, suspect, work->suspects) {
        suspect->verdict = VERDICT_UNKNOWN;
        read_set_add_object(read_set, suspect->key);
    }
    if (!read_folders(inspector, metastore, read_set))
        return FALSE;
    /* After a table's move, the faults of its partitions' folders name only the table. */
    gboolean needs_more = FALSE;
    FOR_EACH (const Suspect, suspect, work->suspects) {
        const Folder *named = g_tree_lookup(inspector->folders, suspect->key);
        if (named == NULL || !named->is_parent ||
            path_below_as_spelt(named->path, suspect->path) == NULL)
            continue;
        read_set_select(read_set, *suspect->key, PART_ALL_PARTITIONS);
        needs_more = TRUE;
    }
    return !needs_more || read_folders(inspector, metastore, read_set);
}

/* A call that may still land could move or delete the folders. */
static gboolean must_wait(const Work *work)
{
    return work->is_stale || work->in_doubt->len > 0 ||
           !mirror_is_on(&work->runtime->host, work->rules);
}

static gboolean may_write(const Inspector *inspector, const Folder *folder)
{
    const Work *work = inspector->work;
    return ruleset_may_write(work->rules, work->zone, folder->key->database, folder->key->table);
}

/* Whether it holds what it held at the last look. */
static gboolean note_look(Suspect *suspect, const Listing *listing)
{
    guint64 earlier = suspect->digest;
    suspect->digest = suspect->bytes = 0;
    FOR_EACH_NODE (node, listing->files) {
        const StoredFile *file = g_tree_node_value(node);
        suspect->digest += file_stamp(file->name, file->bytes, file->version);
        suspect->bytes += file->bytes;
    }
    return ++suspect->looks >= LAST_LOOK || suspect->digest == earlier;
}

static Verdict look(const Inspector *inspector, const Folder *folder, Suspect *suspect,
                    GError **error)
{
    const Mirror *mirror = &inspector->mirror;
    g_autoptr(FileIndex) index = file_index_load(mirror, folder->path, error);
    g_autoptr(Listing) listing = index != NULL ? listing_read(mirror, folder->path, error) : NULL;
    Difference difference = {0};
    if (listing == NULL || !difference_estimate(mirror, index, listing, &difference, error))
        return VERDICT_UNKNOWN;
    suspect->is_unindexed = !index->is_stored;
    gboolean is_steady = note_look(suspect, listing);
    if (difference.is_missing) {
        error_set(error, SKEP_NOT_FOUND, FOLDER_IS_MISSING);
        return VERDICT_UNKNOWN;
    }
    if (may_write(inspector, folder))
        return !difference.needs_step  ? VERDICT_SETTLED
               : !is_steady            ? VERDICT_CHANGING
               : difference.is_emptied ? VERDICT_EMPTIED
                                       : VERDICT_CHANGED;
    if (!index->is_stored || difference.added + difference.removed == 0)
        return VERDICT_SETTLED;
    error_set(error, SKEP_CONFLICT, NOT_A_WRITER);
    return VERDICT_UNKNOWN;
}

static Verdict inspect(const Inspector *inspector, Suspect *suspect)
{
    const Mirror *mirror = &inspector->mirror;
    const Folder *folder = g_hash_table_lookup(inspector->by_path, suspect->path);
    if (folder == NULL) {
        for (FaultKind kind = 0; kind < FAULT_KINDS; kind++)
            folder_board_set_fault(mirror->board, kind, suspect->path, NULL, NULL);
        return VERDICT_SETTLED;
    }
    /* With nothing pending, this only puts the index's own faults on the board. */
    g_autoptr(GError) obstacle = NULL;
    if (!intake_resume(mirror, folder, NULL, &obstacle))
        folder_report(mirror, folder, FAULT_UNLANDED, obstacle->message);
    g_autoptr(GError) problem = NULL;
    Verdict verdict = look(inspector, folder, suspect, &problem);
    if (verdict == VERDICT_UNKNOWN || verdict == VERDICT_SETTLED)
        folder_report(mirror, folder, FAULT_UNPUBLISHED, problem != NULL ? problem->message : NULL);
    return verdict;
}

static guint count_pending(const Mirror *mirror, const char *path)
{
    g_autoptr(FileIndex) index = file_index_load(mirror, path, NULL);
    if (index == NULL)
        return 0;
    guint count = 0;
    FOR_EACH_NODE (node, index->files)
        count += ((const IndexedFile *)g_tree_node_value(node))->state != FILE_PRESENT;
    return count;
}

static void add_event(EventBatch *batch, GTree *told, const Key *key, const char *origin)
{
    Key table = key_of_table(key);
    if (g_tree_lookup(told, &table) != NULL)
        return;
    g_tree_insert(told, key_new(table), told);
    event_batch_add_new_files(batch, &table, origin);
}

gboolean work_inspect(Work *base, Metastore *metastore)
{
    InspectionWork *work = (InspectionWork *)base;
    g_auto(Inspector) inspector = {0};
    if (!inspector_begin(&inspector, work, metastore) || must_wait(base))
        return base->error == NULL;
    g_autoptr(EventBatch) events = event_batch_new();
    g_autoptr(GTree) told = key_tree_new(NULL);
    FOR_EACH (Suspect, suspect, work->suspects) {
        guint pending = count_pending(&inspector.mirror, suspect->path);
        suspect->verdict = inspect(&inspector, suspect);
        if (pending > 0 && count_pending(&inspector.mirror, suspect->path) < pending)
            add_event(events, told, suspect->key, base->zone);
    }
    return work_announce_events(base, events);
}

static FileStep *find_step(const Inspector *inspector, Suspect *suspect)
{
    const Folder *folder = g_hash_table_lookup(inspector->by_path, suspect->path);
    g_autoptr(FileStep) step = NULL;
    Difference difference = {0};
    if (folder == NULL || !may_write(inspector, folder) ||
        !difference_find(&inspector->mirror, folder, STEP_IS_UNCALLED, &step, &difference, NULL))
        return NULL;
    /* It was emptied since the last look, so it has not been counted with the others. */
    if (difference.is_emptied && !suspect->may_be_emptied)
        return NULL;
    suspect->verdict = step != NULL ? VERDICT_CHANGED : VERDICT_SETTLED;
    return g_steal_pointer(&step);
}

gboolean work_find_changes(Work *base, Metastore *metastore)
{
    InspectionWork *work = (InspectionWork *)base;
    g_auto(Inspector) inspector = {0};
    if (!inspector_begin(&inspector, work, metastore) || must_wait(base))
        return base->error == NULL;
    g_autoptr(FileSteps) steps = file_steps_new();
    g_autoptr(EventBatch) events = event_batch_new();
    g_autoptr(GTree) told = key_tree_new(NULL);
    FOR_EACH (Suspect, suspect, work->suspects) {
        FileStep *step = find_step(&inspector, suspect);
        if (step == NULL)
            continue;
        g_ptr_array_add(steps, step);
        if ((step->flags & STEP_IS_WHOLE) == 0) /* A first set is no news to this zone. */
            add_event(events, told, suspect->key, base->zone);
    }
    if (!work_announce_events(base, events))
        return FALSE;
    g_autoptr(Change) no_steps = change_new();
    work->change = steps->len > 0 ? change_pack_with(no_steps, file_steps_encode(steps)) : NULL;
    work->conflicts = conflict_updates_find(no_steps, steps, base->zone, base->unix_ms);
    return TRUE;
}

void inspection_work_clear(Work *work)
{
    g_ptr_array_unref(((InspectionWork *)work)->suspects);
    g_bytes_unref(((InspectionWork *)work)->change);
    value_free(((InspectionWork *)work)->conflicts);
}
