/* Notes each table that changes, until an event names it. */
#include "query_engines.h"

struct QueryEngines {
    GTree *outlines; /* By "db.table": a digest, never 0. */
    GTree *stale;
    GTree *changed; /* By writes that no rule matches, for which no event is owed. */
};

QueryEngines *query_engines_new(void)
{
    QueryEngines *query_engines = g_new(QueryEngines, 1);
    *query_engines = (QueryEngines){text_tree_new(NULL), text_tree_new(NULL), text_tree_new(NULL)};
    return query_engines;
}

void query_engines_free(QueryEngines *query_engines)
{
    g_tree_unref(query_engines->outlines);
    g_tree_unref(query_engines->stale);
    g_tree_unref(query_engines->changed);
    g_free(query_engines);
}

static void *outline(const Stored *table)
{
    guint digest = value_count(value_field(value_field(table->value, TBL_SD), SD_COLUMNS));
    FOR_EACH_NODE (partition, table->children)
        digest = digest * 1000003 + g_str_hash(g_tree_node_key(partition));
    return GSIZE_TO_POINTER((gsize)digest << 1 | 1);
}

static void note_differences(GTree *names, GTree *some, GTree *others)
{
    FOR_EACH_NODE (node, some) {
        if (g_tree_node_value(node) != g_tree_lookup(others, g_tree_node_key(node)))
            g_tree_insert(names, g_strdup(g_tree_node_key(node)), NULL);
    }
}

void query_engines_look(QueryEngines *query_engines, const Model *model, gboolean is_owed)
{
    GTree *now = text_tree_new(NULL);
    FOR_EACH_NODE (database, model->databases) {
        FOR_EACH_NODE (table, ((const Stored *)g_tree_node_value(database))->children) {
            /* Those are views that stand in for a new table for a moment. */
            if (!g_str_has_prefix(g_tree_node_key(table), "skep_staging_"))
                g_tree_insert(
                    now, g_strjoin(".", g_tree_node_key(database), g_tree_node_key(table), NULL),
                    outline(g_tree_node_value(table)));
        }
    }
    GTree *names = is_owed ? query_engines->stale : query_engines->changed;
    note_differences(names, now, query_engines->outlines);
    note_differences(names, query_engines->outlines, now);
    g_tree_unref(query_engines->outlines);
    query_engines->outlines = now;
}

static char *name_in(const json_t *event)
{
    return g_strjoin(".", member_text(event, "db"), member_text(event, "table"), NULL);
}

/* Whether the table has come or gone as the event says, or may have since its last event. */
static gboolean is_true(const QueryEngines *query_engines, const char *name, const char *kind)
{
    gboolean exists = g_tree_lookup(query_engines->outlines, name) != NULL;
    return g_tree_lookup_node(query_engines->stale, name) != NULL ||
           g_tree_lookup_node(query_engines->changed, name) != NULL ||
           !g_str_equal(kind, exists ? "drop" : "create");
}

char *query_engines_find_false(const QueryEngines *query_engines, const char *events)
{
    g_autoptr(json_t) list = json_loads(events, 0, NULL);
    FOR_EACH_ITEM (event, list) {
        g_autofree char *name = name_in(event);
        if (!is_true(query_engines, name, member_text(event, "kind")))
            return g_strdup_printf("%s of %s", member_text(event, "kind"), name);
    }
    return NULL;
}

void query_engines_hear(QueryEngines *query_engines, const char *events)
{
    g_autoptr(json_t) list = json_loads(events, 0, NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autofree char *name = name_in(json_array_get(list, i));
        if (member_is(json_array_get(list, i), "kind", "all"))
            g_tree_remove_all(query_engines->stale);
        g_tree_remove(query_engines->stale, name);
        g_tree_remove(query_engines->changed, name);
    }
}

const char *query_engines_find_stale(const QueryEngines *query_engines)
{
    GTreeNode *first = g_tree_node_first(query_engines->stale);
    return first != NULL ? g_tree_node_key(first) : NULL;
}
