/* Keeps one record for each partitioned table that a task adds, or finds marked. */
#include "repair/table_progress.h"

#include "match/zones.h"

/* Each text is a set of zones. */
typedef struct {
    gboolean is_tracked;  /* For adding. A table that only has a mark is not. */
    char *lacking;        /* The scan did not find the table there. */
    char *refused;        /* They could not create it. */
    char *unfinished;     /* Some of its partitions may not have been copied there. */
    gboolean is_followed; /* The task goes on to its partitions. */

    char *unrepaired;          /* Its mark must stay there. NULL if no zone has told of a mark. */
    gboolean awaits_unmarking; /* A last repair unit is to take its marks off. */
} TableProgress;

static void table_progress_free(TableProgress *table)
{
    g_free(table->lacking);
    g_free(table->refused);
    g_free(table->unfinished);
    g_free(table->unrepaired);
    g_free(table);
}

GTree *table_progress_new(void)
{
    return key_tree_new((GDestroyNotify)table_progress_free);
}

static TableProgress *table_at(Coordinator *coordinator, const Key *key)
{
    TableProgress *table = g_tree_lookup(coordinator->tables, key);
    if (table == NULL) {
        table = g_new(TableProgress, 1);
        *table = (TableProgress){.lacking = g_strdup(ZONES_NONE),
                                 .refused = g_strdup(ZONES_NONE),
                                 .unfinished = g_strdup(ZONES_NONE)};
        g_tree_insert(coordinator->tables, key_new(*key), table);
    }
    return table;
}

/* A fault in the truth zone affects every zone. */
static const char *affected_by_fault_in(const Coordinator *coordinator, const char *zone)
{
    return engine_is_own_zone(coordinator->engine, zone) ? ZONES_ALL : zone;
}

/* ---- Tables that the task adds ---- */

static gboolean is_adding(const Coordinator *coordinator)
{
    return coordinator->purpose == UNIT_REPAIR &&
           (coordinator->flags & SKEP_REPAIR_ADD_MISSING) != 0;
}

static TableProgress *track(Coordinator *coordinator, const Key *key)
{
    TableProgress *table = table_at(coordinator, key);
    table->is_tracked = TRUE;
    return table;
}

gboolean table_progress_is_tracked(const Coordinator *coordinator, const Key *key)
{
    const TableProgress *table = g_tree_lookup(coordinator->tables, key);
    return table != NULL && table->is_tracked;
}

void table_progress_note_lacking(Coordinator *coordinator, const Key *table, const char *zone)
{
    if (is_adding(coordinator))
        zones_add(&track(coordinator, table)->lacking, zone);
}

void table_progress_note_followed(Coordinator *coordinator, const Key *table)
{
    if (is_adding(coordinator))
        track(coordinator, table)->is_followed = TRUE;
}

void table_progress_note_uncopied(Coordinator *coordinator, Key table, const char *zone)
{
    if (is_adding(coordinator))
        zones_add(&track(coordinator, &table)->unfinished, affected_by_fault_in(coordinator, zone));
}

void table_progress_note_refused(Coordinator *coordinator, const Key *table, const char *zone)
{
    TableProgress *added = g_tree_lookup(coordinator->tables, table);
    if (is_adding(coordinator) && added != NULL && zones_include(added->lacking, zone))
        zones_add(&added->refused, zone);
}

void table_progress_list_added(const Coordinator *coordinator, const RepairUnit *unit,
                               const char *table_zones, Value *updates)
{
    const TableProgress *added = g_tree_lookup(coordinator->tables, unit->key);
    if (!is_adding(coordinator) || added == NULL)
        return;
    for (const char **peer = coordinator->peer_names; *peer != NULL; peer++) {
        if (zones_include(added->lacking, *peer) && zones_include(unit->zones, *peer) &&
            zones_include(table_zones, *peer))
            value_append(updates, incomplete_updates_of_adding(
                                      unit->key, *peer, coordinator->engine->runtime.host.zone));
    }
}

static gboolean is_copied(const Coordinator *coordinator, const TableProgress *added,
                          const Peer *peer)
{
    return added->is_followed && coordinator->failure == NULL && peer->failure == NULL &&
           !zones_include(added->unfinished, peer->name);
}

void table_progress_list_copied(const Coordinator *coordinator, Value *updates)
{
    Incomplete *incomplete = coordinator->engine->replicated->incomplete;
    const char *truth = coordinator->engine->runtime.host.zone;
    FOR_EACH_NODE (node, coordinator->tables) {
        const Key *table = g_tree_node_key(node);
        const TableProgress *added = g_tree_node_value(node);
        for (const Peer *peer = coordinator->peers; peer->name != NULL; peer++) {
            if (incomplete_awaits_copy(incomplete, table, peer->name, truth) &&
                (is_copied(coordinator, added, peer) || zones_include(added->refused, peer->name)))
                value_append(updates, incomplete_updates_of_copy(table, peer->name));
        }
    }
}

/* ---- Tables that are marked as diverged ---- */

gboolean table_progress_note_marked(Coordinator *coordinator, const Key *key, const char *zone)
{
    TableProgress *table = table_at(coordinator, key);
    if (table->unrepaired == NULL)
        table->unrepaired = g_strdup(ZONES_NONE);
    if (table->awaits_unmarking || zones_include(table->unrepaired, zone))
        return FALSE;
    return table->awaits_unmarking = TRUE;
}

/* The truth zone keeps its own mark until every other zone is repaired. */
void table_progress_note_unrepaired(Coordinator *coordinator, Key key, const char *zone)
{
    TableProgress *table = g_tree_lookup(coordinator->tables, &key);
    if (table == NULL || table->unrepaired == NULL)
        return;
    zones_add(&table->unrepaired, affected_by_fault_in(coordinator, zone));
    zones_add(&table->unrepaired, coordinator->engine->runtime.host.zone);
}

static char *list_repaired_zones(const Coordinator *coordinator, const TableProgress *marked)
{
    char *zones = g_strdup(ZONES_NONE);
    gboolean is_everywhere = TRUE;
    for (const Peer *peer = coordinator->peers; peer->name != NULL; peer++) {
        if (peer->failure == NULL && !zones_include(marked->unrepaired, peer->name))
            zones_add(&zones, peer->name);
        else
            is_everywhere = FALSE;
    }
    if (is_everywhere)
        zones_add(&zones, coordinator->engine->runtime.host.zone);
    return zones;
}

GPtrArray *table_progress_unmark(Coordinator *coordinator)
{
    GPtrArray *units = g_ptr_array_new();
    FOR_EACH_NODE (node, coordinator->tables) {
        TableProgress *marked = g_tree_node_value(node);
        if (!marked->awaits_unmarking)
            continue;
        marked->awaits_unmarking = FALSE;
        RepairUnit *unit = repair_unit_new(g_tree_node_key(node), 0);
        unit->repaired_zones = list_repaired_zones(coordinator, marked);
        g_ptr_array_add(units, unit);
    }
    return units;
}
