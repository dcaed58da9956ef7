#include "repair/marked_tables.h"

#include "match/zones.h"

typedef struct {
    char *unmended; /* The zones in which the mark must stay. */
    gboolean is_open;
} MarkedTable;

static void marked_table_free(MarkedTable *table)
{
    g_free(table->unmended);
    g_free(table);
}

GTree *marked_tables_new(void)
{
    return key_tree_new((GDestroyNotify)marked_table_free);
}

gboolean marked_tables_add(Coordinator *coordinator, const Key *table, const char *zone)
{
    MarkedTable *marked = g_tree_lookup(coordinator->marked_tables, table);
    if (marked == NULL) {
        marked = g_new(MarkedTable, 1);
        *marked = (MarkedTable){g_strdup(ZONES_NONE), FALSE};
        g_tree_insert(coordinator->marked_tables, key_ref(table), marked);
    }
    if (marked->is_open || zones_include(marked->unmended, zone))
        return FALSE;
    return marked->is_open = TRUE;
}

/* The truth zone's mark stands for all that the others have yet to get, and its faults for all. */
void marked_tables_note_fault(Coordinator *coordinator, Key table, const char *zone)
{
    MarkedTable *marked = g_tree_lookup(coordinator->marked_tables, &table);
    if (marked == NULL)
        return;
    zones_add(&marked->unmended, engine_is_own_zone(coordinator->engine, zone) ? ZONES_ALL : zone);
    zones_add(&marked->unmended, coordinator->engine->runtime.host.zone);
}

static char *mended_zones(const Coordinator *coordinator, const MarkedTable *marked)
{
    char *zones = g_strdup(ZONES_NONE);
    gboolean is_everywhere = TRUE;
    for (guint i = 0; i < coordinator->peer_count; i++) {
        const Peer *peer = &coordinator->peers[i];
        if (peer->failure == NULL && !zones_include(marked->unmended, peer->name))
            zones_add(&zones, peer->name);
        else
            is_everywhere = FALSE;
    }
    if (is_everywhere)
        zones_add(&zones, coordinator->engine->runtime.host.zone);
    return zones;
}

GPtrArray *marked_tables_close(Coordinator *coordinator)
{
    GPtrArray *units = g_ptr_array_new();
    FOR_EACH_NODE (node, coordinator->marked_tables) {
        MarkedTable *marked = g_tree_node_value(node);
        if (!marked->is_open)
            continue;
        marked->is_open = FALSE;
        RepairUnit *unit = repair_unit_new(g_tree_node_key(node), 0);
        unit->mended = mended_zones(coordinator, marked);
        g_ptr_array_add(units, unit);
    }
    return units;
}
