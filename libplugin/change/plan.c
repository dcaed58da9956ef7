/* Chooses a repair's steps and their phases, and describes them for a report. */
#include "change/plan.h"

#include "catalog/compare.h"
#include "hive/constraint.h"
#include "hive/table.h"

static int compare_steps(gconstpointer a, gconstpointer b)
{
    return key_compare(step_key(*(Step *const *)a), step_key(*(Step *const *)b), NULL);
}

Change *plan_repair(ObjectSet *truth, ObjectSet *found, guint flags)
{
    Change *plan = change_new();
    FOR_EACH_NODE (node, truth) {
        Side after = {g_tree_node_key(node), g_tree_node_value(node), NULL};
        Side before = {after.key, g_tree_lookup(found, after.key), NULL};
        guint needs = before.image == NULL ? SKEP_REPAIR_ADD_MISSING : SKEP_REPAIR_UPDATE_DIFFERENT;
        if ((flags & needs) == 0 ||
            image_matches_thoroughly(after.key->kind, before.image, after.image))
            continue;
        /* So that the step does not erase what the truth zone merely cannot hold. */
        g_autoptr(GBytes) common = image_as_far_as_held(after.key->kind, before.image, after.image);
        before.image = common;
        change_add(plan, (Step){before, after, FILES_KEPT});
    }
    FOR_EACH_NODE (node, found) {
        Side before = {g_tree_node_key(node), g_tree_node_value(node), NULL};
        if ((flags & SKEP_REPAIR_REMOVE_EXTRA) != 0 && g_tree_lookup(truth, before.key) == NULL)
            change_add(plan, (Step){.before = before});
    }
    g_ptr_array_sort(plan, compare_steps);
    return plan;
}

RepairPhase plan_phase_of(const Step *step)
{
    skep_object_kind kind = step_key(step)->kind;
    gboolean removes = step->after.key == NULL;
    if (kind == SKEP_OBJECT_DATABASE && removes)
        return PHASE_EMPTY_DATABASES;
    if (kind == SKEP_OBJECT_TABLE && removes) {
        /* Hive drops an index's table only with the index. */
        g_autoptr(Value) table = image_open(step->before.image);
        return table_has_type(table, TABLE_TYPE_INDEX) ? PHASE_INDEX_TABLES : PHASE_DATABASES;
    }
    if (kind != SKEP_OBJECT_CONSTRAINT || removes)
        return PHASE_DATABASES;
    g_autoptr(Value) constraint = image_open(step->after.image);
    return value_field(constraint, CONSTRAINT_FOREIGN_KEY) != NULL ? PHASE_FOREIGN_KEYS
                                                                   : PHASE_PRIMARY_KEYS;
}

json_t *plan_describe_difference(const Step *step)
{
    const Key *key = step_key(step);
    json_t *row = key_to_json(key);
    const char *state = step->before.key == NULL  ? "missing"
                        : step->after.key == NULL ? "extra"
                                                  : "different";
    json_object_set_new(row, "state", json_string(state));
    if (step->before.key != NULL && step->after.key != NULL)
        json_object_set_new(row, "fields",
                            image_differences(key->kind, step->after.image, step->before.image));
    return row;
}

json_t *plan_describe_step(const Step *step)
{
    json_t *row = plan_describe_difference(step);
    const char *action = step->before.key == NULL  ? "add"
                         : step->after.key == NULL ? "remove"
                                                   : "update";
    json_object_set_new(row, "action", json_string(action));
    return row;
}
