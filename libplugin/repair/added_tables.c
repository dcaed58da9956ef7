#include "repair/added_tables.h"

#include "match/zones.h"

typedef struct {
    char *lacking; /* Sets of zones. */
    char *refused;
    char *unfinished;
    gboolean is_followed;
} AddedTable;

static void added_table_free(AddedTable *table)
{
    g_free(table->lacking);
    g_free(table->refused);
    g_free(table->unfinished);
    g_free(table);
}

GTree *added_tables_new(void)
{
    return key_tree_new((GDestroyNotify)added_table_free);
}

static gboolean is_adding(const Coordinator *coordinator)
{
    return coordinator->purpose == UNIT_REPAIR &&
           (coordinator->flags & SKEP_REPAIR_ADD_MISSING) != 0;
}

static AddedTable *table_at(Coordinator *coordinator, const Key *key)
{
    AddedTable *table = g_tree_lookup(coordinator->added_tables, key);
    if (table == NULL) {
        table = g_new(AddedTable, 1);
        *table =
            (AddedTable){g_strdup(ZONES_NONE), g_strdup(ZONES_NONE), g_strdup(ZONES_NONE), FALSE};
        g_tree_insert(coordinator->added_tables, key_new(*key), table);
    }
    return table;
}

void added_tables_note_lacking(Coordinator *coordinator, const Key *table, const char *zone)
{
    if (is_adding(coordinator))
        zones_add(&table_at(coordinator, table)->lacking, zone);
}

void added_tables_note_followed(Coordinator *coordinator, const Key *table)
{
    if (is_adding(coordinator))
        table_at(coordinator, table)->is_followed = TRUE;
}

void added_tables_note_fault(Coordinator *coordinator, Key table, const char *zone)
{
    if (is_adding(coordinator))
        zones_add(&table_at(coordinator, &table)->unfinished,
                  engine_is_own_zone(coordinator->engine, zone) ? ZONES_ALL : zone);
}

void added_tables_note_refused(Coordinator *coordinator, const Key *table, const char *zone)
{
    AddedTable *added = g_tree_lookup(coordinator->added_tables, table);
    if (is_adding(coordinator) && added != NULL && zones_include(added->lacking, zone))
        zones_add(&added->refused, zone);
}

void added_tables_open(const Coordinator *coordinator, const RepairUnit *unit,
                       const char *table_zones, Value *news)
{
    const AddedTable *added = g_tree_lookup(coordinator->added_tables, unit->key);
    if (!is_adding(coordinator) || added == NULL)
        return;
    for (const char **peer = coordinator->peer_names; *peer != NULL; peer++) {
        if (zones_include(added->lacking, *peer) && zones_include(unit->zones, *peer) &&
            zones_include(table_zones, *peer))
            value_append(news, incomplete_news_of_adding(unit->key, *peer,
                                                         coordinator->engine->runtime.host.zone));
    }
}

static gboolean is_copied(const Coordinator *coordinator, const AddedTable *added, const Peer *peer)
{
    return added->is_followed && coordinator->failure == NULL && peer->failure == NULL &&
           !zones_include(added->unfinished, peer->name);
}

void added_tables_close(const Coordinator *coordinator, Value *news)
{
    Incomplete *incomplete = coordinator->engine->replicated->incomplete;
    const char *truth = coordinator->engine->runtime.host.zone;
    FOR_EACH_NODE (node, coordinator->added_tables) {
        const Key *table = g_tree_node_key(node);
        const AddedTable *added = g_tree_node_value(node);
        for (const Peer *peer = coordinator->peers;
             peer < coordinator->peers + coordinator->peer_count; peer++) {
            if (incomplete_awaits_copy(incomplete, table, peer->name, truth) &&
                (is_copied(coordinator, added, peer) || zones_include(added->refused, peer->name)))
                value_append(news, incomplete_news_of_copy(table, peer->name));
        }
    }
}
