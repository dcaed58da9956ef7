/* Keeps an apply right amid late calls, leftovers and tries that were cut short. */
#include "work/replica/recovery.h"

#include "apply/files.h"
#include "apply/leftovers.h"
#include "apply/marks.h"
#include "apply/statistics.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "work/in_doubt.h"
#include "work/replica/bypassed.h"
#include "work/replica/files.h"

static gboolean moves_files_here(const Applier *applier, const Step *step)
{
    g_autoptr(Value) before = image_open(step->before.image);
    g_autoptr(Value) after = image_open(step->after.image);
    skep_object_kind kind = step_key(step)->kind;
    return files_may_move(applier, step, object_location(kind, before),
                          object_location(kind, after));
}

/* If a late call of this change lands after later ones, it takes what they put there along. */
static void expect_step(ExpectedState *expected, const Applier *applier, const Step *step)
{
    const Key *keys[] = {step->before.key, step->after.key};
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i] == NULL)
            continue;
        read_set_add_object(expected->read_set, keys[i]);
        if (keys[i]->kind == SKEP_OBJECT_TABLE && !key_equal(keys[0], keys[1]))
            read_set_select(expected->read_set, *keys[i], PARTS_OF_TABLE);
    }
    if (step_renames(step))
        effects_add(expected->effects, (Relocation){step->before.key, step->after.key, FALSE,
                                                    moves_files_here(applier, step)});
}

/* A late call may make the view that stands in for a new table, after the table is there. */
static void expect_staging(InDoubtRecord *record, const Step *step)
{
    if (step->before.key != NULL || step->after.key->kind != SKEP_OBJECT_TABLE)
        return;
    g_autofree char *name = files_staging_name(step);
    read_set_select(record->expected->read_set,
                    (Key){SKEP_OBJECT_TABLE, step->after.key->database, .table = name}, 0);
}

/* It may also make the table that counts a leftover's files. */
static void expect_counting(const Work *work, const Step *step)
{
    const Key *key = step_key(step);
    if (key->table == NULL || g_tree_nnodes(work->saved_marks) + g_tree_nnodes(work->marks) == 0)
        return;
    g_autofree char *name = files_counting_name(key);
    read_set_select(work->new_record->expected->read_set,
                    (Key){SKEP_OBJECT_TABLE, key->database, .table = name}, 0);
}

/*
 * A late call to the new name may hit an object as soon as it is renamed. To put that back, it is
 * tracked under its old name too, until the change is made.
 */
static gboolean expect_renames(Work *work, const Applier *applier, const Change *change)
{
    g_autoptr(ExpectedState) renamed = expected_state_new();
    FOR_EACH (const Step, step, change) {
        if (work->in_doubt->len > 0 && step_renames(step))
            expect_step(renamed, applier, step);
    }
    return g_tree_nnodes(renamed->read_set) == 0 ||
           in_doubt_begin(work, applier->metastore, renamed->read_set, renamed->effects);
}

static gboolean may_meet_late_calls(const Work *work)
{
    return (work->in_doubt->len > 0 || work->has_late_call) && !work_is_last_try(work);
}

static const Key *find_late_exchange_target(const Work *work, const Key *partition)
{
    FOR_EACH (const InDoubtRecord, record, work->in_doubt) {
        FOR_EACH (const Relocation, relocation, record->expected->effects->relocations) {
            if (relocation->exchange && key_contains(relocation->from, partition))
                return relocation->to;
        }
    }
    return NULL;
}

/* An exchange moves a shared folder even if this zone has no such partition yet, and so unseen. */
static void warn_of_late_exchanges(const Work *work, const Change *change)
{
    FOR_EACH (const Step, step, change) {
        const Key *key = step->after.key;
        const Key *target =
            key != NULL && key->kind == SKEP_OBJECT_PARTITION && !key_equal(step->before.key, key)
                ? find_late_exchange_target(work, key)
                : NULL;
        g_autoptr(Value) partition = target != NULL ? image_open(step->after.image) : NULL;
        const char *location = object_location(SKEP_OBJECT_PARTITION, partition);
        if (location == NULL || ruleset_is_private(work->rules, work->zone, location))
            continue;
        g_autofree char *object = key_describe(key);
        g_autofree char *table = key_describe(target);
        work_log(work, SKEP_LOG_WARNING,
                 "an exchange that got no answer may have taken the files of %s to %s; if "
                 "they are there, move them back",
                 object, table);
    }
}

static gboolean keep_statistics(void *listener, const Change *statistics, GError **error)
{
    Work *work = listener;
    g_bytes_unref(work->progress.statistics);
    work->progress.statistics = statistics != NULL ? change_pack(statistics) : NULL;
    if (work_is_last_try(work) ? work_save(work, TRUE) : work_save_progress(work, &work->progress))
        return TRUE;
    return error_pass_on(error, &work->error);
}

static gboolean put_back_statistics(Work *work, const Applier *applier)
{
    if (work->progress.statistics == NULL)
        return TRUE;
    g_autoptr(Change) statistics = change_unpack(work->progress.statistics, &work->error);
    return statistics != NULL && statistics_restore(applier, statistics, &work->error);
}

static void report_discarded(void *listener, const Key *key, const char *account)
{
    ApplyWork *work = listener;
    if (work->discarded == NULL)
        work->discarded = marks_new();
    if (g_tree_lookup(work->discarded, key) != NULL)
        return;
    marks_add(work->discarded, key, "");
    g_autofree char *object = key_describe(key);
    work_log(&work->base, SKEP_LOG_WARNING,
             "this zone's %s goes, since the origin has dropped it: %s", object, account);
}

/* What cannot be read is left to the applier, which marks it. */
static gboolean keep_missing(Work *work, const Applier *applier, GPtrArray *removals)
{
    if (removals->len == 0 || applier_keep_missing(applier, removals, &work->error))
        return TRUE;
    if (!applier_takes_as_final(applier, work->error))
        return FALSE;
    g_clear_error(&work->error);
    g_ptr_array_set_size(removals, 0);
    return TRUE;
}

/* An object that a late call has taken is not lost: in_doubt_check puts it back. */
static gboolean check_before_first_try(Work *work, const Applier *applier, const Change *change)
{
    g_autoptr(GPtrArray) lost =
        work->is_stale ? g_ptr_array_new() : leftovers_list_risky(applier, change);
    if (!keep_missing(work, applier, lost) || !in_doubt_check(work, applier->metastore, NULL) ||
        !keep_missing(work, applier, lost) || !bypassed_keep_agreed(work, lost) ||
        !expect_renames(work, applier, change))
        return FALSE;
    leftovers_note_missing(applier, lost);
    return TRUE;
}

gboolean replica_prepare(Work *work, Applier *applier, const Change *change)
{
    applier->resumed = work->progress.stage == STAGE_APPLYING;
    applier->save_statistics = keep_statistics;
    /* A stale zone cannot tell whose files it has. */
    applier->leftovers.on_discard = work->is_stale ? NULL : report_discarded;
    applier->refit = work->is_stale || work->runtime->agreed == NULL ? NULL : bypassed_refit;
    applier->leftovers.has_direct_writers = work->has_direct_writers;
    applier->leftovers.if_marked_only = may_meet_late_calls(work);
    /* An earlier try's own calls would look like late ones, and its drops like losses. */
    if (!applier->resumed && !check_before_first_try(work, applier, change))
        return FALSE;
    warn_of_late_exchanges(work, change);
    return TRUE;
}

/* Else an in-doubt record would restore a leftover's contents into the object that replaced it. */
static gboolean expect_leftovers_gone(Work *work, Metastore *metastore)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    FOR_EACH_NODE (node, work->saved_marks) {
        const Key *key = g_tree_node_key(node);
        if (work->in_doubt->len == 0 || g_tree_lookup(work->marks, key) != NULL)
            continue;
        read_set_add_object(read_set, key);
        if (key->table == NULL)
            read_set_select(read_set, *key, PART_GRANTS);
        else
            read_set_select(read_set, key_of_table(key),
                            key->partition != NULL ? PARTS_OF_PARTITION : PARTS_OF_TABLE);
    }
    g_autoptr(ObjectSet) reading = read_objects(metastore, read_set, &work->error);
    if (reading == NULL)
        return FALSE;
    FOR_EACH (const InDoubtRecord, record, work->in_doubt)
        expected_state_set(record->expected, read_set, reading);
    return TRUE;
}

/* A leftover's removal is saved at once: a later try could not tell the new object from it. */
gboolean replica_make_way(ApplyWork *work, const Applier *applier, const Change *change)
{
    if (!put_back_statistics(&work->base, applier))
        return FALSE;
    int marked = g_tree_nnodes(work->base.marks);
    if (marked == 0 || applier->leftovers.on_discard == NULL)
        return TRUE;
    return leftovers_make_way(applier, change, &work->base.error) &&
           (g_tree_nnodes(work->base.marks) == marked ||
            (expect_leftovers_gone(&work->base, applier->metastore) &&
             work_save(&work->base, TRUE) &&
             replica_files_bring(&work->base, applier->metastore, change, work->files, 0)));
}

/* The marks that are news. One that a rename has only carried to the new name is not. */
static GTree *find_suspects(GTree *known, const Applier *applier, const Change *change)
{
    GTree *suspects = marks_new();
    marks_add_all(suspects, applier->marks);
    FOR_EACH_NODE (node, known)
        g_tree_remove(suspects, g_tree_node_key(node));
    FOR_EACH (const Step, step, change) {
        if (step_renames(step) && applied_steps_has_made(applier->applied, step) &&
            marks_have_any_within(known, step->before.key))
            g_tree_remove(suspects, step->after.key);
    }
    return suspects;
}

/*
 * A late call can land after the in-doubt records were checked. So while there are any, an object
 * that does not fit is put back, and the change tried again, before it counts as diverged.
 */
gboolean replica_apply_change(Work *work, const Applier *applier, const Change *change)
{
    if (!may_meet_late_calls(work))
        return apply_change(applier, change, &work->error);
    g_autoptr(GTree) known = marks_new();
    marks_add_all(known, work->marks);
    g_autoptr(GError) refusal = NULL;
    if (!apply_change(applier, change, &refusal) && !metastore_error_is_exception(refusal))
        return error_pass_on(&work->error, &refusal);
    g_autoptr(GTree) suspects = find_suspects(known, applier, change);
    if (refusal == NULL && g_tree_nnodes(suspects) == 0)
        return TRUE;
    FOR_EACH_NODE (node, suspects)
        g_tree_remove(work->marks, g_tree_node_key(node));
    FOR_EACH (const Step, step, change) { /* A late table would keep its database from going. */
        if (refusal != NULL && step->after.key == NULL &&
            step->before.key->kind == SKEP_OBJECT_DATABASE)
            marks_add(suspects, step->before.key, "");
    }
    if (g_tree_nnodes(suspects) > 0 &&
        !in_doubt_restore_suspects(work, applier->metastore, suspects))
        return FALSE;
    if (refusal != NULL)
        return error_pass_on(&work->error, &refusal);
    return error_set(&work->error, SKEP_CONFLICT, "a change met an object that is in doubt");
}

void replica_note_disturbed(ApplyWork *work, const Change *change)
{
    FOR_EACH (const Step, step, change) {
        if (work->base.has_late_call ||
            (work->discarded != NULL && g_tree_lookup(work->discarded, step_key(step)) != NULL))
            applied_steps_add_disturbed(&work->applied, step);
    }
}

gboolean replica_update_in_doubt(Work *work, const Applier *applier, const Change *change)
{
    if (!in_doubt_restore_renamed(work, applier->metastore, change))
        return FALSE;
    if (work->has_late_call) {
        g_autoptr(ExpectedState) touched = expected_state_new();
        FOR_EACH (const Step, step, change)
            expect_step(touched, applier, step);
        if (!in_doubt_begin(work, applier->metastore, touched->read_set, touched->effects))
            return FALSE;
        work->new_record->late_change = change_pack(change);
        FOR_EACH (const Step, step, change) {
            expect_staging(work->new_record, step);
            expect_counting(work, step);
        }
    }
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    if (in_doubt->len == 0)
        return TRUE;
    g_autoptr(ReadSet) read_set = read_set_new();
    FOR_EACH (const InDoubtRecord, record, in_doubt)
        read_set_add_all(read_set, record->expected->read_set);
    g_autoptr(ObjectSet) reading =
        read_objects_steadily(applier->metastore, read_set, &work->error);
    if (reading == NULL)
        return FALSE;
    if (!work->has_late_call) /* It was only that of expect_renames. */
        g_clear_pointer(&work->new_record, in_doubt_record_free);
    FOR_EACH (const InDoubtRecord, record, work->in_doubt)
        expected_state_follow(record->expected, change, reading, work->marks);
    if (work->new_record != NULL)
        expected_state_follow(work->new_record->expected, change, reading, work->marks);
    return TRUE;
}
