/* Holds a bounded number of tables, by their names in a scope. */
#include "engine/known_tables.h"

enum { MAX_TABLES = 256, MAX_IMAGE_BYTES = 64 << 10, FORM_KEEPS_MS = 10000 };

GTree *known_tables_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)known_table_free);
}

void known_tables_put(Engine *engine, Scope *scope, KnownTable *known)
{
    const char *name = scope_sole_table(scope);
    if (name == NULL || g_bytes_get_size(known->image) > MAX_IMAGE_BYTES) {
        known_table_free(known);
        return;
    }
    if (g_tree_nnodes(engine->known_tables) >= MAX_TABLES)
        g_tree_remove_all(engine->known_tables);
    g_tree_insert(engine->known_tables, g_strdup(name), known);
}

KnownTable *known_tables_take(Engine *engine, Scope *scope)
{
    const char *name = scope_sole_table(scope);
    gpointer own_name = NULL;
    KnownTable *known = NULL;
    if (name == NULL ||
        !g_tree_lookup_extended(engine->known_tables, name, &own_name, (gpointer *)&known))
        return NULL;
    g_tree_steal(engine->known_tables, name);
    g_free(own_name);
    if (engine_now(engine) >= known->read_ms + FORM_KEEPS_MS)
        g_clear_pointer(&known, known_table_free);
    else if (engine_now(engine) >= known->read_ms + READING_KEEPS_MS)
        known->read_ms = 0;
    return known;
}

void known_tables_forget(Engine *engine, Scope *scope)
{
    if (scope_holds_any_contents(scope)) {
        g_tree_remove_all(engine->known_tables);
        return;
    }
    FOR_EACH_NODE (node, scope)
        g_tree_remove(engine->known_tables, g_tree_node_key(node));
}
