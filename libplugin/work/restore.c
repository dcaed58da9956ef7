/* Works out the way back to an expected state, and applies it. */
#include "work/restore.h"

#include "apply/applier.h"
#include "apply/files.h"
#include "apply/marks.h"
#include "catalog/compare.h"
#include "files/relocation.h"
#include "hive/table.h"
#include "metastore/reader.h"

gboolean work_announce_restored(Work *work, ReadSet *read_set)
{
    g_autoptr(EventBatch) batch = event_batch_new();
    FOR_EACH_NODE (node, read_set) {
        if (!files_is_staging(g_tree_node_key(node)))
            event_batch_add_key(batch, g_tree_node_key(node), EVENT_KIND_RESTORE, work->zone);
    }
    return work_announce_events(work, batch);
}

static gboolean is_ruled(const Work *work, const Side *side)
{
    if (side->key == NULL)
        return FALSE;
    if (work_rules_match(work, side->key))
        return TRUE;
    g_autoptr(Value) table = side->key->kind == SKEP_OBJECT_TABLE ? image_open(side->image) : NULL;
    return table != NULL && table_has_type(table, TABLE_TYPE_INDEX);
}

static gboolean undoes(const Step *back, const Step *late)
{
    if (late->after.key == NULL)
        return back->before.key == NULL && key_contains(late->before.key, back->after.key);
    skep_object_kind kind = late->after.key->kind;
    return key_equal(back->before.key, late->after.key) &&
           (image_matches(kind, back->before.image, late->after.image) ||
            (kind == SKEP_OBJECT_PARTITION && files_is_parked(back->before.image)));
}

/* The steps of the changes that this zone was applying when a call got no answer. */
static Change *list_late_steps(const Work *work)
{
    Change *steps = change_new();
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    FOR_EACH (const InDoubtRecord, record, in_doubt) {
        if (record->late_change != NULL)
            g_ptr_array_extend_and_steal(steps,
                                         change_unpack(record->late_change, NULL) ?: change_new());
    }
    return steps;
}

/* Any other difference may be a direct writer's acknowledged work, and is left to the follower. */
static gboolean is_own_doing(const Step *back, const Change *late_steps)
{
    FOR_EACH (const Step, late, late_steps) {
        if (undoes(back, late))
            return TRUE;
    }
    return files_is_staging(step_key(back));
}

/*
 * Writes to a name that no rule matches take no claim, so a difference there may be a client's
 * acknowledged work. Such a name is touched only to rename back what came from it or went to it.
 */
Change *work_way_back(const Work *work, const ExpectedState *expected, ObjectSet *reading)
{
    g_autoptr(Change) all = expected_state_way_back(expected, reading);
    g_autoptr(GTree) renamed = marks_new();
    Change *back = change_new();
    g_autoptr(Change) late_steps =
        work->has_direct_writers && all->len > 0 ? list_late_steps(work) : NULL;
    FOR_EACH (const Step, step, all) {
        gboolean is_due = (is_ruled(work, &step->before) || is_ruled(work, &step->after)) &&
                          (late_steps == NULL || is_own_doing(step, late_steps));
        if (!is_due && !marks_have_holder(renamed, step_key(step)))
            continue;
        if (step_renames(step))
            marks_add_step(renamed, step, "");
        change_add(back, *step);
    }
    return back;
}

static void note_returned(const Work *work, const Key *key, GBytes *image)
{
    if (image == NULL || !mirror_is_on(&work->runtime->host, work->rules))
        return;
    const Mirror mirror = work_mirror(work);
    g_autoptr(Value) object = image_outline(key->kind, image);
    g_autofree char *path =
        folder_path_of(work->rules, work->zone, object_data_location(key->kind, object));
    g_autoptr(GError) error = NULL;
    if (path != NULL && !relocation_note_return(&mirror, path, &error))
        work_log(work, SKEP_LOG_WARNING, "files that were moved back may look rewritten: %s",
                 error->message);
}

gboolean work_go_back(Work *work, Metastore *metastore, const Change *back, const char *reason)
{
    /* To a host that was replaced, its successor's writes look like late calls. It cannot save. */
    if (back->len > 0 && !work_save_progress(work, NULL))
        return FALSE;
    FOR_EACH (const Step, step, back) {
        if (!marks_have_holder(work->restored, step_key(step)))
            marks_add(work->restored, step_key(step), reason);
    }
    g_auto(AppliedSteps) applied = {0};
    Applier applier = {.metastore = metastore,
                       .applied = &applied,
                       .zone = work->zone,
                       .last_try = work_is_last_try(work),
                       .is_patient = !work->gives_up,
                       .refused = &work->object,
                       .marks = work->marks};
    int marked = g_tree_nnodes(work->marks);
    gboolean is_applied = apply_change(&applier, back, &work->error);
    FOR_EACH (const Step, step, back) {
        if (step->files == FILES_MOVED)
            note_returned(work, step->after.key, step->after.image);
    }
    if (!is_applied || !work_announce(work, back, &applied, EVENT_KIND_RESTORE, applier.zone))
        return FALSE;
    /* Another late call may have landed meanwhile. */
    return applier.last_try || g_tree_nnodes(work->marks) <= marked ||
           error_set(&work->error, SKEP_CONFLICT, "an object changed while it was being put back");
}

gboolean work_undo_name_reuses(Work *work, Metastore *metastore, const ExpectedState *expected,
                               ObjectSet *reading, const Relocation *confirmed, gboolean *had_any)
{
    g_autoptr(Change) all = expected_state_name_reuses(expected, reading, confirmed);
    g_autoptr(Change) removals = change_new();
    FOR_EACH (const Step, step, all) {
        if (is_ruled(work, &step->before) && !work->has_direct_writers)
            change_add(removals, *step);
    }
    *had_any = removals->len > 0;
    return !*had_any || work_go_back(work, metastore, removals, LANDED_LATE);
}

ObjectSet *work_read_without_name_reuses(Work *work, Metastore *metastore,
                                         const ExpectedState *expected)
{
    g_autoptr(ObjectSet) reading =
        read_objects_steadily(metastore, expected->read_set, &work->error);
    gboolean had_any = FALSE;
    if (reading == NULL ||
        !work_undo_name_reuses(work, metastore, expected, reading, NULL, &had_any))
        return NULL;
    return had_any ? read_objects_steadily(metastore, expected->read_set, &work->error)
                   : g_steal_pointer(&reading);
}

gboolean work_restore(Work *work, Metastore *metastore, const ExpectedState *expected,
                      const char *reason, gboolean *was_needed)
{
    /* An earlier host may have moved them back, and died before it could note that. */
    FOR_EACH (const Relocation, moved, expected->effects->relocations)
        note_returned(work, moved->from, g_tree_lookup(expected->objects, moved->from));
    g_autoptr(ObjectSet) reading = work_read_without_name_reuses(work, metastore, expected);
    if (reading == NULL)
        return FALSE;
    g_autoptr(Change) back = work_way_back(work, expected, reading);
    if (was_needed != NULL)
        *was_needed = back->len > 0;
    return work_go_back(work, metastore, back, reason);
}
