/* Indexes a plan's fingerprints by object, and hands them to each repair unit. */
#include "repair/approved_plan.h"

#include "repair/approval.h"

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

ApprovedPlan approved_plan_read(const TaskRegistry *registry, const json_t *request)
{
    if (member_text(request, "plan") == NULL)
        return (ApprovedPlan){0};
    const Task *plan = registry_find_named(registry, member_text(request, "plan"));
    ApprovedPlan approved = {json_object(), TRUE};
    if (plan == NULL)
        return approved;
    approved.is_partial =
        member_flag(plan->status, "truncated") || !operation_is_done(plan->status);
    FOR_EACH (GBytes, packed, plan->rows) {
        g_autoptr(json_t) rows = rows_unpack(packed);
        FOR_EACH_ITEM (row, rows)
            take_row(&approved, row);
    }
    return approved;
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
    if (approved->fingerprints == NULL || unit->approved != NULL)
        return;
    unit->approved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unit->flags |= approved->is_partial ? UNIT_PLAN_IS_PARTIAL : 0;
    FOR_EACH_NODE (node, unit->read_set) {
        approve(approved, unit, g_tree_node_key(node), NULL);
        FOR_EACH_NODE (partition, ((const Selector *)g_tree_node_value(node))->partitions)
            approve(approved, unit, g_tree_node_key(node), g_tree_node_key(partition));
    }
}
