#include "repair/approved_plan.h"

#include "engine/outbox.h"
#include "repair/approval.h"
#include "repair/request.h"

/* Those that decide what a repair does. */
static const char *const PLANNED_ARGUMENTS[] = {
    "truthZone", "ruleIdentity", "dbName",      "tableName",       "partName",    "indexName",
    "recursive", "addMissing",   "removeExtra", "updateDifferent", "deleteFiles",
};

static gboolean check_arguments(const Task *plan, const json_t *request, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(PLANNED_ARGUMENTS); i++) {
        const char *name = PLANNED_ARGUMENTS[i];
        const json_t *planned = json_object_get(plan->request, name);
        const json_t *given = json_object_get(request, name);
        if (planned == given || json_equal(planned, given))
            continue;
        const char *value = json_is_boolean(planned) ? (json_is_true(planned) ? "true" : "false")
                                                     : json_string_value(planned);
        return error_set(error, SKEP_CONFLICT,
                         "plan: it was made with %s %s; repair with the plan's arguments, or make "
                         "a new plan",
                         name, value ?: "left out");
    }
    return TRUE;
}

gboolean approved_plan_check(const Engine *engine, const json_t *request, GError **error)
{
    const char *identity = member_text(request, "plan");
    if (identity == NULL)
        return TRUE;
    /* An earlier release would remove what the plan does not. */
    if (member_flag(request, "removeExtra") &&
        !outbox_check_format(engine, FORMAT_2, "plan", error))
        return FALSE;
    const Task *plan = registry_find_named(engine->replicated->registry, identity);
    if (plan == NULL)
        return error_set(error, SKEP_NOT_FOUND,
                         "plan: there is no task %s, or it is no longer kept; make a new plan",
                         identity);
    if (!task_request_is(plan->request, "repair") || !member_flag(plan->request, "dryRun"))
        return error_set(error, SKEP_INVALID, "plan: task %s is not a dry run of a repair",
                         identity);
    if (member_flag(plan->status, "cancelled"))
        return error_set(error, SKEP_CONFLICT, "plan: task %s was cancelled; make a new plan",
                         identity);
    if (task_is_running(plan))
        return error_set(error, SKEP_CONFLICT, "plan: task %s is still running; wait for it",
                         identity);
    return check_arguments(plan, request, error);
}

static char *object_name(const char *database, const char *name, const char *partition)
{
    return g_strjoin("\n", database ?: "", name ?: "", partition ?: "", NULL);
}

static void take_row(ApprovedPlan *approved, const json_t *row)
{
    json_t *fingerprint = json_object_get(row, ROW_FINGERPRINT);
    if (!json_is_string(fingerprint))
        return;
    const char *name = member_text(row, member_is(row, "kind", "function") ? "name" : "table");
    g_autofree char *object =
        object_name(member_text(row, "db"), name, member_text(row, "partition"));
    if (json_object_get(approved->fingerprints, object) == NULL)
        json_object_set_new(approved->fingerprints, object, json_array());
    json_array_append(json_object_get(approved->fingerprints, object), fingerprint);
}

ApprovedPlan *approved_plan_new(const TaskRegistry *registry, const json_t *request)
{
    if (member_text(request, "plan") == NULL)
        return NULL;
    const Task *plan = registry_find_named(registry, member_text(request, "plan"));
    ApprovedPlan *approved = g_new(ApprovedPlan, 1);
    *approved = (ApprovedPlan){json_object(), TRUE};
    if (plan == NULL)
        return approved;
    approved->is_partial =
        member_flag(plan->status, "truncated") || !member_is(plan->status, "state", "done");
    FOR_EACH (GBytes, packed, plan->rows) {
        g_autoptr(json_t) rows = rows_unpack(packed);
        FOR_EACH_ITEM (row, rows)
            take_row(approved, row);
    }
    return approved;
}

void approved_plan_free(ApprovedPlan *approved)
{
    if (approved != NULL)
        json_decref(approved->fingerprints);
    g_free(approved);
}

static void approve(const ApprovedPlan *approved, RepairUnit *unit, const Key *holder,
                    const char *partition)
{
    g_autofree char *object =
        object_name(holder->database, holder->table ?: holder->name, partition);
    FOR_EACH_ITEM (fingerprint, json_object_get(approved->fingerprints, object))
        g_hash_table_add(unit->approved, g_strdup(json_string_value(fingerprint)));
}

void approved_plan_apply(const ApprovedPlan *approved, RepairUnit *unit)
{
    if (approved == NULL || unit->approved != NULL)
        return;
    unit->approved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unit->flags |= approved->is_partial ? UNIT_PLAN_IS_PARTIAL : 0;
    FOR_EACH_NODE (node, unit->read_set) {
        approve(approved, unit, g_tree_node_key(node), NULL);
        FOR_EACH_NODE (partition, ((const Selector *)g_tree_node_value(node))->partitions)
            approve(approved, unit, g_tree_node_key(node), g_tree_node_key(partition));
    }
}
