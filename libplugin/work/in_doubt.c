/* Starts, checks and ends in-doubt records. */
#include "work/in_doubt.h"

#include "apply/marks.h"
#include "metastore/reader.h"

/* How often to read again what late calls keep changing. */
enum { MAX_READINGS = 4 };

/*
 * Records are checked together. One record's partitions and another's statistics would then select
 * objects of which neither knows, so the newest selects all that the older do in its tables.
 */
static void include_older(ReadSet *read_set, const GPtrArray *in_doubt)
{
    FOR_EACH (const InDoubtRecord, record, in_doubt) {
        FOR_EACH_NODE (node, record->expected->read_set) {
            const Selector *older = g_tree_node_value(node);
            Selector *selector = g_tree_lookup(read_set, g_tree_node_key(node));
            if (selector == NULL)
                continue;
            selector->parts |= older->parts & (PARTS_OF_PARTITION | PART_ALL_PARTITIONS);
            FOR_EACH_NODE (partition, older->partitions)
                selector_add_partition(selector, g_tree_node_key(partition));
        }
    }
}

gboolean in_doubt_begin(Work *work, Metastore *metastore, ReadSet *read_set, const Effects *effects)
{
    g_autoptr(ExpectedState) expected = expected_state_new();
    read_set_add_all(expected->read_set, read_set);
    FOR_EACH_NODE (node, expected->read_set) {
        Selector *selector = g_tree_node_value(node);
        if ((selector->parts & PART_CONDITIONAL) != 0)
            selector->parts |= PART_ALL_PARTITIONS;
    }
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    include_older(expected->read_set, in_doubt);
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
    FOR_EACH (const InDoubtRecord, older, in_doubt)
        expected_state_set(expected, older->expected->read_set, older->expected->objects);
    in_doubt_record_free(work->new_record);
    work->new_record = in_doubt_record_new(work->claim, g_steal_pointer(&expected));
    return TRUE;
}

static gboolean is_among(GTree *marks, const Key *key)
{
    return key != NULL && (g_tree_lookup(marks, key) != NULL || marks_have_holder(marks, key));
}

/* Records may overlap, and one that saw only half of a late rename would undo it as a create. */
static ExpectedState *merge_records(const Work *work)
{
    ExpectedState *all = expected_state_new();
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    FOR_EACH (const InDoubtRecord, record, in_doubt) {
        read_set_add_all(all->read_set, record->expected->read_set);
        effects_add_all(all->effects, record->expected->effects);
        expected_state_set(all, record->expected->read_set, record->expected->objects);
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

gboolean in_doubt_restore_suspects(Work *work, Metastore *metastore, GTree *suspects)
{
    g_autoptr(ExpectedState) expected = merge_records(work);
    g_autoptr(ObjectSet) reading = work_read_without_name_reuses(work, metastore, expected);
    if (reading == NULL)
        return FALSE;
    g_autoptr(Change) all = work_way_back(work, expected, reading);
    g_autoptr(Change) back = change_new();
    FOR_EACH (const Step, step, all) {
        Key database = key_of_database(step->before.key ?: step->after.key);
        gboolean takes_away = step->after.key == NULL || step_renames(step);
        if (is_among(suspects, step->before.key) || is_among(suspects, step->after.key) ||
            (takes_away && is_among(suspects, &database)))
            change_add(back, *step);
        else if (step->after.key == NULL && step_key(step)->table != NULL)
            add_suspects_within(back, step->before.key, reading, suspects);
    }
    return work_go_back(work, metastore, back, LANDED_LATE);
}

gboolean in_doubt_restore_renamed(Work *work, Metastore *metastore, const Change *change)
{
    g_autoptr(ExpectedState) expected = merge_records(work);
    FOR_EACH (const Step, step, change) {
        gboolean has_renamed = step_renames(step) && g_tree_nnodes(work->marks) == 0;
        g_autoptr(ExpectedState) along =
            has_renamed ? expected_state_brought_along(expected, step, change) : NULL;
        if (along != NULL && !work_restore(work, metastore, along, LANDED_LATE, NULL))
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

gboolean in_doubt_check(Work *work, Metastore *metastore, gboolean *any_landed)
{
    gboolean landed = FALSE;
    if (work->in_doubt->len == 0)
        return TRUE;
    g_autoptr(ExpectedState) expected = merge_records(work);
    if (!work_restore(work, metastore, expected, LANDED_LATE, &landed))
        return FALSE;
    FOR_EACH (InDoubtRecord, record, work->in_doubt) {
        if (landed && !accept_diverged(work, metastore, record->expected))
            return FALSE;
    }
    if (any_landed != NULL)
        *any_landed = landed;
    return TRUE;
}

static gboolean shows_late_call(const Work *work, ReadSet *read_set, ObjectSet *reading)
{
    g_autoptr(ExpectedState) agreed = merge_records(work);
    g_autoptr(ExpectedState) seen = merge_records(work);
    expected_state_set(seen, read_set, reading);
    g_autoptr(Change) back = work_way_back(work, agreed, seen->objects);
    return back->len > 0;
}

gboolean in_doubt_verify_reading(Work *work, Metastore *metastore, ReadSet *read_set,
                                 ObjectSet *reading, guint count)
{
    gboolean landed = FALSE;
    if (!in_doubt_check(work, metastore, &landed) || (landed && !work_save(work, FALSE)))
        return FALSE;
    /* A second late call may have undone the first since the reading. */
    if (!landed && (work->in_doubt->len == 0 || !shows_late_call(work, read_set, reading)))
        return TRUE;
    metastore_forget(metastore);
    if (count == MAX_READINGS)
        error_set(&work->error, SKEP_UNAVAILABLE, "its objects keep changing behind the proxy");
    return FALSE;
}

gboolean in_doubt_settle(Work *work, Metastore *metastore)
{
    guint64 ending = ((InDoubtWork *)work)->ending;
    gboolean landed = FALSE;
    if (!in_doubt_check(work, metastore, &landed) || (landed && !work_save(work, FALSE)))
        return FALSE;
    if (ending == 0)
        return TRUE;
    FOR_EACH (const InDoubtRecord, record, work->in_doubt) {
        if (record->claim == ending && !work_announce_restored(work, record->expected->read_set))
            return FALSE;
    }
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_in_doubt(batch, ending, NULL);
    return batch_save(batch, &work->runtime->host, &work->error);
}
