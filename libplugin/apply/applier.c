/* Compares each step with what the zone has, makes the calls, and verifies the result. */
#include "apply/applier.h"

#include "apply/action.h"
#include "apply/files.h"
#include "apply/folder_actions.h"
#include "apply/interim.h"
#include "apply/leftovers.h"
#include "apply/marks.h"
#include "apply/sequence.h"
#include "apply/spelling.h"
#include "apply/statistics.h"
#include "apply/unstorable.h"
#include "catalog/compare.h"
#include "catalog/coverage.h"
#include "catalog/unsupported.h"
#include "hive/statistics.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "wire/codec.h"

static gboolean act(const Applier *applier, skep_object_kind kind, const GPtrArray *actions,
                    GError **error)
{
    static const Actor ACTORS[] = {
        [SKEP_OBJECT_DATABASE] = act_on_database,     [SKEP_OBJECT_FUNCTION] = act_on_function,
        [SKEP_OBJECT_TABLE] = act_on_table,           [SKEP_OBJECT_INDEX] = act_on_index,
        [SKEP_OBJECT_CONSTRAINT] = act_on_constraint, [SKEP_OBJECT_GRANT] = act_on_grant,
        [SKEP_OBJECT_PROCEDURE] = act_on_routine,     [SKEP_OBJECT_PACKAGE] = act_on_routine,
    };
    if (kind == SKEP_OBJECT_PARTITION)
        return act_on_partitions(applier, actions, error);
    if (kind == SKEP_OBJECT_STATISTICS)
        return act_on_statistics(applier, actions, error);
    FOR_EACH (const Action, action, actions) {
        if (!ACTORS[kind](applier, action, error))
            return FALSE;
    }
    return TRUE;
}

static void action_free(Action *action)
{
    g_bytes_unref(action->wanted);
    g_free(action);
}

/* The action borrows from `local`, and has no `wanted` yet. */
static Action action_for(const Step *step, ObjectSet *local)
{
    return (Action){
        .step = step,
        .source = step->before.key != NULL ? g_tree_lookup(local, step->before.key) : NULL,
        .target = step->after.key != NULL ? g_tree_lookup(local, step->after.key) : NULL};
}

static gboolean have_one_location(const Applier *applier, skep_object_kind kind, GBytes *a,
                                  GBytes *b)
{
    g_autoptr(Value) left = image_open(a);
    g_autoptr(Value) right = image_open(b);
    return spelling_is_same(applier, object_data_location(kind, left),
                            object_data_location(kind, right));
}

/*
 * A jar or schema under another zone's root is copied to that zone as it is, and comes back from
 * there mapped. A location never does: an object that lies there stays in its zone. And a change
 * spells each root as the rule does, which the zone need not.
 */
gboolean applier_fits(const Applier *applier, const Step *step, GBytes *local, GBytes *expected)
{
    skep_object_kind kind = step_key(step)->kind;
    if (image_matches(kind, local, expected))
        return TRUE;
    if (applier->rules == NULL || local == NULL || expected == NULL ||
        !have_one_location(applier, kind, local, expected))
        return FALSE;
    g_autoptr(GBytes) left = image_adopt_paths(kind, local, applier->rules, applier->zone);
    g_autoptr(GBytes) right = image_adopt_paths(kind, expected, applier->rules, applier->zone);
    return image_matches(kind, left, right);
}

static gboolean is_made(const Applier *applier, const Action *action)
{
    const Step *step = action->step;
    gboolean leaves_its_name = !key_equal(step->before.key, step->after.key);
    return (!leaves_its_name || action->source == NULL) &&
           applier_fits(applier, step, action->target, step->after.image) &&
           !database_lacks_managed_location(applier, action);
}

static gboolean is_untouched(const Applier *applier, const Action *action)
{
    const Step *step = action->step;
    gboolean takes_a_name = !key_equal(step->before.key, step->after.key);
    return (!takes_a_name || action->target == NULL) &&
           applier_fits(applier, step, action->source, step->before.image);
}

/* Whether the object is in a state that lies between two calls of one step. */
static gboolean is_half_made(const Applier *applier, const Action *action)
{
    const Step *step = action->step;
    skep_object_kind kind = step_key(step)->kind;
    if (kind == SKEP_OBJECT_TABLE && step->before.key == NULL &&
        table_is_placeholder(action->target))
        return TRUE;
    if (database_lacks_managed_location(applier, action))
        return applier_fits(applier, step, action->target, step->after.image);
    if (!applier->resumed || step->after.key == NULL)
        return FALSE;
    if (kind == SKEP_OBJECT_TABLE && action->source != NULL) {
        g_autoptr(GBytes) original = table_before_first_call(applier, action);
        return (!step_renames(step) || action->target == NULL) &&
               applier_fits(applier, step, original, step->before.image);
    }
    if (kind == SKEP_OBJECT_PARTITION)
        return applier_fits(applier, step, action->source, step->before.image) &&
               (files_is_parked(action->target) ||
                applier_fits(applier, step, action->target, step->after.image));
    gboolean is_replaced = kind == SKEP_OBJECT_FUNCTION || kind == SKEP_OBJECT_CONSTRAINT ||
                           kind == SKEP_OBJECT_GRANT || kind == SKEP_OBJECT_STATISTICS;
    return is_replaced && action->source == NULL && action->target == NULL;
}

static char *describe_mismatch(skep_object_kind kind, GBytes *expected, GBytes *found)
{
    if (found == NULL)
        return g_strdup("it is missing");
    if (expected == NULL)
        return g_strdup("it is there, and should not be");
    g_autofree char *fields = image_differing_fields(kind, expected, found);
    return g_strconcat("it differs in ", fields, NULL);
}

static char *explain_divergence(const Action *action)
{
    const Step *step = action->step;
    skep_object_kind kind = step_key(step)->kind;
    g_autofree char *how = image_matches(kind, action->source, step->before.image)
                               ? describe_mismatch(kind, step->after.image, action->target)
                               : describe_mismatch(kind, step->before.image, action->source);
    gboolean was_taken = action->target != NULL && !key_equal(step->before.key, step->after.key);
    return g_strconcat("it is not as the origin had it, before or after a change: ", how,
                       was_taken ? NAME_WAS_TAKEN : "", NULL);
}

/* A table of the same name that stays in this zone is not the one that the step is about. */
static void check_holder(const Applier *applier, const Key *key, ObjectSet *local)
{
    if (key == NULL || key->table == NULL || key->kind == SKEP_OBJECT_TABLE)
        return;
    Key holder = key_of_table(key);
    g_autoptr(Value) table = object_set_open(local, holder);
    const char *obstacle = table == NULL ? "it is missing"
                           : applier->rules != NULL
                               ? coverage_table_obstacle(applier->rules, applier->zone, table)
                               : NULL;
    if (obstacle != NULL) {
        g_autofree char *reason =
            g_strconcat("a change to what it holds cannot be made: ", obstacle, NULL);
        marks_add(applier->marks, &holder, reason);
    }
}

/* What is gone here and at the origin is equal again. What was diverged stays so when renamed. */
static void note_made(const Applier *applier, const Step *step)
{
    applied_steps_add_made(applier->applied, step);
    if (step->before.key == NULL || key_equal(step->before.key, step->after.key))
        return;
    g_autoptr(GTree) remaining =
        step->after.key == NULL ? leftovers_outlasting(applier->marks, step->before.key) : NULL;
    g_autofree char *reason = marks_clear_within(applier->marks, step->before.key);
    marks_add_all(applier->marks, remaining);
    if (reason != NULL)
        marks_add(applier->marks, step->after.key, leftover_reason_after_rename(reason));
}

static GBytes *in_local_form(const Applier *applier, const Side *side)
{
    if (side->key == NULL || side->key->kind != SKEP_OBJECT_STATISTICS)
        return image_ref(side->image);
    g_autoptr(Value) column = image_open(side->image);
    statistics_form_timestamps(column,
                               metastore_can(applier->metastore, CAN_HOLD_TIMESTAMP_STATISTICS));
    return column != NULL ? struct_encode(SKEP_PROTOCOL_COMPACT, column) : NULL;
}

static GBytes *wanted_image(const Applier *applier, const Action *action)
{
    const Step *step = action->step;
    g_autoptr(GBytes) after = in_local_form(applier, &step->after);
    if (step->after.key == NULL || action->source == NULL)
        return g_steal_pointer(&after);
    g_autoptr(GBytes) before = in_local_form(applier, &step->before);
    return image_merge(action->source, before, after);
}

static void judge(const Applier *applier, const Step *step, ObjectSet *local, GPtrArray *actions)
{
    if (applier->leftovers.on_discard != NULL && leftover_is_in_the_way(applier->marks, step))
        return;
    Action action = action_for(step, local);
    /* A step that changes only what metastores assign is both untouched and made: apply it. */
    gboolean is_due = is_untouched(applier, &action);
    if (!is_due && is_made(applier, &action)) {
        note_made(applier, step);
    } else if (marks_have_holder(applier->marks, step->before.key) ||
               marks_have_holder(applier->marks, step->after.key) ||
               marks_deny_folder(applier->marks, step->after.key ?: step->before.key)) {
        if (step_renames(step))
            marks_add_step(applier->marks, step, "it passed to or from a diverged table");
    } else if (is_due || is_half_made(applier, &action)) {
        action.wanted = wanted_image(applier, &action);
        if (is_due && !step_renames(step) && image_identical(action.wanted, action.source)) {
            g_bytes_unref(action.wanted);
            applied_steps_add_made(applier->applied, step);
        } else {
            g_ptr_array_add(actions, g_memdup2(&action, sizeof action));
        }
    } else {
        g_autofree char *reason = explain_divergence(&action);
        marks_add_step(applier->marks, step, reason);
    }
}

/* Reading back cannot show whether such a step was made. */
static gboolean may_change_newer_fields_only(const Applier *applier, const Step *step)
{
    return metastore_can(applier->metastore, CAN_HOLD_NEWER_FIELDS) &&
           key_equal(step->before.key, step->after.key) &&
           image_matches(step_key(step)->kind, step->before.image, step->after.image);
}

/* Hive cannot alter some of the newer fields, and does not say so. */
static gboolean has_taken_whole(const Applier *applier, const Action *tried, GBytes *now)
{
    skep_object_kind kind = step_key(tried->step)->kind;
    /* Where they differ in more than that, it is in spellings, which applier_fits has accepted. */
    return !applier->is_thorough || image_matches_thoroughly(kind, tried->wanted, now) ||
           !image_matches(kind, tried->wanted, now);
}

/* Of a step that shows as made. Hive drops a partition, and then fails if its folder stays. */
static void note_action(const Applier *applier, const Action *made)
{
    const Step *step = made->step;
    if (step->files == FILES_MOVED && applier->stranded != NULL &&
        g_tree_lookup(applier->stranded, step->after.key) == NULL)
        folder_actions_note_step(applier, FOLDER_MOVE, step, made->source);
    if (step->after.key == NULL && step->before.key->kind == SKEP_OBJECT_PARTITION &&
        made->source != NULL && files_may_delete_partition(applier, step, made->source))
        folder_actions_note_step(applier, FOLDER_DELETE, step, made->source);
}

static gboolean verify(const Applier *applier, const GPtrArray *actions, ObjectSet *result,
                       const GError *refusal, GError **error)
{
    gboolean may_try_again = refusal != NULL && !applier_takes_as_final(applier, refusal);
    FOR_EACH (const Action, tried, actions) {
        const Step *step = tried->step;
        Action now = action_for(step, result);
        /* After a rename that the metastore confirmed, what has the old name is another object. */
        if (refusal == NULL && step_renames(step))
            now.source = NULL;
        gboolean is_unverifiable = may_try_again && may_change_newer_fields_only(applier, step);
        if (!is_unverifiable && is_made(applier, &now) &&
            has_taken_whole(applier, tried, now.target)) {
            note_made(applier, step);
            note_action(applier, tried);
            continue;
        }
        if (may_try_again) {
            g_propagate_error(error, g_error_copy(refusal));
            return FALSE;
        }
        g_autofree char *how = describe_mismatch(step_key(step)->kind, step->after.image,
                                                 step->after.key != NULL ? now.target : now.source);
        g_autofree char *cause = unstorable_explain(step, now.target, refusal);
        g_autofree char *reason = g_strconcat(
            "a change did not take: ", refusal != NULL ? refusal->message : how, cause, NULL);
        marks_add_step(applier->marks, step, reason);
    }
    return TRUE;
}

static ReadSet *read_set_for(const GPtrArray *steps)
{
    ReadSet *read_set = read_set_new();
    FOR_EACH (const Step, step, steps) {
        if (step->before.key != NULL)
            read_set_add_object(read_set, step->before.key);
        if (step->after.key != NULL)
            read_set_add_object(read_set, step->after.key);
    }
    return read_set;
}

/* Leaves out the steps whose objects the zone's version of Hive cannot hold. None is diverged. */
static gboolean find_held(const Applier *applier, const GPtrArray *steps, GPtrArray *held,
                          GError **error)
{
    Metastore *metastore = applier->metastore;
    FOR_EACH (Step, step, steps) {
        const Key *key = step_key(step);
        GBytes *image = step->after.key != NULL ? step->after.image : step->before.image;
        guint needs = unsupported_needs(key->kind, image);
        if (needs == 0) {
            g_ptr_array_add(held, step);
            continue;
        }
        g_autoptr(Value) table = NULL;
        if (!read_capabilities(metastore, key, needs, error) ||
            (key->kind == SKEP_OBJECT_PARTITION &&
             !read_object(metastore, key_of_table(key), &table, error)))
            return FALSE;
        const char *obstacle = unsupported_reason(metastore->capabilities, key->kind, image);
        if (obstacle == NULL || table != NULL)
            g_ptr_array_add(held, step);
        else if (applier->unheld != NULL && key->name != NULL)
            marks_add(applier->unheld, step->after.key, obstacle);
    }
    return TRUE;
}

gboolean applier_keep_missing(const Applier *applier, GPtrArray *removals, GError **error)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    if (!find_held(applier, removals, held, error))
        return FALSE;
    g_autoptr(ReadSet) read_set = read_set_for(held);
    g_autoptr(ObjectSet) local = read_objects(applier->metastore, read_set, error);
    if (local == NULL)
        return FALSE;
    g_ptr_array_set_size(removals, 0);
    FOR_EACH (Step, step, held) {
        if (g_tree_lookup(local, step->before.key) == NULL)
            g_ptr_array_add(removals, step);
    }
    return TRUE;
}

gboolean applier_find_misfits(const Applier *applier, const GPtrArray *steps, GHashTable *misfits,
                              GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_for(steps);
    g_autoptr(ObjectSet) local = read_objects(applier->metastore, read_set, error);
    if (local == NULL)
        return FALSE;
    FOR_EACH (Step, step, steps) {
        const Action action = action_for(step, local);
        if (!is_untouched(applier, &action) && !is_made(applier, &action))
            g_hash_table_add(misfits, step);
    }
    return TRUE;
}

/* Hive reports a missing database in the same words as a fault of its own database. */
static void blame_missing_database(const Applier *applier, const Key *key, GError **refusal)
{
    g_autoptr(Value) database = NULL;
    if (key == NULL || key->kind == SKEP_OBJECT_DATABASE ||
        !read_object(applier->metastore, key_of_database(key), &database, NULL) || database != NULL)
        return;
    g_clear_error(refusal);
    error_set(refusal, SKEP_CONFLICT, "database %s is missing", key->database);
}

/* Leaves in `steps` what is still to be judged. `substitutes` gets the steps that are new there. */
static gboolean review_removals(const Applier *applier, GPtrArray *steps, ObjectSet *local,
                                Change *substitutes, GError **error)
{
    for (guint i = steps->len; applier->leftovers.on_discard != NULL && i-- > 0;) {
        const Step *step = steps->pdata[i];
        if (step->after.key != NULL)
            continue;
        GBytes *found = g_tree_lookup(local, step->before.key);
        Disposition disposition = DISPOSITION_AS_USUAL;
        if (!leftover_judge(applier, step, found,
                            applier_fits(applier, step, found, step->before.image), &disposition,
                            error))
            return FALSE;
        if (disposition == DISPOSITION_KEEP) {
            g_ptr_array_remove_index(steps, i);
        } else if (disposition == DISPOSITION_DISCARD) {
            change_add(substitutes, (Step){.before = {step->before.key, found, NULL}});
            steps->pdata[i] = substitutes->pdata[substitutes->len - 1];
        }
    }
    return TRUE;
}

/* The same, for the steps whose objects are not as the origin had them. */
static gboolean refit_steps(const Applier *applier, GPtrArray *steps, ObjectSet *local,
                            Change *substitutes, GError **error)
{
    for (guint i = steps->len; applier->refit != NULL && i-- > 0;) {
        const Action action = action_for(steps->pdata[i], local);
        guint known = substitutes->len;
        gboolean is_replaced = FALSE;
        if (is_untouched(applier, &action) || is_half_made(applier, &action))
            continue;
        if (!applier->refit(applier, action.step, local, substitutes, &is_replaced, error))
            return FALSE;
        if (substitutes->len > known)
            steps->pdata[i] = substitutes->pdata[known];
        else if (is_replaced)
            g_ptr_array_remove_index(steps, i);
    }
    return TRUE;
}

/* Notes the steps whose objects the calls have changed. With no `result`, any may have. */
static void note_disturbed(const Applier *applier, const GPtrArray *actions, ObjectSet *result)
{
    FOR_EACH (const Action, tried, actions) {
        Action now = result != NULL ? action_for(tried->step, result) : *tried;
        if (result == NULL || !image_identical(now.source, tried->source) ||
            !image_identical(now.target, tried->target))
            applied_steps_add_disturbed(applier->applied, tried->step);
    }
}

/* A metastore that confirms a creation or removal has made it. An update it may have ignored. */
static void announce_if_confirmed(const Applier *applier, const GPtrArray *actions)
{
    if (applier->on_confirmed == NULL || g_tree_nnodes(applier->marks) > 0)
        return;
    FOR_EACH (const Action, action, actions) {
        if (action->step->before.key != NULL && action->step->after.key != NULL)
            return;
    }
    FOR_EACH (const Action, action, actions)
        applied_steps_add_made(applier->applied, action->step);
    applier->on_confirmed(applier->listener);
}

static gboolean apply_group(const Applier *applier, const GPtrArray *group, gboolean is_last,
                            GError **error)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    if (!find_held(applier, group, steps, error))
        return FALSE;
    if (steps->len == 0)
        return TRUE;
    const Step *first = steps->pdata[0];
    g_autoptr(ReadSet) read_set = read_set_for(steps);
    g_autoptr(ObjectSet) local =
        read_objects_expecting(applier->metastore, read_set, first->before.key == NULL, error);
    g_autoptr(Change) substitutes = change_new();
    if (local == NULL || (applier->resumed && !interims_end(applier->metastore, local, error)) ||
        !refit_steps(applier, steps, local, substitutes, error) ||
        !review_removals(applier, steps, local, substitutes, error))
        return FALSE;
    /* A removal needs no holder: it is made if the holder is gone. */
    check_holder(applier, first->after.key, local);
    g_autoptr(GPtrArray) actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free);
    FOR_EACH (const Step, step, steps)
        judge(applier, step, local, actions);
    if (actions->len == 0)
        return TRUE;

    skep_object_kind kind = step_key(first)->kind;
    g_autoptr(GError) refusal = NULL;
    if (!act(applier, kind, actions, &refusal) && !metastore_error_is_exception(refusal)) {
        note_disturbed(applier, actions, NULL);
        return error_pass_on(error, &refusal);
    }
    if (refusal != NULL && !failed_rename_undo(applier, actions->pdata[0], refusal, error))
        return FALSE;
    if (refusal != NULL)
        blame_missing_database(applier, first->after.key, &refusal);
    if (is_last && refusal == NULL)
        announce_if_confirmed(applier, actions);
    if (kind != SKEP_OBJECT_PARTITION)
        metastore_forget(applier->metastore);
    g_autoptr(ObjectSet) result = read_objects(applier->metastore, read_set, error);
    note_disturbed(applier, actions, result);
    return result != NULL && verify(applier, actions, result, refusal, error);
}

static gboolean apply_steps(const Applier *applier, const Change *change, GError **error)
{
    g_autoptr(GPtrArray) groups = sequence_steps(
        change, applier->group_size != 0 ? applier->group_size : applier->metastore->batch_size);
    FOR_EACH (const GPtrArray, steps, groups) {
        g_autoptr(GError) problem = NULL;
        if (apply_group(applier, steps, steps == groups->pdata[groups->len - 1], &problem))
            continue;
        if (!applier_takes_as_final(applier, problem)) {
            if (applier->refused != NULL) {
                key_unref(*applier->refused);
                *applier->refused = key_ref(step_key(steps->pdata[0]));
            }
            return error_pass_on(error, &problem);
        }
        FOR_EACH (const Step, step, steps) {
            g_autofree char *cause = unstorable_explain(step, NULL, problem);
            g_autofree char *reason =
                g_strconcat("it cannot be read: ", problem->message, cause, NULL);
            marks_add_step(applier->marks, step, reason);
        }
    }
    return TRUE;
}

/* For steps of this zone's own, of which nobody is told. */
static Applier plain_applier(const Applier *applier, GTree *failures)
{
    Applier plain = *applier;
    plain.marks = failures;
    plain.leftovers = (LeftoverPolicy){0};
    plain.applied = NULL;
    plain.on_confirmed = NULL;
    plain.refit = NULL;
    return plain;
}

gboolean apply_change(const Applier *applier, const Change *change, GError **error)
{
    if (!apply_steps(applier, change, error))
        return FALSE;
    g_autoptr(Change) resets = statistics_plan_accuracy(change);
    g_autoptr(GTree) failures = marks_new();
    Applier plain = plain_applier(applier, failures);
    return apply_steps(&plain, resets, error);
}

static gboolean make_way_for(const Applier *applier, const Step *step, GError **error)
{
    g_autoptr(Change) removal = NULL;
    if (!leftover_plan_removal(applier, step, &removal, error))
        return FALSE;
    if (removal == NULL)
        return TRUE;
    g_autoptr(GTree) failures = marks_new();
    Applier plain = plain_applier(applier, failures);
    if (!apply_change(&plain, removal, error))
        return FALSE;
    GTreeNode *failure = g_tree_node_first(failures);
    leftover_note_removal(applier, step->after.key,
                          failure != NULL ? g_tree_node_value(failure) : NULL);
    return TRUE;
}

gboolean leftovers_make_way(const Applier *applier, const Change *change, GError **error)
{
    FOR_EACH (const Step, step, change) {
        g_autoptr(GError) problem = NULL;
        if (make_way_for(applier, step, &problem))
            continue;
        if (!applier_takes_as_final(applier, problem))
            return error_pass_on(error, &problem);
        g_autofree char *failure = g_strconcat("it cannot be replaced: ", problem->message, NULL);
        leftover_note_removal(applier, step->after.key, failure);
    }
    return TRUE;
}
