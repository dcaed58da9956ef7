/* Matches names against a selection's rules, exact names and patterns. */
#include "scan/selection.h"

#include <string.h>

#include "match/pattern.h"
#include "match/zones.h"

static void selection_clear(Selection *selection)
{
    ruleset_unref(selection->rules);
    g_free(selection->database);
    g_free(selection->table);
    g_free(selection->partition);
    g_free(selection->index);
    g_strfreev(selection->databases);
    g_strfreev(selection->tables);
    g_strfreev(selection->excluded_databases);
    g_strfreev(selection->excluded_tables);
}

Selection *selection_ref(const Selection *selection)
{
    return g_atomic_rc_box_acquire((Selection *)selection);
}

void selection_unref(Selection *selection)
{
    if (selection != NULL)
        g_atomic_rc_box_release_full(selection, (GDestroyNotify)selection_clear);
}

static gboolean find_rule(Selection *selection, const char *identity, GError **error)
{
    FOR_EACH (const HiveRule, rule, selection->rules->hive_rules) {
        if (g_strcmp0(rule->identity, identity) == 0)
            selection->rule = rule;
    }
    return identity == NULL || selection->rule != NULL ||
           error_set(error, SKEP_NOT_FOUND, "ruleIdentity: there is no Hive rule %s", identity);
}

static gboolean check_names(const Selection *selection, GError **error)
{
    if (selection->table != NULL && selection->database == NULL)
        return error_set(error, SKEP_INVALID, "tableName: it needs a dbName");
    if ((selection->partition != NULL || selection->index != NULL) && selection->table == NULL)
        return error_set(error, SKEP_INVALID, "%s: it needs a tableName",
                         selection->index != NULL ? "indexName" : "partName");
    return TRUE;
}

Selection *selection_new(const json_t *request, const Ruleset *rules, GError **error)
{
    g_autoptr(Selection) selection = g_atomic_rc_box_new(Selection);
    /* Only a check can be simple: a repair must not leave statistics or constraints different. */
    *selection = (Selection){.rules = rules != NULL ? ruleset_ref(rules) : NULL,
                             .database = g_strdup(member_text(request, "dbName")),
                             .table = g_strdup(member_text(request, "tableName")),
                             .partition = g_strdup(member_text(request, "partName")),
                             .index = g_strdup(member_text(request, "indexName")),
                             .is_recursive = !json_is_false(json_object_get(request, "recursive")),
                             .is_simple = member_flag(request, "simpleCheck") &&
                                          member_is(request, "type", "check")};
    if ((rules != NULL && !find_rule(selection, member_text(request, "ruleIdentity"), error)) ||
        !check_names(selection, error))
        return NULL;
    return g_steal_pointer(&selection);
}

static gboolean name_passes(const char *name, const char *exact, GStrv included, GStrv excluded)
{
    return name == NULL || ((exact == NULL || strcmp(exact, name) == 0) &&
                            (included == NULL || pattern_matches(included, name)) &&
                            (excluded == NULL || !pattern_matches(excluded, name)));
}

gboolean selection_reaches(const Selection *selection, const char *database, const char *table)
{
    if (!name_passes(database, selection->database, selection->databases,
                     selection->excluded_databases) ||
        !name_passes(table, selection->table, selection->tables, selection->excluded_tables))
        return FALSE;
    if (selection->rules == NULL)
        return TRUE;
    FOR_EACH (const HiveRule, rule, selection->rules->hive_rules) {
        if ((selection->rule == NULL || selection->rule == rule) &&
            pattern_matches(rule->databases, database) &&
            (table == NULL || pattern_matches(rule->tables, table)))
            return TRUE;
    }
    return FALSE;
}

/* Matches the rule's patterns as if they were names, which covers every name that they match. */
static gboolean is_held_whole(const Selection *selection, const HiveRule *rule, const char *zone)
{
    for (char **database = rule->databases; *database != NULL; database++) {
        for (char **table = rule->tables; *table != NULL; table++) {
            if (!ruleset_matches_name(selection->rules, zone, selection->database ?: *database,
                                      *table))
                return FALSE;
        }
    }
    return TRUE;
}

const HiveRule *selection_rule_beyond(const Selection *selection, const char *zone,
                                      const char *peer)
{
    if (selection->rule != NULL || selection->table != NULL)
        return NULL;
    FOR_EACH (const HiveRule, rule, selection->rules->hive_rules) {
        gboolean joins_zones = strchr(rule->zones, ',') != NULL;
        if (joins_zones && zones_include(rule->zones, peer) && !zones_include(rule->zones, zone) &&
            (selection->database == NULL ||
             pattern_matches(rule->databases, selection->database)) &&
            !is_held_whole(selection, rule, zone))
            return rule;
    }
    return NULL;
}

gboolean selection_includes(const Selection *selection, const Key *key)
{
    if (!selection_reaches(selection, key->database, key->table))
        return FALSE;
    if (selection->table != NULL)
        return key->table != NULL && (selection->is_recursive || key->kind == SKEP_OBJECT_TABLE);
    return selection->is_recursive || key->kind == SKEP_OBJECT_DATABASE;
}

gboolean selection_is_everything(const Selection *selection)
{
    return selection->is_recursive && selection->database == NULL;
}

guint selection_parts(const Selection *selection, skep_object_kind kind)
{
    guint indexes = selection->is_recursive ? PART_INDEXES : 0;
    if (kind == SKEP_OBJECT_TABLE)
        return indexes | (selection->is_simple
                              ? 0
                              : PARTS_OF_TABLE & ~(guint)(PART_ALL_PARTITIONS | PART_INDEXES));
    if (selection->is_simple)
        return 0;
    return kind == SKEP_OBJECT_DATABASE    ? PART_GRANTS | PART_ROUTINES
           : kind == SKEP_OBJECT_PARTITION ? PARTS_OF_PARTITION
                                           : 0;
}
