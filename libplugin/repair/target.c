#include "repair/target.h"

#include "apply/applier.h"
#include "apply/files.h"
#include "apply/marks.h"
#include "catalog/catalog.h"
#include "catalog/compare.h"
#include "catalog/gap.h"
#include "catalog/held.h"
#include "hive/table.h"
#include "match/zones.h"
#include "metastore/reader.h"
#include "notify/event_batch.h"
#include "repair/approval.h"
#include "repair/report.h"
#include "repair/table_mark.h"
#include "scan/left_out.h"
#include "wire/pack.h"
#include "work/in_doubt.h"

#define WITHHELD                                                                                   \
    "it has diverged in the truth zone, or never reached it, so copying it would undo an "         \
    "acknowledged write; repair from another zone, or confirm"

typedef struct {
    ReconcileWork *work;
    Metastore *metastore;
    RepairUnit *unit;
    GTree *withheld;
    /* What the repair unit is about and the rules give to both zones, with neutral paths. */
    ObjectSet *truth;
    ObjectSet *found;
    ObjectSet *local; /* All that the read set reads, as this zone has it. */
    ObjectSet *shared;
    ObjectSet *reference; /* All that the read set reads, as the truth zone has it. */
    Capabilities truth_capabilities;
    Value *truth_gaps;
    json_t *unheld; /* What one of the two zones cannot hold, and is not compared. */

    GTree *failures;     /* Marks. */
    GTree *spared;       /* As in a Review, */
    GTree *fingerprints; /* and so are these. */
    RepairPhase later_phase;
    gboolean has_changed;
} Reception;

static void reception_clear(Reception *reception)
{
    repair_unit_free(reception->unit);
    json_decref(reception->unheld);
    value_free(reception->truth_gaps);
    GTree *trees[] = {reception->withheld,  reception->truth,  reception->found,
                      reception->local,     reception->shared, reception->failures,
                      reception->reference, reception->spared, reception->fingerprints};
    for (guint i = 0; i < G_N_ELEMENTS(trees); i++)
        g_clear_pointer(&trees[i], g_tree_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reception, reception_clear)

static gboolean open_reference(Reception *reception)
{
    ReconcileWork *work = reception->work;
    g_autoptr(Value) reference = unpack(bytes_view(work->reference), &work->base.error);
    if (reference == NULL)
        return FALSE;
    reception->unit = repair_unit_decode(value_field(reference, REFERENCE_UNIT));
    g_autoptr(GBytes) packed = value_dup_bytes(value_field(reference, REFERENCE_OBJECTS));
    if (reception->unit == NULL || packed == NULL)
        return error_set(&work->base.error, SKEP_INVALID, "a reference copy is incomplete");
    g_autoptr(Change) objects = change_unpack(packed, &work->base.error);
    if (objects == NULL)
        return FALSE;
    change_narrow(objects, work->base.zone);
    reception->truth_gaps = value_steal(reference, REFERENCE_GAPS);
    reception->truth_capabilities =
        capabilities_decode(value_field(reference, REFERENCE_CAPABILITIES),
                            (int)value_field_integer(reference, REFERENCE_VERSION));
    FOR_EACH (const Step, step, objects) {
        object_set_put(reception->reference, *step_key(step), step->after.image);
        if (repair_unit_includes(reception->unit, step_key(step)))
            object_set_put(reception->truth, *step_key(step), step->after.image);
    }
    FOR_EACH_VALUE (item, value_field(reference, REFERENCE_WITHHELD)) {
        g_autoptr(Key) key = key_decode(item);
        marks_add(reception->withheld, key, WITHHELD);
    }
    return TRUE;
}

static gboolean read_here(Reception *reception)
{
    ReconcileWork *work = reception->work;
    ObjectSet *local =
        read_objects(reception->metastore, reception->unit->read_set, &work->base.error);
    if (local == NULL)
        return FALSE;
    g_clear_pointer(&reception->local, g_tree_unref);
    g_clear_pointer(&reception->shared, g_tree_unref);
    reception->local = local;
    value_free(work->gaps);
    work->gaps = gaps_find(work->base.rules, work->base.zone, local);
    reception->shared = catalog_shared_with(
        &(Catalog){work->base.rules, (char *)work->base.zone, local}, work->base.origin);
    g_tree_remove_all(reception->found);
    FOR_EACH_NODE (node, reception->shared) {
        const Key *key = g_tree_node_key(node);
        if (repair_unit_includes(reception->unit, key))
            g_tree_insert(reception->found, key_ref(key), g_bytes_ref(g_tree_node_value(node)));
    }
    if (!read_capabilities(reception->metastore, reception->unit->key,
                           repair_unit_needs(reception->unit), &work->base.error))
        return FALSE;
    held_set_aside(reception->truth, reception->reference, reception->metastore->capabilities,
                   work->base.zone, reception->unheld);
    held_set_aside(reception->found, local, reception->truth_capabilities, work->base.origin,
                   reception->unheld);
    held_set_aside_remnants(reception->truth, reception->found, work->base.zone, reception->unheld);
    /* A repair removes this zone's own, which may be in the way of a new key. */
    if (reception->unit->purpose == UNIT_CHECK)
        held_set_aside_remnants(reception->found, reception->truth, work->base.origin,
                                reception->unheld);
    return TRUE;
}

/* The scan has not read a range in which this zone has far more tables than the truth zone. */
static gboolean note_left_out(const Reception *reception)
{
    Work *work = &reception->work->base;
    const Key *key = reception->unit->key;
    LeftOut left_out = {work->rules, work->zone, (const char *[]){work->origin, NULL},
                        reception->unheld};
    left_out_note_object(&left_out, reception->local, key);
    return reception->unit->purpose != UNIT_CHECK ||
           left_out_note_view(&left_out, reception->local, key, reception->metastore, &work->error);
}

/* The reason of the mark on the object, or on the table or partition that holds it; or NULL. */
static const char *reason_over(GTree *marks, const Key *key)
{
    Key holders[] = {key_of_table(key), key_of_partition(key), *key};
    const char *reason = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(holders) && reason == NULL; i++)
        reason = g_tree_lookup(marks, &holders[i]);
    return reason;
}

static gboolean is_withheld(const Reception *reception, const Step *step)
{
    const Key *key = step_key(step);
    GTreeNode *within =
        step->after.key == NULL ? g_tree_lower_bound(reception->withheld, key) : NULL;
    return reason_over(reception->withheld, key) != NULL ||
           (within != NULL && key_contains(key, g_tree_node_key(within)));
}

static gboolean stays_here(const Reception *reception, Key key)
{
    return g_tree_lookup(reception->local, &key) != NULL &&
           g_tree_lookup(reception->shared, &key) == NULL;
}

/* Why the step must not be tried, or NULL. */
static const char *obstacle_to(const Reception *reception, const Step *step)
{
    const Key *key = step_key(step);
    Key table = key_of_table(key);
    if (is_withheld(reception, step))
        return WITHHELD;
    if (stays_here(reception, *key) || stays_here(reception, table) ||
        stays_here(reception, key_of_partition(key)))
        return "this zone has an object of that name that no rule covers, and that is left alone";
    if (reception->unit->purpose == UNIT_REPAIR && key->table != NULL &&
        !repair_unit_includes(reception->unit, &table) &&
        g_tree_lookup(reception->local, &table) == NULL)
        return "its table is missing in this zone; repair the table";
    return NULL;
}

/*
 * Files elsewhere may be another object's: a rename that this zone missed keeps a location that was
 * chosen, and looks like a removal and an addition.
 */
static gboolean is_at_its_own_place(const Reception *reception, const Key *key)
{
    if (key->kind != SKEP_OBJECT_TABLE && key->kind != SKEP_OBJECT_PARTITION)
        return TRUE;
    Key holder = key->kind == SKEP_OBJECT_TABLE ? key_of_database(key) : key_of_table(key);
    g_autoptr(Value) object = object_set_open(reception->local, *key);
    g_autoptr(Value) parent = NULL;
    return read_object(reception->metastore, holder, &parent, NULL) &&
           location_is_default(object_location(key->kind, object),
                               object_location(holder.kind, parent),
                               key->partition != NULL ? key->partition : key->table);
}

static gboolean is_of_index_table(const Reception *reception)
{
    Key key = key_of_table(reception->unit->key);
    GBytes *image = key.table != NULL ? g_tree_lookup(reception->reference, &key) : NULL;
    g_autoptr(Value) table = image_outline(SKEP_OBJECT_TABLE, image);
    return table_has_type(table, TABLE_TYPE_INDEX);
}

/* Hive adds an index only if its table is not there yet, so the index's repair unit has the first
 * try. */
static gboolean awaits_its_index(const Reception *reception)
{
    const RepairUnit *unit = reception->unit;
    Key table = key_of_table(unit->key);
    return unit->purpose == UNIT_REPAIR && unit->phase < PHASE_INDEX_TABLES &&
           g_tree_lookup(reception->local, &table) == NULL && is_of_index_table(reception);
}

static gboolean review_plan(Reception *reception, Change *plan)
{
    FOR_EACH (Step, step, plan) {
        if (step->after.key == NULL && (reception->unit->flags & UNIT_DELETE_FILES) != 0 &&
            is_at_its_own_place(reception, step->before.key))
            step->files = FILES_DELETED;
    }
    g_tree_remove_all(reception->fingerprints);
    Review review = {&reception->work->base, reception->metastore,    reception->unit,
                     reception->local,       reception->fingerprints, reception->spared};
    return review_removals_in(&review, plan);
}

/* The steps that are due in this phase, whether or not they can be made; or NULL. */
static Change *plan_due(Reception *reception)
{
    const RepairUnit *unit = reception->unit;
    g_autoptr(Change) all = plan_repair(reception->truth, reception->found, unit->flags);
    if (!review_plan(reception, all))
        return NULL;
    Change *due = change_new();
    if (all->len > 0 && awaits_its_index(reception)) {
        reception->later_phase = PHASE_INDEX_TABLES;
        return due;
    }
    FOR_EACH (Step, step, all) {
        RepairPhase phase = plan_phase_of(step);
        const char *obstacle = unit->purpose != UNIT_CHECK ? obstacle_to(reception, step) : NULL;
        if (obstacle != NULL) {
            marks_add_step(reception->failures, step, obstacle);
        } else if (unit->purpose == UNIT_REPAIR && phase > unit->phase) {
            reception->later_phase =
                reception->later_phase != 0 ? MIN(reception->later_phase, phase) : phase;
            continue;
        }
        change_add(due, *step);
    }
    return due;
}

/* What a try has done is in no later plan, so the report is made from the plans of them all. */
static void remember_plan(ReconcileWork *work, const Change *plan)
{
    if (work->base.progress.stage != STAGE_APPLYING)
        g_clear_pointer(&work->first_plan, g_ptr_array_unref);
    if (work->first_plan == NULL)
        work->first_plan = change_new();
    g_autoptr(GTree) known = marks_new();
    FOR_EACH (const Step, step, work->first_plan)
        marks_add(known, step_key(step), "");
    FOR_EACH (const Step, step, plan) {
        if (g_tree_lookup(known, step_key(step)) == NULL)
            change_add(work->first_plan, *step);
    }
}

/* The applier gets marks of its own: those that the zone has are what is being repaired. */
static gboolean make_steps(Reception *reception, const Change *plan, gboolean resumed)
{
    ReconcileWork *work = reception->work;
    g_autoptr(Change) change = change_new();
    FOR_EACH (const Step, step, plan) {
        if (reason_over(reception->failures, step_key(step)) == NULL &&
            reason_over(reception->spared, step_key(step)) == NULL)
            change_add(change, *step);
    }
    change_narrow(change, NULL);
    change_map_paths(change,
                     &(Mapping){work->base.rules, NULL, work->base.zone, work->base.origin});
    if (change->len == 0)
        return TRUE;
    if (!work_renew_files(&work->base, &work->files, reception->metastore, change))
        return FALSE;
    reception->has_changed = TRUE;
    work->base.progress.stage = STAGE_APPLYING;
    g_bytes_unref(work->base.progress.repairs);
    work->base.progress.repairs = change_pack(work->first_plan);
    Applier applier = {.metastore = reception->metastore,
                       .zone = work->base.zone,
                       .rules = work->base.rules,
                       .contested = &work->base.contested,
                       .resumed = resumed,
                       .is_thorough = TRUE,
                       .applied = &work->applied,
                       .last_try = work_is_last_brief_try(&work->base),
                       .marks = reception->failures};
    return work_save(&work->base, TRUE) && apply_change(&applier, change, &work->base.error) &&
           work_announce(&work->base, change, &work->applied, NOTICE_REPAIR, work->base.origin);
}

/* What an earlier try has changed is no longer in the plan. */
static gboolean announce_earlier_try(const Reception *reception)
{
    Work *work = &reception->work->base;
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_key(batch, reception->unit->key, NOTICE_REPAIR, work->origin);
    return work_announce_events(work, batch);
}

static gboolean updates_any(const Change *plan)
{
    FOR_EACH (const Step, step, plan) {
        if (step->before.key != NULL && step->after.key != NULL)
            return TRUE;
    }
    return FALSE;
}

/* A metastore may drop an object's statistics when it is altered, so then it plans once more. */
static gboolean repair(Reception *reception, const Change *plan, gboolean resumed)
{
    if (!make_steps(reception, plan, resumed))
        return FALSE;
    if (!updates_any(plan))
        return TRUE;
    if (!read_here(reception))
        return FALSE;
    g_autoptr(Change) rest = plan_due(reception);
    return rest != NULL && make_steps(reception, rest, resumed);
}

static gboolean is_partitioned(const Reception *reception, const Key *key)
{
    return table_mark_covers_partitions(reception->unit, key, reception->truth);
}

static gboolean is_level(const Reception *reception, const Key *key)
{
    const Key *whole = reception->unit->key;
    if (repair_unit_includes(reception->unit, key))
        return image_matches(key->kind, g_tree_lookup(reception->truth, key),
                             g_tree_lookup(reception->found, key));
    return whole->kind == SKEP_OBJECT_TABLE && key_contains(whole, key) &&
           g_tree_lookup(reception->truth, whole) == NULL &&
           g_tree_lookup(reception->found, whole) == NULL;
}

static gboolean clear_marks(Reception *reception)
{
    Work *work = &reception->work->base;
    if (g_tree_nnodes(work->marks) == 0)
        return TRUE;
    if (reception->has_changed && !read_here(reception))
        return FALSE;
    FOR_EACH_NODE (node, work->saved_marks) {
        const Key *key = g_tree_node_key(node);
        if (is_level(reception, key) && reason_over(reception->withheld, key) == NULL)
            reception->has_changed |=
                is_partitioned(reception, key)
                    ? table_mark_advance(work->marks, reception->unit, work->zone)
                    : g_tree_remove(work->marks, key);
    }
    return TRUE;
}

/* What the repair has left is the agreed state, and no trace of a late call. */
static gboolean update_doubts(const Reception *reception)
{
    Work *work = &reception->work->base;
    const RepairUnit *unit = reception->unit;
    if (work->progress.stage != STAGE_APPLYING)
        return TRUE;
    g_autoptr(ReadSet) touched = read_set_new();
    read_set_add_all(touched, unit->read_set);
    if (unit->key->kind == SKEP_OBJECT_TABLE)
        read_set_select(touched, *unit->key, PARTS_OF_TABLE);
    FOR_EACH (const Doubt, doubt, work->doubts) {
        g_autoptr(ObjectSet) reading =
            read_objects_steadily(reception->metastore, doubt->expected->read_set, &work->error);
        if (reading == NULL)
            return FALSE;
        expected_state_set(doubt->expected, touched, reading);
    }
    g_autoptr(Effects) none = effects_new();
    return !work->has_late_call ||
           work_begin_doubt(work, reception->metastore, unit->read_set, none);
}

static json_t *describe_possible(const Reception *reception, const Step *step)
{
    const Key *key = step_key(step);
    if (reception->unit->purpose == UNIT_CHECK)
        return plan_describe_difference(step);
    const char *why_spared = reason_over(reception->spared, key);
    if (why_spared != NULL && g_tree_lookup(reception->local, key) != NULL) {
        json_t *row = report_failure(key, why_spared);
        json_object_set_new(row, "state", json_string("spared"));
        return row;
    }
    json_t *row = plan_describe_step(step);
    if (reception->unit->purpose == UNIT_DRY_RUN)
        json_object_set_new(row, ROW_FINGERPRINT,
                            json_string(g_tree_lookup(reception->fingerprints, key)));
    return row;
}

static json_t *describe(const Reception *reception, const Step *step)
{
    const Key *key = step_key(step);
    const char *reason = reason_over(reception->failures, key);
    if (reason == NULL)
        return describe_possible(reception, step);
    json_t *row = report_failure(key, reason);
    if (g_str_equal(reason, WITHHELD))
        json_object_set_new(row, ROW_NEEDS_CONFIRMATION, json_true());
    return row;
}

/* An index's repair unit brings its table's partitions, but not their statistics and grants. */
static gboolean came_with_its_index(const Reception *reception)
{
    const RepairUnit *unit = reception->unit;
    return unit->purpose == UNIT_REPAIR && unit->key->kind == SKEP_OBJECT_TABLE &&
           g_tree_lookup(reception->found, unit->key) != NULL && is_of_index_table(reception);
}

static FollowUp find_follow_up(const Reception *reception, const Change *plan)
{
    const Key *key = reception->unit->key;
    if (!(reception->has_changed || came_with_its_index(reception)) ||
        !is_partitioned(reception, key))
        return FOLLOW_UP_NONE;
    FOR_EACH (const Step, step, plan) {
        if (step->before.key == NULL && key_equal(step->after.key, key))
            return g_tree_lookup(reception->failures, key) == NULL ? FOLLOW_UP_COPY_PARTITIONS
                                                                   : FOLLOW_UP_NONE;
    }
    return FOLLOW_UP_COMPARE_PARTITIONS;
}

static gboolean leaves_extra_partitions(const Reception *reception)
{
    const RepairUnit *unit = reception->unit;
    if (unit->key->kind != SKEP_OBJECT_PARTITION || (unit->flags & SKEP_REPAIR_REMOVE_EXTRA) != 0)
        return FALSE;
    g_autoptr(Change) removals =
        plan_repair(reception->truth, reception->found, SKEP_REPAIR_REMOVE_EXTRA);
    return removals->len > 0;
}

/* Sets the work's `answer` and `actions`. */
static void make_answer(const Reception *reception)
{
    ReconcileWork *work = reception->work;
    const Change *plan = work->first_plan;
    gboolean reports_actions = (reception->unit->flags & UNIT_REPORTS_ACTIONS) != 0;
    g_autoptr(json_t) rows = json_array();
    g_autoptr(json_t) actions = json_array();
    g_autoptr(GTree) unplanned = marks_new();
    marks_add_all(unplanned, reception->failures);
    FOR_EACH (const Step, step, plan) {
        json_t *row = describe(reception, step);
        gboolean is_action = reports_actions && member_text(row, "action") != NULL;
        if (is_action)
            json_object_set_new(row, "zone", json_text(work->base.zone));
        json_array_append_new(is_action ? actions : rows, row);
        g_tree_remove(unplanned, step_key(step));
    }
    FOR_EACH_NODE (node, unplanned)
        json_array_append_new(rows, report_failure(g_tree_node_key(node), g_tree_node_value(node)));
    if (reception->unit->purpose == UNIT_CHECK)
        gaps_report(work->base.rules,
                    (GapSide){work->base.origin, reception->truth_gaps, reception->reference},
                    (GapSide){work->base.zone, work->gaps, reception->shared}, rows);
    g_autofree char *text = json_to_text(rows);
    g_autofree char *unheld =
        json_array_size(reception->unheld) > 0 ? json_to_text(reception->unheld) : NULL;
    g_autoptr(Value) answer =
        fields("--siisbbb", text, (int)reception->later_phase, (int)find_follow_up(reception, plan),
               unheld, g_tree_nnodes(reception->truth) > 0 || plan->len > 0,
               table_mark_is_pending(work->base.marks, reception->unit),
               leaves_extra_partitions(reception));
    work->answer = pack(answer);
    work->actions = reports_actions ? rows_pack(actions) : NULL;
}

/* Where it has begun to repair, each step may have been made or not. */
static void answer_after_error(Reception *reception)
{
    ReconcileWork *work = reception->work;
    if (work->base.progress.stage == STAGE_APPLYING && work->first_plan != NULL) {
        g_autofree char *reason = g_strconcat(
            "it may have been changed, and cannot be read back: ", work->base.error->message, NULL);
        FOR_EACH (const Step, step, work->first_plan)
            marks_add_step(reception->failures, step, reason);
        marks_add(reception->failures, reception->unit->key, reason);
        make_answer(reception);
        return;
    }
    g_autoptr(json_t) none = json_array();
    work->answer = answer_with_error(work->base.error);
    if ((reception->unit->flags & UNIT_REPORTS_ACTIONS) != 0)
        work->actions = rows_pack(none);
}

static gboolean reconcile_here(Reception *reception)
{
    ReconcileWork *work = reception->work;
    gboolean resumed = work->base.progress.stage == STAGE_APPLYING;
    /* A late call that cannot be undone must not keep a repair out. */
    work->base.gives_up =
        reception->unit->purpose == UNIT_REPAIR && work_is_last_brief_try(&work->base);
    /* An earlier try's own calls would look like late ones. */
    if ((!resumed && !work_check_doubts(&work->base, reception->metastore, NULL)) ||
        !read_here(reception) || !note_left_out(reception))
        return FALSE;
    g_autoptr(Change) plan = plan_due(reception);
    if (plan == NULL)
        return FALSE;
    remember_plan(work, plan);
    reception->has_changed = resumed;
    if (reception->unit->purpose == UNIT_REPAIR &&
        !(repair(reception, plan, resumed) && clear_marks(reception) && update_doubts(reception)))
        return FALSE;
    make_answer(reception);
    return TRUE;
}

/* Later changes wait behind a repair unit, so one that has changed nothing is soon given up. */
static gboolean may_give_up(const Reception *reception)
{
    const Work *work = &reception->work->base;
    if (metastore_error_is_exception(work->error))
        return work_is_last_brief_try(work);
    return work->progress.stage != STAGE_APPLYING && !work->awaits_files;
}

gboolean work_reconcile(Work *base, Metastore *metastore)
{
    ReconcileWork *work = (ReconcileWork *)base;
    g_auto(Reception) reception = {.work = work,
                                   .metastore = metastore,
                                   .withheld = marks_new(),
                                   .truth = object_set_new(),
                                   .found = object_set_new(),
                                   .reference = object_set_new(),
                                   .unheld = json_array(),
                                   .failures = marks_new(),
                                   .spared = marks_new(),
                                   .fingerprints = marks_new()};
    g_clear_pointer(&work->answer, g_bytes_unref);
    g_clear_pointer(&work->actions, g_bytes_unref);
    if (!work_poll_files(base, &work->files) || !open_reference(&reception))
        return FALSE;
    if (!zones_include(reception.unit->zones, base->zone))
        return work_save_done(base, work->actions);
    gboolean is_uncertain = base->progress.stage == STAGE_APPLYING &&
                            (base->has_late_call || !applied_steps_is_empty(&work->applied));
    if (work->first_plan == NULL && base->progress.repairs != NULL)
        work->first_plan = change_unpack(base->progress.repairs, NULL);
    if (!reconcile_here(&reception)) {
        if (!may_give_up(&reception))
            return FALSE;
        is_uncertain |= !applied_steps_is_empty(&work->applied);
        answer_after_error(&reception);
        g_clear_error(&base->error);
    }
    return (!is_uncertain || announce_earlier_try(&reception)) &&
           work_save_done(base, work->actions);
}

void reconcile_work_clear(Work *base)
{
    ReconcileWork *work = (ReconcileWork *)base;
    g_bytes_unref(work->reference);
    g_free(work->files.pending);
    applied_steps_clear(&work->applied);
    g_clear_pointer(&work->first_plan, g_ptr_array_unref);
    g_bytes_unref(work->answer);
    g_bytes_unref(work->actions);
    value_free(work->gaps);
}
