/* Collects what a task left out, and adds that to its final status. */
#include "repair/exclusions.h"

#include "catalog/gap.h"
#include "match/pattern.h"
#include "match/zones.h"
#include "repair/request.h"
#include "repair/table_progress.h"
#include "scan/left_out.h"

enum { MAX_LISTED = 200 };

struct Exclusions {
    json_t *listed;
    GHashTable *seen;  /* Every item, as text. A repair meets the same object in several phases. */
    json_t *views;     /* From a view and the table that it reads, to each zone's item. */
    GTree *unverified; /* The databases and tables whose partitions are not known to be equal. */
    gboolean has_seen_table;
    guint64 since;
};

Exclusions *exclusions_new(guint64 since)
{
    Exclusions *exclusions = g_new(Exclusions, 1);
    *exclusions =
        (Exclusions){json_array(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     json_object(), key_tree_new(NULL), .since = since};
    return exclusions;
}

void exclusions_free(Exclusions *exclusions)
{
    if (exclusions == NULL)
        return;
    json_decref(exclusions->listed);
    g_hash_table_unref(exclusions->seen);
    json_decref(exclusions->views);
    g_tree_unref(exclusions->unverified);
    g_free(exclusions);
}

static void list_item(Exclusions *exclusions, const json_t *item)
{
    g_autoptr(json_t) shown = json_deep_copy(item);
    json_object_del(shown, LEFT_OUT_UNCOMPARED);
    json_object_del(shown, LEFT_OUT_VIEW_ZONES);
    if (g_hash_table_add(exclusions->seen, json_to_sorted_text(shown)) &&
        json_array_size(exclusions->listed) < MAX_LISTED)
        json_array_append(exclusions->listed, shown);
}

static void mark_unverified(Exclusions *exclusions, const json_t *named)
{
    const char *table = member_text(named, "table");
    Key *key = key_new((Key){table != NULL ? SKEP_OBJECT_TABLE : SKEP_OBJECT_DATABASE,
                             member_text_or_empty(named, "db"), .table = table});
    g_tree_insert(exclusions->unverified, key, exclusions);
}

static void keep_view(Exclusions *exclusions, json_t *item)
{
    g_autofree char *name =
        g_strjoin(" ", member_text_or_empty(item, "db"), member_text_or_empty(item, "table"),
                  member_text_or_empty(item, "reason"), NULL);
    if (json_object_get(exclusions->views, name) == NULL)
        json_object_set_new(exclusions->views, name, json_object());
    json_object_set(json_object_get(exclusions->views, name), member_text_or_empty(item, "zone"),
                    item);
}

void exclusions_add(const Coordinator *coordinator, const json_t *items)
{
    FOR_EACH_ITEM (item, items) {
        if (member_text(item, LEFT_OUT_VIEW_ZONES) != NULL)
            keep_view(coordinator->exclusions, item);
        else
            list_item(coordinator->exclusions, item);
        if (member_flag(item, LEFT_OUT_UNCOMPARED) && member_text(item, "table") != NULL &&
            !engine_is_own_zone(coordinator->engine, member_text_or_empty(item, "zone")))
            mark_unverified(coordinator->exclusions, item);
    }
}

/* A gap that a rule has come to cover is an ordinary difference, until it is repaired. */
void exclusions_note_row(const Coordinator *coordinator, const json_t *row)
{
    gboolean is_repaired =
        coordinator->purpose == UNIT_REPAIR && json_object_get(row, "action") != NULL;
    gboolean is_gap = json_object_get(row, "reason") != NULL;
    if (member_is(row, "state", "failed") || member_is(row, "state", "spared") ||
        (!is_repaired && !is_gap && member_is(row, "kind", "partition")))
        mark_unverified(coordinator->exclusions, row);
}

/* A zone that lags may have the table, and its gaps, under an earlier name. */
void exclusions_note_one_sided(const Coordinator *coordinator, const Key *key)
{
    if (key->kind == SKEP_OBJECT_TABLE)
        g_tree_insert(coordinator->exclusions->unverified, key_ref(key), coordinator->exclusions);
}

void exclusions_note_seen(const Coordinator *coordinator, const Key *key)
{
    coordinator->exclusions->has_seen_table |= key->table != NULL;
}

gboolean exclusions_found_nothing(const Coordinator *coordinator)
{
    const HiveRule *rule = coordinator->selection->rule;
    if (!coordinator->has_seen_selection)
        return TRUE;
    /* A rule for some tables also covers their database, which was not what the user meant. */
    return task_request_is(coordinator->request, "transfer") && rule != NULL &&
           !pattern_matches_all(rule->tables) && !coordinator->exclusions->has_seen_table;
}

/* If no zone has the table, the view behaves alike everywhere. A zone not asked may have it. */
static gboolean is_lacked_by_all(const Coordinator *coordinator, json_t *by_zone)
{
    const json_t *item = json_object_iter_value(json_object_iter(by_zone));
    const char *holders = member_text(item, LEFT_OUT_VIEW_ZONES);
    FOR_EACH_NODE (node, coordinator->engine->replicated->members) {
        const char *zone = g_tree_node_key(node);
        if (!((const Member *)g_tree_node_value(node))->evicted && zones_include(holders, zone) &&
            json_object_get(by_zone, zone) == NULL)
            return FALSE;
    }
    return TRUE;
}

static void list_views(const Coordinator *coordinator)
{
    const char *name = NULL;
    json_t *by_zone = NULL;
    json_object_foreach (coordinator->exclusions->views, name, by_zone) {
        if (is_lacked_by_all(coordinator, by_zone))
            continue;
        const char *zone = NULL;
        const json_t *item = NULL;
        json_object_foreach (by_zone, zone, item)
            list_item(coordinator->exclusions, item);
    }
}

/* A release of format 1 tells of neither what it leaves out nor its gaps. */
static gboolean has_earlier_release(const Coordinator *coordinator, const char *zone)
{
    const Member *member = g_tree_lookup(coordinator->engine->replicated->members, zone);
    return member != NULL && member->newest_format < FORMAT_2;
}

static void add_files_not_compared(const Coordinator *coordinator, json_t *list)
{
    gboolean has_compared = (coordinator->folders_met & FOLDERS_COMPARED) != 0;
    if ((coordinator->folders_met & FOLDERS_PASSED_OVER) != 0)
        json_array_append_new(list,
                              json_string(has_compared ? "files that no rule mirrors" : "files"));
    for (const Peer *peer = coordinator->peers; peer->name != NULL && has_compared; peer++) {
        if (peer->lists_no_files)
            json_array_append_new(list, json_sprintf("files in %s", peer->name));
    }
}

static json_t *list_not_compared(const Coordinator *coordinator)
{
    json_t *list = coordinator->selection->is_simple ? report_beyond_simple_check() : json_array();
    add_files_not_compared(coordinator, list);
    for (const char **peer = coordinator->peer_names; *peer != NULL; peer++) {
        if (has_earlier_release(coordinator, *peer))
            json_array_append_new(list,
                                  json_sprintf("what the earlier release in %s leaves out", *peer));
    }
    return list;
}

/* A task about one rule leaves out the zones to which only another rule gives the table. */
static gboolean asks_every_holder(const Coordinator *coordinator, const Key *table)
{
    FOR_EACH_NODE (node, coordinator->engine->replicated->members) {
        const char *zone = g_tree_node_key(node);
        if (!((const Member *)g_tree_node_value(node))->evicted &&
            !engine_is_own_zone(coordinator->engine, zone) &&
            !g_strv_contains(coordinator->peer_names, zone) &&
            ruleset_matches_name(coordinator->selection->rules, zone, table->database,
                                 table->table))
            return FALSE;
    }
    return TRUE;
}

/* Whether each gap of the table that is left has been met, under a claim, since the scan began. */
static gboolean has_seen_all_gaps(const Coordinator *coordinator, const json_t *status,
                                  const Key *table)
{
    Key database = key_of_database(table);
    GTree *unverified = coordinator->exclusions->unverified;
    return operation_is_done(status) && json_object_get(status, "unchecked") == NULL &&
           coordinator->refusal == NULL && asks_every_holder(coordinator, table) &&
           (coordinator->flags & REPAIR_EVERYTHING) == REPAIR_EVERYTHING &&
           g_tree_lookup(unverified, table) == NULL && g_tree_lookup(unverified, &database) == NULL;
}

static gboolean covers_partitions(const Coordinator *coordinator, const Key *table)
{
    const Selection *selection = coordinator->selection;
    return selection->is_recursive && selection->partition == NULL && selection->index == NULL &&
           selection_includes(selection, table) &&
           ruleset_matches_name(selection->rules, coordinator->engine->runtime.host.zone,
                                table->database, table->table);
}

static Value *list_closed_gaps(const Coordinator *coordinator, const json_t *status)
{
    Value *updates = value_new_list(T_STRUCT);
    table_progress_list_copied(coordinator, updates);
    FOR_EACH_NODE (node, coordinator->engine->replicated->incomplete) {
        const Key *table = g_tree_node_key(node);
        if (!covers_partitions(coordinator, table) ||
            !has_seen_all_gaps(coordinator, status, table))
            continue;
        Value *item = value_add_struct(updates);
        value_set(item, GAP_KEY, key_encode(table));
        value_set_u64(item, GAP_UNSEEN_SINCE, coordinator->exclusions->since);
    }
    return updates;
}

/* The task's tables, as the replicated state will have them once it has taken the gap updates. */
static json_t *list_incomplete(const Coordinator *coordinator, const Value *updates)
{
    IncompleteView view = replicated_incomplete(coordinator->engine->replicated);
    g_autoptr(Value) encoded = incomplete_encode(view.incomplete);
    g_autoptr(GTree) after = view.incomplete = incomplete_new();
    incomplete_decode(after, encoded);
    incomplete_take(after, updates, 0);
    json_t *rows = json_array();
    FOR_EACH_NODE (node, after) {
        const Key *table = g_tree_node_key(node);
        gboolean is_concerned =
            covers_partitions(coordinator, table) || table_progress_is_tracked(coordinator, table);
        if (is_concerned && json_array_size(rows) < MAX_LISTED)
            json_array_append_new(rows, incomplete_describe_table(view, table));
    }
    return rows;
}

static gboolean is_selected(const void *selection, const Key *key)
{
    Key table = key_of_table(key);
    return selection_includes(selection, &table);
}

Value *exclusions_conclude(const Coordinator *coordinator, json_t *status)
{
    const Exclusions *exclusions = coordinator->exclusions;
    list_views(coordinator);
    if (json_array_size(exclusions->listed) > 0) {
        json_object_set(status, "notReplicated", exclusions->listed);
        member_set_u64(status, "notReplicatedCount", g_hash_table_size(exclusions->seen));
    }
    g_autoptr(json_t) not_compared = list_not_compared(coordinator);
    if (json_array_size(not_compared) > 0)
        json_object_set(status, "notCompared", not_compared);
    Value *updates = list_closed_gaps(coordinator, status);
    g_autoptr(json_t) incomplete = list_incomplete(coordinator, updates);
    if (json_array_size(incomplete) > 0)
        json_object_set(status, "incomplete", incomplete);
    g_autoptr(json_t) conflicts = conflict_list_describe(coordinator->engine->replicated->conflicts,
                                                         is_selected, coordinator->selection);
    if (json_array_size(conflicts) > 0)
        json_object_set(status, "conflicts", conflicts);
    /* A check may be meant to show that a drop has reached every zone. */
    gboolean expects_some = task_request_is(coordinator->request, "transfer");
    if (json_array_size(incomplete) > 0 || (member_flag(status, "absent") && expects_some))
        json_object_update_existing_new(status, json_pack("{s:b}", "consistent", FALSE));
    return updates;
}
