/* Makes the report's "undone" and "unconfirmed" rows. */
#include "repair/unfinished.h"

/* Takes `row`. */
static json_t *with_state(json_t *row, const char *state, const char *reason)
{
    json_object_set_new(row, "state", json_string(state));
    json_object_set_new(row, "reason", json_text(reason));
    return row;
}

static json_t *describe_selection(const json_t *request)
{
    Key key = {member_text(request, "tableName") != NULL ? SKEP_OBJECT_TABLE : SKEP_OBJECT_DATABASE,
               member_text(request, "dbName"), .table = member_text(request, "tableName")};
    const char *rule = member_text(request, "ruleIdentity");
    if (key.database != NULL)
        return key_to_json(&key);
    return json_pack("{s:o}", "object",
                     rule != NULL ? json_sprintf("rule %s", rule) : json_string("every rule"));
}

static void add_unit(Report *report, const RepairUnit *unit)
{
    static const char REASON[] =
        "it seemed to differ, and the task ended before it had finished with it";
    if (unit->key->kind != SKEP_OBJECT_PARTITION) {
        report_add(report, with_state(key_to_json(unit->key), "undone", REASON));
        return;
    }
    const Selector *selector = g_tree_node_value(g_tree_node_first(unit->read_set));
    FOR_EACH_NODE (node, selector->partitions) {
        Key partition = *unit->key;
        partition.partition = g_tree_node_key(node);
        report_add(report, with_state(key_to_json(&partition), "undone", REASON));
    }
}

static void add_range(Coordinator *coordinator, const ScanRange *range)
{
    const char *what = range->level == RANGE_PARTITIONS ? "its partitions"
                       : range->holder != NULL          ? "its tables"
                       : range->level == RANGE_MARKS    ? "its diverged objects"
                                                        : "its objects";
    g_autofree char *reason =
        g_strdup_printf("%s%s%s%s%s were not compared", what, range->from != NULL ? " from " : "",
                        range->from ?: "", range->to != NULL ? " before " : "", range->to ?: "");
    json_t *row = range->holder != NULL ? key_to_json(range->holder)
                                        : describe_selection(coordinator->request);
    report_add(&coordinator->report, with_state(row, "undone", reason));
}

void unfinished_add_round(const Round *round)
{
    Coordinator *coordinator = round->coordinator;
    if (round->unit != NULL)
        add_unit(&coordinator->report, round->unit);
    else
        add_range(coordinator, round->range);
}

json_t *unfinished_whole(const json_t *request)
{
    return with_state(describe_selection(request), "undone",
                      "the task ended before it had been through all of it; a check shows what "
                      "still differs");
}

json_t *unfinished_list_unconfirmed(const TaskRegistry *registry, const Task *task)
{
    json_t *rows = json_array();
    FOR_EACH_NODE (node, registry->units) {
        const OpenUnit *unit = g_tree_node_value(node);
        FOR_EACH_ITEM (zone, unit->task == task->id ? unit->zones : NULL) {
            json_t *row = with_state(key_to_json(unit->key), "unconfirmed",
                                     "the zone was asked to repair it, or what it holds, and has "
                                     "yet to say what it changed");
            json_object_set(row, "zone", zone);
            json_array_append_new(rows, row);
        }
    }
    return rows;
}
