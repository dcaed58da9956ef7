/* Makes the report's "undone" and "unconfirmed" rows. */
#include "repair/unfinished.h"

/* The row for all that the task is about. */
static json_t *undone_selection(const json_t *request, const char *reason)
{
    Key key = {member_text(request, "tableName") != NULL ? SKEP_OBJECT_TABLE : SKEP_OBJECT_DATABASE,
               member_text(request, "dbName"), .table = member_text(request, "tableName")};
    if (key.database != NULL)
        return report_row(&key, "undone", reason);
    const char *rule = member_text(request, "ruleIdentity");
    json_t *object = rule != NULL ? json_sprintf("rule %s", rule) : json_string("every rule");
    return json_pack("{s:o, s:s, s:o}", "object", object, "state", "undone", "reason",
                     json_text(reason));
}

static void add_unit(Report *report, const RepairUnit *unit)
{
    static const char REASON[] =
        "it seemed to differ, and the task ended before it had finished with it";
    if (unit->key->kind != SKEP_OBJECT_PARTITION) {
        report_add(report, report_row(unit->key, "undone", REASON));
        return;
    }
    const Selector *selector = g_tree_node_value(g_tree_node_first(unit->read_set));
    FOR_EACH_NODE (node, selector->partitions) {
        Key partition = *unit->key;
        partition.partition = g_tree_node_key(node);
        report_add(report, report_row(&partition, "undone", REASON));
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
    json_t *row = range->holder != NULL ? report_row(range->holder, "undone", reason)
                                        : undone_selection(coordinator->request, reason);
    report_add(&coordinator->report, row);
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
    return undone_selection(
        request, "the task ended before it had been through all of it; a check shows what "
                 "still differs");
}

json_t *unfinished_list_unconfirmed(const TaskRegistry *registry, const Task *task)
{
    json_t *rows = json_array();
    FOR_EACH_NODE (node, registry->units) {
        const OpenUnit *unit = g_tree_node_value(node);
        FOR_EACH_ITEM (zone, unit->task == task->id ? unit->zones : NULL) {
            json_t *row = report_row(unit->key, "unconfirmed",
                                     "the zone was asked to repair it, or what it holds, and has "
                                     "yet to say what it changed");
            json_object_set(row, "zone", zone);
            json_array_append_new(rows, row);
        }
    }
    return rows;
}
