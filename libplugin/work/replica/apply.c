/*
 * The usual apply, from top to bottom. The zone has applied the earlier changes to these names.
 *
 *   1. Open the change, with this zone's paths.
 *   2. Join the changes that are queued behind it, where they make one change with it.
 *   3. Land their files, where a rule mirrors them (files.c).
 *   4. Save that the change is being applied.
 *   5. Have the applier (apply/applier.h) make each step, or mark its object diverged.
 *   6. Verify what the metastore did to folders, tell query engines, and save that it is done.
 *
 * Late calls, leftovers of earlier changes and resuming after a crash are in recovery.c.
 */
#include "work/replica/apply.h"

#include "apply/leftovers.h"
#include "apply/marks.h"
#include "change/compose.h"
#include "work/replica/files.h"
#include "work/replica/recovery.h"
#include "work/replica/unmirrored.h"

enum { MAX_JOINED_STEPS = 1000, MAX_JOINED_BYTES = 256 << 20 };

void apply_work_clear(Work *base)
{
    ApplyWork *work = (ApplyWork *)base;
    g_clear_pointer(&work->taken, g_tree_unref);
    g_bytes_unref(work->change);
    applied_steps_clear(&work->applied);
    g_clear_pointer(&work->discarded, g_tree_unref);
    g_clear_pointer(&work->stranded, g_tree_unref);
    g_free(work->dropped_database);
    g_clear_pointer(&work->folder_actions, g_ptr_array_unref);
    g_clear_pointer(&work->earlier_folder_actions, g_ptr_array_unref);
}

static Change *open_change(const ApplyWork *work, GError **error)
{
    const Work *base = &work->base;
    Change *change = work_open_change(base, work->change, error);
    if (change != NULL)
        change_map_paths(change, &(Mapping){base->rules, NULL, base->zone, base->origin});
    return change;
}

static guint64 count_bytes(const FileSteps *steps, gboolean *relocates)
{
    guint64 bytes = 0;
    FOR_EACH (const FileStep, step, steps) {
        *relocates |= file_step_relocates(step);
        FOR_EACH (const StepFile, file, step->added)
            bytes += file->bytes;
    }
    return bytes;
}

/* The first change shows only with the last, so a large copy joins none. */
static gboolean may_join_files(const FileSteps *files, const FileSteps *more, gboolean is_free)
{
    gboolean relocates = FALSE;
    guint64 bytes = count_bytes(files, &relocates) + count_bytes(more, &relocates);
    return !is_free || (!relocates && (more->len == 0 || bytes <= MAX_JOINED_BYTES));
}

/*
 * Gives the changes that were joined, as they were, with this one first. Once a try has begun, the
 * objects may be past this change alone, so later tries join the same.
 */
static GPtrArray *join_followers(Work *work, Change *change, FileSteps *files)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_ptr_array_add(parts, change_new());
    FOR_EACH (const Step, step, change)
        change_add(parts->pdata[0], *step);
    gboolean has_begun = work->progress.stage == STAGE_APPLYING;
    guint64 limit = MIN(work->followers->len, has_begun ? work->progress.joined : G_MAXUINT);
    g_auto(Composition) composition = composition_begin(change);
    guint joined = 0;
    for (; joined < limit && change->len < MAX_JOINED_STEPS; joined++) {
        const ApplyWork *follower = work->followers->pdata[joined];
        g_autoptr(Change) next = open_change(follower, NULL);
        g_autoptr(FileSteps) more = work_open_file_steps(&follower->base, follower->change, NULL);
        if (next == NULL || more == NULL || !may_join_files(files, more, !has_begun) ||
            !composition_add(&composition, next))
            break;
        g_ptr_array_extend_and_steal(files, g_steal_pointer(&more));
        g_ptr_array_add(parts, g_steal_pointer(&next));
    }
    work->progress.joined = joined;
    return parts;
}

/* A stale zone may have objects, or locations, whose files the origin has parted from and kept. */
static void keep_files(Change *change)
{
    FOR_EACH (Step, step, change) {
        if (step->files == FILES_DELETED || step->files == FILES_PURGED ||
            step->files == FILES_EMPTIED)
            step->files = FILES_KEPT;
    }
}

static gboolean announce(ApplyWork *work, GError **error)
{
    g_autoptr(EventBatch) batch = event_batch_new();
    for (guint i = 0; i < work->parts->len; i++) {
        const Work *each = i == 0 ? &work->base : work->base.followers->pdata[i - 1];
        event_batch_add_applied(batch, work->parts->pdata[i], &work->applied, EVENT_KIND_REPAIR,
                                each->origin);
    }
    json_array_extend(batch, (json_t *)work->file_events);
    return event_batch_announce(batch, &work->base.runtime->host, error);
}

/* Query engines need not wait for the reading back. */
static void announce_early(void *listener)
{
    ApplyWork *work = listener;
    work->is_announced = work->is_announced || (work->files->len == 0 && announce(work, NULL));
}

static void report_stranded(const Work *work, GTree *stranded)
{
    FOR_EACH_NODE (node, stranded) {
        g_autofree char *object = key_describe(g_tree_node_key(node));
        work_log(work, SKEP_LOG_WARNING,
                 "%s has a new location, but its files could not be moved there, and stay at %s",
                 object, (const char *)g_tree_node_value(node));
    }
}

static void report_unheld(const Work *work, GTree *unheld)
{
    FOR_EACH_NODE (node, unheld) {
        g_autofree char *object = key_describe(g_tree_node_key(node));
        runtime_log(work->runtime, SKEP_LOG_WARNING, "this zone cannot hold %s: %s", object,
                    (const char *)g_tree_node_value(node));
    }
}

static void report_applied(const Work *work)
{
    for (guint i = 0; i <= work->progress.joined; i++) {
        const Work *each = i == 0 ? work : work->followers->pdata[i - 1];
        runtime_log_write(work->runtime, SKEP_LOG_INFO, each->claim, "%s",
                          g_tree_nnodes(work->marks) == 0 ? "applied"
                                                          : "applied, but for what has diverged");
    }
}

static gboolean moves_any(const FileSteps *steps)
{
    FOR_EACH (const FileStep, step, steps) {
        if (step->moved_from != NULL)
            return TRUE;
    }
    return FALSE;
}

static void note_unmoved(ApplyWork *work, GTree *stranded)
{
    work->stranded = work->stranded ?: marks_new();
    FOR_EACH_NODE (node, stranded)
        marks_add(work->stranded, g_tree_node_key(node), "");
    FOR_EACH (FileStep, step, work->files)
        step->is_unmoved = g_tree_lookup(work->stranded, step->folder.key) != NULL;
}

/* Steps 4 to 6. */
static gboolean save_and_apply(ApplyWork *work, Metastore *metastore, const Change *change)
{
    Work *base = &work->base;
    g_autoptr(GTree) stranded = marks_new();
    g_autoptr(GTree) unheld = marks_new();
    Applier applier = {.metastore = metastore,
                       .unheld = unheld,
                       .zone = base->zone,
                       .rules = base->rules,
                       .contested = &base->contested,
                       .last_try = work_is_last_try(base),
                       .is_patient = !base->gives_up,
                       .refused = &base->object,
                       .marks = base->marks,
                       .finishes_moves = moves_any(work->files),
                       .stranded = stranded,
                       .folder_actions = work->folder_actions,
                       .applied = &work->applied,
                       .on_confirmed = announce_early,
                       .listener = work};
    /* A table that a late call had made is gone by then, so its successor's files can come. */
    if (!replica_prepare(base, &applier, change) ||
        (g_tree_nnodes(base->restored) > 0 &&
         !replica_files_bring(base, metastore, change, work->files, 0)))
        return FALSE;
    base->progress.stage = STAGE_APPLYING;
    gboolean applied = work_save(base, TRUE) && replica_make_way(work, &applier, change) &&
                       replica_apply_change(base, &applier, change);
    if (applied && !base->is_stale)
        leftovers_note(base->marks, change);
    report_stranded(base, stranded);
    note_unmoved(work, stranded);
    report_unheld(base, unheld);
    replica_note_disturbed(work, change);
    if (!applied || !unmirrored_finish(work, &applier, change) ||
        !replica_files_finish(base, metastore, work->files, 0))
        return FALSE;
    g_tree_remove_all(work->stranded); /* By a later try, the old folder may be in use again. */
    return (work->is_announced || announce(work, &base->error)) &&
           replica_update_in_doubt(base, &applier, change) && work_save_done(base, NULL);
}

static gboolean apply_joined(ApplyWork *work, Metastore *metastore, Change *change)
{
    Work *base = &work->base;
    base->awaits_barrier = !replay_guard_admits(work->replay_guard, change);
    if (base->awaits_barrier)
        return error_set(&base->error, SKEP_UNAVAILABLE,
                         "the order has yet to hear of earlier work");
    if (base->is_stale)
        keep_files(change);
    g_autoptr(EventBatch) file_events = event_batch_new();
    replica_files_add_events(file_events, work->files, change);
    work->file_events = file_events;
    work->is_announced = FALSE;
    if (!replica_files_bring(base, metastore, change, work->files, 0))
        return FALSE;
    if (change->len == 0)
        return replica_files_finish(base, metastore, work->files, 0) &&
               work_announce_events(base, file_events) && work_save_done(base, NULL);
    if (!save_and_apply(work, metastore, change))
        return FALSE;
    replay_guard_add(work->replay_guard, change);
    report_applied(base);
    return TRUE;
}

gboolean work_apply(Work *base, Metastore *metastore)
{
    ApplyWork *work = (ApplyWork *)base;
    g_autoptr(Change) change = open_change(work, &base->error);
    g_autoptr(FileSteps) files =
        change != NULL ? work_open_file_steps(base, work->change, &base->error) : NULL;
    if (files == NULL)
        return FALSE;
    if (change->len == 0 && (files->len == 0 || g_str_equal(base->origin, base->zone)))
        return (files->len == 0 || work_record_own_files(base, files)) &&
               work_save_done(base, NULL);
    if (work->taken != NULL)
        marks_add_all(base->marks, work->taken);
    key_unref(base->object);
    base->object = key_ref(change->len > 0 ? step_key(change->pdata[0])
                                           : ((const FileStep *)files->pdata[0])->folder.key);
    g_autoptr(GPtrArray) parts = join_followers(base, change, files);
    work->parts = parts;
    work->files = files;
    return apply_joined(work, metastore, change);
}
