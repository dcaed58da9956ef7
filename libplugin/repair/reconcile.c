/* Reads this zone's objects, plans against the reference copy, and repairs. */
#include "repair/reconcile.h"

#include "apply/applier.h"
#include "apply/files.h"
#include "apply/folders.h"
#include "apply/marks.h"
#include "catalog/catalog.h"
#include "catalog/compare.h"
#include "catalog/gap.h"
#include "catalog/unsupported.h"
#include "files/intake_options.h"
#include "hive/table.h"
#include "match/zones.h"
#include "metastore/reader.h"
#include "notify/event_batch.h"
#include "repair/approval.h"
#include "repair/table_mark.h"
#include "scan/left_out.h"
#include "wire/pack.h"
#include "work/in_doubt.h"
#include "work/replica/files.h"

static void reconciler_clear(Reconciler *reconciler)
{
    repair_unit_free(reconciler->unit);
    json_decref(reconciler->not_replicated);
    value_free(reconciler->truth_gaps);
    value_free(reconciler->truth_folders);
    g_bytes_unref(reconciler->packed);
    GTree *trees[] = {reconciler->withheld,  reconciler->truth,  reconciler->found,
                      reconciler->local,     reconciler->shared, reconciler->failures,
                      reconciler->reference, reconciler->spared, reconciler->fingerprints};
    for (guint i = 0; i < G_N_ELEMENTS(trees); i++)
        g_clear_pointer(&trees[i], g_tree_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reconciler, reconciler_clear)

static gboolean open_reference(Reconciler *reconciler)
{
    ReconcileWork *work = reconciler->work;
    g_autoptr(Value) reference = unpack(bytes_view(work->reference), &work->base.error);
    if (reference == NULL)
        return FALSE;
    reconciler->unit = repair_unit_decode(value_field(reference, REFERENCE_UNIT));
    reconciler->packed = value_dup_bytes(value_field(reference, REFERENCE_OBJECTS));
    if (reconciler->unit == NULL || reconciler->packed == NULL)
        return error_set(&work->base.error, SKEP_INVALID, "a reference copy is incomplete");
    g_autoptr(Change) objects =
        work_open_change(&work->base, reconciler->packed, &work->base.error);
    if (objects == NULL)
        return FALSE;
    reconciler->truth_gaps = value_steal(reference, REFERENCE_GAPS);
    reconciler->truth_capabilities =
        capabilities_decode(value_field(reference, REFERENCE_CAPABILITIES),
                            (int)value_field_integer(reference, REFERENCE_VERSION));
    FOR_EACH (const Step, step, objects) {
        object_set_put(reconciler->reference, *step_key(step), step->after.image);
        if (repair_unit_includes(reconciler->unit, step_key(step)))
            object_set_put(reconciler->truth, *step_key(step), step->after.image);
    }
    reconciler->withheld = withheld_decode(value_field(reference, REFERENCE_WITHHELD));
    reconciler->truth_folders = value_steal(reference, REFERENCE_FOLDERS);
    return TRUE;
}

static gboolean read_here(Reconciler *reconciler)
{
    ReconcileWork *work = reconciler->work;
    ObjectSet *local =
        read_objects(reconciler->metastore, reconciler->unit->read_set, &work->base.error);
    if (local == NULL)
        return FALSE;
    g_clear_pointer(&reconciler->local, g_tree_unref);
    g_clear_pointer(&reconciler->shared, g_tree_unref);
    reconciler->local = local;
    value_free(work->gaps);
    work->gaps = gaps_find(work->base.rules, work->base.zone, local);
    reconciler->shared = catalog_shared_with(
        &(Catalog){work->base.rules, (char *)work->base.zone, local}, work->base.origin);
    g_tree_remove_all(reconciler->found);
    FOR_EACH_NODE (node, reconciler->shared) {
        const Key *key = g_tree_node_key(node);
        if (repair_unit_includes(reconciler->unit, key))
            g_tree_insert(reconciler->found, key_ref(key), g_bytes_ref(g_tree_node_value(node)));
    }
    if (!read_capabilities(reconciler->metastore, reconciler->unit->key,
                           repair_unit_needs(reconciler->unit), &work->base.error))
        return FALSE;
    unsupported_set_aside(reconciler->truth, reconciler->reference,
                          reconciler->metastore->capabilities, work->base.zone,
                          reconciler->not_replicated);
    unsupported_set_aside(reconciler->found, local, reconciler->truth_capabilities,
                          work->base.origin, reconciler->not_replicated);
    unsupported_set_aside_remnants(reconciler->truth, reconciler->found, work->base.zone,
                                   reconciler->not_replicated);
    /* A repair removes this zone's own, which may be in the way of a new key. */
    if (reconciler->unit->purpose == UNIT_CHECK)
        unsupported_set_aside_remnants(reconciler->found, reconciler->truth, work->base.origin,
                                       reconciler->not_replicated);
    return TRUE;
}

/* The scan has not read a range in which this zone has far more tables than the truth zone. */
static gboolean note_left_out(const Reconciler *reconciler)
{
    Work *work = &reconciler->work->base;
    const Key *key = reconciler->unit->key;
    LeftOut left_out = {work->rules, work->zone, (const char *[]){work->origin, NULL},
                        reconciler->not_replicated};
    left_out_note_object(&left_out, reconciler->local, key);
    return reconciler->unit->purpose != UNIT_CHECK ||
           left_out_note_view(&left_out, reconciler->local, key, reconciler->metastore,
                              &work->error);
}

static gboolean is_withheld(const Reconciler *reconciler, const Step *step)
{
    const Key *key = step_key(step);
    GTreeNode *within =
        step->after.key == NULL ? g_tree_lower_bound(reconciler->withheld, key) : NULL;
    return reason_over(reconciler->withheld, key) != NULL ||
           (within != NULL && key_contains(key, g_tree_node_key(within)));
}

static gboolean stays_here(const Reconciler *reconciler, Key key)
{
    return g_tree_lookup(reconciler->local, &key) != NULL &&
           g_tree_lookup(reconciler->shared, &key) == NULL;
}

/* Why the step must not be tried, or NULL. */
static const char *obstacle_to(const Reconciler *reconciler, const Step *step)
{
    const Key *key = step_key(step);
    Key table = key_of_table(key);
    if (is_withheld(reconciler, step))
        return WITHHELD;
    if (stays_here(reconciler, *key) || stays_here(reconciler, table) ||
        stays_here(reconciler, key_of_partition(key)))
        return "this zone has an object of that name that no rule covers, and that is left alone";
    if (reconciler->unit->purpose == UNIT_REPAIR && key->table != NULL &&
        !repair_unit_includes(reconciler->unit, &table) &&
        g_tree_lookup(reconciler->local, &table) == NULL)
        return "its table is missing in this zone; repair the table";
    return NULL;
}

/*
 * Files elsewhere may be another object's: a rename that this zone missed keeps a location that was
 * chosen, and looks like a removal and an addition.
 */
static gboolean is_at_its_own_place(const Reconciler *reconciler, const Key *key)
{
    if (key->kind != SKEP_OBJECT_TABLE && key->kind != SKEP_OBJECT_PARTITION)
        return TRUE;
    Key holder = key->kind == SKEP_OBJECT_TABLE ? key_of_database(key) : key_of_table(key);
    g_autoptr(Value) object = object_set_open(reconciler->local, *key);
    g_autoptr(Value) parent = NULL;
    return read_object(reconciler->metastore, holder, &parent, NULL) &&
           location_is_default(object_location(key->kind, object),
                               object_location(holder.kind, parent),
                               key->partition != NULL ? key->partition : key->table);
}

/* Hive adds an index only if its table is not there yet, so the index's unit tries first. */
static gboolean awaits_its_index(const Reconciler *reconciler)
{
    const RepairUnit *unit = reconciler->unit;
    Key table = key_of_table(unit->key);
    return unit->purpose == UNIT_REPAIR && unit->phase < PHASE_INDEX_TABLES &&
           g_tree_lookup(reconciler->local, &table) == NULL &&
           reconciler_is_of_index_table(reconciler);
}

static gboolean review_plan(Reconciler *reconciler, Change *plan)
{
    FOR_EACH (Step, step, plan) {
        if (step->after.key == NULL && (reconciler->unit->flags & UNIT_DELETE_FILES) != 0 &&
            is_at_its_own_place(reconciler, step->before.key))
            step->files = FILES_DELETED;
    }
    g_tree_remove_all(reconciler->fingerprints);
    Review review = {&reconciler->work->base, reconciler->metastore,    reconciler->unit,
                     reconciler->local,       reconciler->fingerprints, reconciler->spared};
    return review_removals_in(&review, plan);
}

/* The steps that are due in this phase, whether or not they can be made; or NULL. */
static Change *plan_due(Reconciler *reconciler)
{
    const RepairUnit *unit = reconciler->unit;
    g_autoptr(Change) all = plan_repair(reconciler->truth, reconciler->found, unit->flags);
    if (!review_plan(reconciler, all))
        return NULL;
    Change *due = change_new();
    if (all->len > 0 && awaits_its_index(reconciler)) {
        reconciler->later_phase = PHASE_INDEX_TABLES;
        return due;
    }
    FOR_EACH (Step, step, all) {
        const FileFindings *files = reconciler->work->files;
        if (files != NULL && reason_over(files->held, step_key(step)) != NULL)
            continue;
        RepairPhase phase = plan_phase_of(step);
        const char *obstacle = unit->purpose != UNIT_CHECK ? obstacle_to(reconciler, step) : NULL;
        if (obstacle != NULL) {
            marks_add_step(reconciler->failures, step, obstacle);
        } else if (unit->purpose == UNIT_REPAIR && phase > unit->phase) {
            reconciler->later_phase =
                reconciler->later_phase != 0 ? MIN(reconciler->later_phase, phase) : phase;
            continue;
        }
        change_add(due, *step);
    }
    return due;
}

/* Files come first, so that no object shows without them. Gives the plan for the rest, or NULL. */
static Change *plan_after_files(Reconciler *reconciler)
{
    ReconcileWork *work = reconciler->work;
    g_autoptr(Change) plan = plan_due(reconciler);
    if (plan == NULL || work->files != NULL)
        return g_steal_pointer(&plan);
    work->files = reconcile_files(&(FileReconciler){
        &work->base, reconciler->metastore, reconciler->unit, reconciler->truth_folders,
        reconciler->packed, reconciler->local, plan, reconciler->failures, work->meter});
    if (work->files == NULL)
        return NULL;
    return g_tree_nnodes(work->files->held) > 0 ? plan_due(reconciler) : g_steal_pointer(&plan);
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
static gboolean make_steps(Reconciler *reconciler, const Change *plan, gboolean resumed)
{
    ReconcileWork *work = reconciler->work;
    g_autoptr(Change) change = change_new();
    FOR_EACH (const Step, step, plan) {
        if (reason_over(reconciler->failures, step_key(step)) == NULL &&
            reason_over(reconciler->spared, step_key(step)) == NULL)
            change_add(change, *step);
    }
    change_narrow(change, NULL);
    change_map_paths(change,
                     &(Mapping){work->base.rules, NULL, work->base.zone, work->base.origin});
    if (change->len == 0)
        return TRUE;
    replica_files_make_databases(&work->base, change, INTAKE_LEAVES_UNREACHABLE, NULL);
    reconciler->has_changed = TRUE;
    work->base.progress.stage = STAGE_APPLYING;
    g_bytes_unref(work->base.progress.repairs);
    work->base.progress.repairs = change_pack(work->first_plan);
    Applier applier = {.metastore = reconciler->metastore,
                       .zone = work->base.zone,
                       .rules = work->base.rules,
                       .contested = &work->base.contested,
                       .resumed = resumed,
                       .is_thorough = TRUE,
                       .applied = &work->applied,
                       .last_try = work_is_last_brief_try(&work->base),
                       .marks = reconciler->failures};
    return work_save(&work->base, TRUE) && apply_change(&applier, change, &work->base.error) &&
           work_announce(&work->base, change, &work->applied, EVENT_KIND_REPAIR, work->base.origin);
}

/* What an earlier try has changed is no longer in the plan. */
static gboolean announce_earlier_try(const Reconciler *reconciler)
{
    Work *work = &reconciler->work->base;
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_key(batch, reconciler->unit->key, EVENT_KIND_REPAIR, work->origin);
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
static gboolean repair(Reconciler *reconciler, const Change *plan, gboolean resumed)
{
    if (!make_steps(reconciler, plan, resumed))
        return FALSE;
    if (!updates_any(plan))
        return TRUE;
    if (!read_here(reconciler))
        return FALSE;
    g_autoptr(Change) rest = plan_due(reconciler);
    return rest != NULL && make_steps(reconciler, rest, resumed);
}

static gboolean conclude_files(const Reconciler *reconciler)
{
    ReconcileWork *work = reconciler->work;
    FOR_EACH (const Step, step, work->first_plan) {
        const Key *key = step_key(step);
        if (step->after.key == NULL && reason_over(reconciler->failures, key) == NULL &&
            reason_over(reconciler->spared, key) == NULL)
            file_findings_abandon(work->files, &work->base, key);
    }
    g_autoptr(EventBatch) batch = event_batch_new();
    replica_files_add_events(batch, work->files->told, work->first_plan);
    return work->files->told->len == 0 || work_announce_events(&work->base, batch);
}

static gboolean is_equal(const Reconciler *reconciler, const Key *key)
{
    const Key *whole = reconciler->unit->key;
    if (repair_unit_includes(reconciler->unit, key))
        return image_matches(key->kind, g_tree_lookup(reconciler->truth, key),
                             g_tree_lookup(reconciler->found, key));
    return whole->kind == SKEP_OBJECT_TABLE && key_contains(whole, key) &&
           g_tree_lookup(reconciler->truth, whole) == NULL &&
           g_tree_lookup(reconciler->found, whole) == NULL;
}

static gboolean clear_marks(Reconciler *reconciler)
{
    Work *work = &reconciler->work->base;
    if (g_tree_nnodes(work->marks) == 0)
        return TRUE;
    if (reconciler->has_changed && !read_here(reconciler))
        return FALSE;
    FOR_EACH_NODE (node, work->saved_marks) {
        const Key *key = g_tree_node_key(node);
        if (is_equal(reconciler, key) && reason_over(reconciler->withheld, key) == NULL &&
            reason_over(reconciler->work->files->unlevel, key) == NULL)
            reconciler->has_changed |=
                reconciler_is_partitioned(reconciler, key)
                    ? table_mark_advance(work->marks, reconciler->unit, work->zone)
                    : g_tree_remove(work->marks, key);
    }
    return TRUE;
}

/* What the repair has left is the agreed state, and no trace of a late call. */
static gboolean update_in_doubt(const Reconciler *reconciler)
{
    Work *work = &reconciler->work->base;
    const RepairUnit *unit = reconciler->unit;
    if (work->progress.stage != STAGE_APPLYING)
        return TRUE;
    g_autoptr(ReadSet) touched = read_set_new();
    read_set_add_all(touched, unit->read_set);
    if (unit->key->kind == SKEP_OBJECT_TABLE)
        read_set_select(touched, *unit->key, PARTS_OF_TABLE);
    FOR_EACH (const InDoubtRecord, record, work->in_doubt) {
        g_autoptr(ObjectSet) reading =
            read_objects_steadily(reconciler->metastore, record->expected->read_set, &work->error);
        if (reading == NULL)
            return FALSE;
        expected_state_set(record->expected, touched, reading);
    }
    g_autoptr(Effects) none = effects_new();
    return !work->has_late_call ||
           in_doubt_begin(work, reconciler->metastore, unit->read_set, none);
}

/* A stale zone has dropped work, which may have been about to rename such a view. */
static gboolean drop_staging_view(const Reconciler *reconciler)
{
    Work *work = &reconciler->work->base;
    const Key *key = reconciler->unit->key;
    if (!work->is_stale || key->kind != SKEP_OBJECT_TABLE || !files_is_staging(key))
        return TRUE;
    g_autoptr(Value) table = object_set_open(reconciler->local, *key);
    return !table_has_type(table, TABLE_TYPE_VIEW) ||
           scratch_table_drop(reconciler->metastore, key, &work->error);
}

static gboolean reconcile_here(Reconciler *reconciler)
{
    ReconcileWork *work = reconciler->work;
    gboolean resumed = work->base.progress.stage == STAGE_APPLYING;
    /* A late call that cannot be undone must not keep a repair out. */
    work->base.gives_up =
        reconciler->unit->purpose == UNIT_REPAIR && work_is_last_brief_try(&work->base);
    /* An earlier try's own calls would look like late ones. */
    if ((!resumed && !in_doubt_check(&work->base, reconciler->metastore, NULL)) ||
        !read_here(reconciler) || !note_left_out(reconciler))
        return FALSE;
    g_autoptr(Change) plan = plan_after_files(reconciler);
    if (plan == NULL)
        return FALSE;
    remember_plan(work, plan);
    reconciler->has_changed = resumed;
    if (reconciler->unit->purpose == UNIT_REPAIR &&
        !(drop_staging_view(reconciler) && repair(reconciler, plan, resumed) &&
          conclude_files(reconciler) && clear_marks(reconciler) && update_in_doubt(reconciler)))
        return FALSE;
    reconciler_answer(reconciler);
    return TRUE;
}

/* Later changes wait behind a repair unit, so one that has changed nothing is soon given up. */
static gboolean may_give_up(const Reconciler *reconciler)
{
    const Work *work = &reconciler->work->base;
    if (metastore_error_is_exception(work->error))
        return work_is_last_brief_try(work);
    return work->progress.stage != STAGE_APPLYING;
}

/* The repair unit is for other zones, but its file steps are agreed like any. */
static gboolean stand_aside(const Reconciler *reconciler)
{
    Work *work = &reconciler->work->base;
    if (!reconcile_files_aside(work, reconciler->metastore, reconciler->packed)) {
        if (work->awaits_files || !metastore_error_is_exception(work->error) ||
            !work_is_last_brief_try(work))
            return FALSE;
        reconcile_files_give_up(work, reconciler->packed);
        g_clear_error(&work->error);
    }
    return work_save_done(work, NULL);
}

gboolean work_reconcile(Work *base, Metastore *metastore)
{
    ReconcileWork *work = (ReconcileWork *)base;
    g_auto(Reconciler) reconciler = {.work = work,
                                     .metastore = metastore,
                                     .truth = object_set_new(),
                                     .found = object_set_new(),
                                     .reference = object_set_new(),
                                     .not_replicated = json_array(),
                                     .failures = marks_new(),
                                     .spared = marks_new(),
                                     .fingerprints = marks_new()};
    g_clear_pointer(&work->answer, g_bytes_unref);
    g_clear_pointer(&work->actions, g_bytes_unref);
    if (!open_reference(&reconciler))
        return FALSE;
    if (!zones_include(reconciler.unit->zones, base->zone))
        return stand_aside(&reconciler);
    gboolean is_uncertain = base->progress.stage == STAGE_APPLYING &&
                            (base->has_late_call || !applied_steps_is_empty(&work->applied));
    if (work->first_plan == NULL && base->progress.repairs != NULL)
        work->first_plan = change_unpack(base->progress.repairs, NULL);
    if (!reconcile_here(&reconciler)) {
        if (!may_give_up(&reconciler))
            return FALSE;
        is_uncertain |= !applied_steps_is_empty(&work->applied);
        if (work->files == NULL)
            reconcile_files_give_up(base, reconciler.packed);
        reconciler_answer_after_error(&reconciler);
        g_clear_error(&base->error);
    }
    return (!is_uncertain || announce_earlier_try(&reconciler)) &&
           work_save_done(base, work->actions);
}

void reconcile_work_clear(Work *base)
{
    ReconcileWork *work = (ReconcileWork *)base;
    g_bytes_unref(work->reference);
    copy_meter_unref(work->meter);
    g_clear_pointer(&work->working, copy_meter_end_work);
    file_findings_free(work->files);
    applied_steps_clear(&work->applied);
    g_clear_pointer(&work->first_plan, g_ptr_array_unref);
    g_bytes_unref(work->answer);
    g_bytes_unref(work->actions);
    value_free(work->gaps);
}
