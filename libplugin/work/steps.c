#include "work/steps.h"

#include "apply/applier.h"
#include "apply/files.h"
#include "apply/marks.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "notify/event_batch.h"

enum { TRIES_BEFORE_DIVERGED = 5 };

#define LANDED_LATE                                                                                \
    "a call that had got no answer landed late, and was undone; any files that it deleted are "    \
    "gone"

gboolean work_is_last_try(const Work *work)
{
    return work->gives_up || work->refusals + 1 >= TRIES_BEFORE_DIVERGED;
}

gboolean work_is_last_brief_try(const Work *work)
{
    return work->refusals + work->faults + 1 >= TRIES_BEFORE_DIVERGED;
}

GPtrArray *work_all_doubts(const Work *work)
{
    GPtrArray *doubts = g_ptr_array_copy(work->doubts, NULL, NULL);
    if (work->new_doubt != NULL)
        g_ptr_array_add(doubts, work->new_doubt);
    return doubts;
}

static void add_differing(GTree *to, GTree *marks, GTree *others)
{
    FOR_EACH_NODE (node, marks) {
        if (g_strcmp0(g_tree_lookup(others, g_tree_node_key(node)), g_tree_node_value(node)) != 0)
            marks_add(to, g_tree_node_key(node), "");
    }
}

static void put_changed_marks(RecordBatch *batch, Work *work)
{
    GTree *stored = work->stored_marks ?: work->saved_marks;
    add_differing(work->unsure_marks, stored, work->marks);
    add_differing(work->unsure_marks, work->marks, stored);
    FOR_EACH_NODE (node, work->unsure_marks) {
        const Key *key = g_tree_node_key(node);
        batch_put_mark(batch, key, g_tree_lookup(work->marks, key));
    }
}

static gboolean save(Work *work, const Progress *progress, gboolean is_changing)
{
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_fingerprint(batch, work->fingerprint);
    if (progress->stage != STAGE_NONE)
        batch_put_progress(batch, work->claim, progress);
    /* A save that said they were done may have been stored, although it failed. */
    for (guint i = 0; i < work->progress.joined; i++)
        batch_put_progress(batch, ((const Work *)work->followers->pdata[i])->claim,
                           progress->stage == STAGE_DONE ? progress : NULL);
    put_changed_marks(batch, work);
    if (progress->stage == STAGE_DONE && work->doubts->len > 0)
        batch_put_doubt(batch, work->claim, NULL); /* Unless it is still among those below. */
    g_autoptr(GPtrArray) doubts = work_all_doubts(work);
    FOR_EACH (Doubt, doubt, doubts) {
        doubt->holder = is_changing ? work->claim : 0;
        batch_put_doubt(batch, doubt->claim, doubt);
    }
    if (!batch_save(batch, &work->runtime->host, &work->error))
        return FALSE;
    g_tree_remove_all(work->unsure_marks);
    g_clear_pointer(&work->stored_marks, g_tree_unref);
    work->stored_marks = marks_new();
    marks_add_all(work->stored_marks, work->marks);
    return TRUE;
}

gboolean work_save(Work *work, gboolean is_changing)
{
    return save(work, &work->progress, is_changing);
}

gboolean work_save_progress(Work *work)
{
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_fingerprint(batch, work->fingerprint);
    batch_put_progress(batch, work->claim, &work->progress);
    return batch_save(batch, &work->runtime->host, &work->error);
}

gboolean work_save_done(Work *work)
{
    return save(work, &(Progress){.stage = STAGE_DONE, .repairs = work->actions}, FALSE);
}

gboolean work_announce(Work *work, const Change *change, const AppliedSteps *applied,
                       const char *kind, const char *origin)
{
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_applied(batch, change, applied, kind, origin);
    return event_batch_announce(batch, &work->runtime->host, &work->error);
}

gboolean work_announce_restored(Work *work, ReadSet *read_set)
{
    g_autoptr(EventBatch) batch = event_batch_new();
    FOR_EACH_NODE (node, read_set) {
        if (!files_is_staging(g_tree_node_key(node)))
            event_batch_add_key(batch, g_tree_node_key(node), NOTICE_RESTORE,
                                work->runtime->host.zone);
    }
    return event_batch_announce(batch, &work->runtime->host, &work->error);
}

static gboolean is_ruled(const Work *work, const Side *side)
{
    if (side->key == NULL)
        return FALSE;
    if (ruleset_matches_name(work->rules, work->runtime->host.zone, side->key->database,
                             side->key->table))
        return TRUE;
    g_autoptr(Value) table = side->key->kind == SKEP_OBJECT_TABLE ? image_open(side->image) : NULL;
    return table != NULL && table_has_type(table, TABLE_TYPE_INDEX);
}

/*
 * Writes to a name that no rule matches take no claim, so a difference there may be a client's
 * acknowledged work. Such a name is touched only to rename back what came from it or went to it.
 */
static Change *way_back(const Work *work, const ExpectedState *expected, ObjectSet *reading)
{
    g_autoptr(Change) all = expected_state_way_back(expected, reading);
    g_autoptr(GTree) renamed = marks_new();
    Change *back = change_new();
    FOR_EACH (const Step, step, all) {
        if (!is_ruled(work, &step->before) && !is_ruled(work, &step->after) &&
            !marks_have_holder(renamed, step_key(step)))
            continue;
        if (step_renames(step))
            marks_add_step(renamed, step, "");
        change_add(back, *step);
    }
    return back;
}

/* To a host that has been replaced, its successor's writes look like late calls. It cannot save.
 */
static gboolean check_in_office(Work *work)
{
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_fingerprint(batch, work->fingerprint);
    return batch_save(batch, &work->runtime->host, &work->error);
}

gboolean work_go_back(Work *work, Metastore *metastore, const Change *back, const char *reason)
{
    if (back->len > 0 && !check_in_office(work))
        return FALSE;
    FOR_EACH (const Step, step, back) {
        if (!marks_have_holder(work->restored, step_key(step)))
            marks_add(work->restored, step_key(step), reason);
    }
    g_auto(AppliedSteps) applied = {0};
    Applier applier = {.metastore = metastore,
                       .applied = &applied,
                       .zone = work->runtime->host.zone,
                       .last_try = work_is_last_try(work),
                       .is_patient = !work->gives_up,
                       .refused = &work->object,
                       .marks = work->marks};
    int marked = g_tree_nnodes(work->marks);
    if (!apply_change(&applier, back, &work->error) ||
        !work_announce(work, back, &applied, NOTICE_RESTORE, applier.zone))
        return FALSE;
    /* Another late call may have landed meanwhile. */
    return applier.last_try || g_tree_nnodes(work->marks) <= marked ||
           error_set(&work->error, SKEP_CONFLICT, "an object changed while it was being put back");
}

gboolean work_remove_intruders(Work *work, Metastore *metastore, const ExpectedState *expected,
                               ObjectSet *reading, const Relocation *confirmed, gboolean *had_any)
{
    g_autoptr(Change) all = expected_state_intruders(expected, reading, confirmed);
    g_autoptr(Change) removals = change_new();
    FOR_EACH (const Step, step, all) {
        if (is_ruled(work, &step->before))
            change_add(removals, *step);
    }
    *had_any = removals->len > 0;
    return !*had_any || work_go_back(work, metastore, removals, LANDED_LATE);
}

/* Reads the expected state's objects so that each rename among them shows as one. */
static ObjectSet *read_without_intruders(Work *work, Metastore *metastore,
                                         const ExpectedState *expected)
{
    g_autoptr(ObjectSet) reading =
        read_objects_steadily(metastore, expected->read_set, &work->error);
    gboolean had_any = FALSE;
    if (reading == NULL ||
        !work_remove_intruders(work, metastore, expected, reading, NULL, &had_any))
        return NULL;
    return had_any ? read_objects_steadily(metastore, expected->read_set, &work->error)
                   : g_steal_pointer(&reading);
}

gboolean work_restore(Work *work, Metastore *metastore, const ExpectedState *expected,
                      const char *reason, gboolean *was_needed)
{
    g_autoptr(ObjectSet) reading = read_without_intruders(work, metastore, expected);
    if (reading == NULL)
        return FALSE;
    g_autoptr(Change) back = way_back(work, expected, reading);
    *was_needed = back->len > 0;
    return work_go_back(work, metastore, back, reason);
}

static gboolean is_among(GTree *marks, const Key *key)
{
    return key != NULL && (g_tree_lookup(marks, key) != NULL || marks_have_holder(marks, key));
}

/* Doubts may overlap, and one that saw only half of a late rename would undo it as a create. */
static ExpectedState *merge_doubts(const Work *work)
{
    ExpectedState *all = expected_state_new();
    g_autoptr(GPtrArray) doubts = work_all_doubts(work);
    FOR_EACH (const Doubt, doubt, doubts) {
        read_set_add_all(all->read_set, doubt->expected->read_set);
        effects_add_all(all->effects, doubt->expected->effects);
        expected_state_set(all, doubt->expected->read_set, doubt->expected->objects);
    }
    return all;
}

/* The removal of a holder that the change under way has made would hide a late object in it. */
static void add_suspects_within(Change *back, const Key *holder, ObjectSet *reading,
                                GTree *suspects)
{
    FOR_EACH_NODE (node, suspects) {
        Key *key = g_tree_node_key(node);
        GBytes *image = g_tree_lookup(reading, key);
        if (image != NULL && key_contains(holder, key))
            change_add(back, (Step){.before = {key, image, NULL}});
    }
}

gboolean work_restore_suspects(Work *work, Metastore *metastore, GTree *suspects)
{
    g_autoptr(ExpectedState) expected = merge_doubts(work);
    g_autoptr(ObjectSet) reading = read_without_intruders(work, metastore, expected);
    if (reading == NULL)
        return FALSE;
    g_autoptr(Change) all = way_back(work, expected, reading);
    g_autoptr(Change) back = change_new();
    FOR_EACH (const Step, step, all) {
        Key database = key_of_database(step_key(step));
        if (is_among(suspects, step->before.key) || is_among(suspects, step->after.key) ||
            (step->after.key == NULL && is_among(suspects, &database)))
            change_add(back, *step);
        else if (step->after.key == NULL && step->before.key->table != NULL)
            add_suspects_within(back, step->before.key, reading, suspects);
    }
    return work_go_back(work, metastore, back, LANDED_LATE);
}

gboolean work_restore_renamed(Work *work, Metastore *metastore, const Change *change)
{
    g_autoptr(ExpectedState) expected = merge_doubts(work);
    FOR_EACH (const Step, step, change) {
        gboolean has_renamed = step_renames(step) && g_tree_nnodes(work->marks) == 0;
        g_autoptr(ExpectedState) along =
            has_renamed ? expected_state_brought_along(expected, step, change) : NULL;
        gboolean was_needed = FALSE;
        if (along != NULL && !work_restore(work, metastore, along, LANDED_LATE, &was_needed))
            return FALSE;
    }
    return TRUE;
}

/* What cannot be put back is marked diverged, and need not be tried each time. */
static gboolean accept_diverged(Work *work, Metastore *metastore, ExpectedState *expected)
{
    g_autoptr(ReadSet) marked = read_set_new();
    FOR_EACH_NODE (node, work->marks)
        read_set_add_object(marked, g_tree_node_key(node));
    g_autoptr(ObjectSet) reading = read_objects(metastore, marked, &work->error);
    if (reading != NULL)
        expected_state_set(expected, marked, reading);
    return reading != NULL;
}

gboolean work_check_doubts(Work *work, Metastore *metastore, gboolean *any_landed)
{
    *any_landed = FALSE;
    if (work->doubts->len == 0)
        return TRUE;
    g_autoptr(ExpectedState) expected = merge_doubts(work);
    if (!work_restore(work, metastore, expected, LANDED_LATE, any_landed))
        return FALSE;
    FOR_EACH (Doubt, doubt, work->doubts) {
        if (*any_landed && !accept_diverged(work, metastore, doubt->expected))
            return FALSE;
    }
    return TRUE;
}

static gboolean shows_late_call(const Work *work, ReadSet *read_set, ObjectSet *reading)
{
    g_autoptr(ExpectedState) agreed = merge_doubts(work);
    g_autoptr(ExpectedState) seen = merge_doubts(work);
    expected_state_set(seen, read_set, reading);
    g_autoptr(Change) back = way_back(work, agreed, seen->objects);
    return back->len > 0;
}

gboolean work_vet_reading(Work *work, Metastore *metastore, ReadSet *read_set, ObjectSet *reading,
                          gboolean *is_agreed)
{
    gboolean landed = FALSE;
    if (!work_check_doubts(work, metastore, &landed) || (landed && !work_save(work, FALSE)))
        return FALSE;
    /* A second late call may have undone the first since the reading. */
    *is_agreed = !landed && (work->doubts->len == 0 || !shows_late_call(work, read_set, reading));
    if (!*is_agreed)
        metastore_forget(metastore);
    return TRUE;
}

gboolean work_begin_doubt(Work *work, Metastore *metastore, ReadSet *read_set,
                          const Effects *effects)
{
    g_autoptr(ExpectedState) expected = expected_state_new();
    read_set_add_all(expected->read_set, read_set);
    FOR_EACH_NODE (node, expected->read_set) {
        Selector *selector = g_tree_node_value(node);
        if ((selector->parts & PART_CONDITIONAL) != 0)
            selector->parts |= PART_ALL_PARTITIONS;
    }
    /* The late call may be the write, or a try at undoing it. */
    g_autoptr(Effects) reversed = effects_reversed(effects);
    effects_add_all(expected->effects, effects);
    effects_add_all(expected->effects, reversed);

    g_autoptr(ObjectSet) reading = read_objects(metastore, expected->read_set, &work->error);
    if (reading == NULL)
        return FALSE;
    /* If a missing table lands late, the drop that undoes it may land later still. */
    FOR_EACH_NODE (node, expected->read_set) {
        const Key *key = g_tree_node_key(node);
        if (key->kind == SKEP_OBJECT_TABLE && g_tree_lookup(reading, key) == NULL)
            ((Selector *)g_tree_node_value(node))->parts |= PARTS_OF_TABLE;
    }
    expected_state_set(expected, expected->read_set, reading);
    /* The reading may show an older late call, which is not thereby agreed. */
    g_autoptr(GPtrArray) doubts = work_all_doubts(work);
    FOR_EACH (const Doubt, older, doubts)
        expected_state_set(expected, older->expected->read_set, older->expected->objects);
    doubt_free(work->new_doubt);
    work->new_doubt = doubt_new(work->claim, g_steal_pointer(&expected));
    return TRUE;
}
