/* Plans and applies the steps of a load, and reports and announces them. */
#include "dump/reconcile.h"

#include "apply/applier.h"
#include "apply/marks.h"
#include "change/plan.h"
#include "metastore/reader.h"

/* One step can undo another's premise, as a new column type does its statistics. */
enum { MAX_PLANS = 3 };

static void report_step(Executor *executor, const Step *step)
{
    const char *state = step->before.key == NULL  ? "added"
                        : step->after.key == NULL ? "removed"
                        : step_renames(step)      ? "renamed"
                                                  : "updated";
    if (!executor_has_option(executor, "dryRun") && step->after.key != NULL) {
        executor_count(executor, state, 1);
        return;
    }
    json_t *row = plan_describe_step(step);
    json_object_set_new(row, "state", json_string(state));
    executor_add_row(executor, row);
}

/* Every change that a load makes passes through here. A step that fails is SKEP_CONFLICT. */
static gboolean load_apply(Executor *executor, Metastore *metastore, const Change *change,
                           const Ruleset *rules, GError **error)
{
    g_autoptr(GTree) marks = marks_new();
    g_autoptr(GTree) unheld = marks_new();
    g_auto(AppliedSteps) applied = {0};
    Applier applier = {.metastore = metastore,
                       .applied = &applied,
                       .zone = executor->host->zone,
                       .rules = rules,
                       .last_try = TRUE,
                       .marks = marks,
                       .unheld = unheld,
                       .group_size = (guint)member_u64(executor->options->json, "batchSize")};
    if (!executor_has_option(executor, "dryRun") && !apply_change(&applier, change, error))
        return FALSE;
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_applied(batch, change, &applied, EVENT_KIND_REPAIR, executor->origin);
    FOR_EACH (const Step, step, change) {
        const char *obstacle = g_tree_lookup(unheld, step_key(step));
        if (obstacle != NULL)
            executor_note(executor, step_key(step), "skipped", obstacle);
        else if (g_tree_lookup(marks, step_key(step)) == NULL &&
                 !marks_have_holder(marks, step_key(step)))
            report_step(executor, step);
    }
    /* The host can then save the report before more is changed. */
    if (change->len > 0)
        executor_continues(executor, NULL);
    if (!executor_announce(executor, batch, error))
        return FALSE;
    GTreeNode *first = g_tree_node_first(marks);
    if (first == NULL)
        return TRUE;
    g_autofree char *object = key_describe(g_tree_node_key(first));
    return error_set(error, SKEP_CONFLICT, "%s: %s", object,
                     (const char *)g_tree_node_value(first));
}

gboolean reconcile_step(Executor *executor, Metastore *metastore, Step step, const Ruleset *rules,
                        GError **error)
{
    g_autoptr(Change) change = change_new();
    change_add(change, step);
    return load_apply(executor, metastore, change, rules, error);
}

static Change *plan_within(ObjectSet *truth, ObjectSet *found, LoadScope scope, gboolean *has_keys)
{
    g_autoptr(Change) whole = plan_repair(truth, found, REPAIR_EVERYTHING);
    Change *plan = change_new();
    FOR_EACH (const Step, step, whole) {
        LoadScope its = step_key(step)->partition != NULL           ? LOAD_PARTITIONS
                        : plan_phase_of(step) == PHASE_FOREIGN_KEYS ? LOAD_FOREIGN_KEYS
                                                                    : LOAD_HEAD;
        if (its == scope)
            change_add(plan, *step);
        if (its == LOAD_FOREIGN_KEYS && has_keys != NULL)
            *has_keys = TRUE;
    }
    change_narrow(plan, NULL);
    return plan;
}

gboolean reconcile(Executor *executor, Metastore *metastore, ReadSet *read_set, ObjectSet *truth,
                   LoadScope scope, gboolean *has_keys, GError **error)
{
    for (guint plans = 1;; plans++) {
        g_autoptr(ObjectSet) found = read_objects(metastore, read_set, error);
        if (found == NULL)
            return FALSE;
        g_autoptr(Change) plan = plan_within(truth, found, scope, has_keys);
        g_autoptr(GError) problem = NULL;
        if (load_apply(executor, metastore, plan, NULL, &problem))
            return TRUE;
        if (plans == MAX_PLANS || problem->code != SKEP_CONFLICT)
            return error_pass_on(error, &problem);
        FOR_EACH (const Step, step, plan)
            read_set_add_object(read_set, step_key(step));
        metastore_forget(metastore);
    }
}
