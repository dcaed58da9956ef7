#include "scan/catalog_reader.h"

#include "catalog/compare.h"
#include "catalog/coverage.h"
#include "hive/table.h"
#include "match/path.h"
#include "match/pattern.h"
#include "match/zones.h"
#include "metastore/reader.h"
#include "scan/listing.h"

enum { PREVIEWED_TABLES = 25 };

static Key selection_key(const Selection *selection)
{
    return (Key){selection->table != NULL ? SKEP_OBJECT_TABLE : SKEP_OBJECT_DATABASE,
                 selection->database, .table = selection->table};
}

/* The databases that the selection reaches, or its tables in `database`. */
static Names *list_reached(const CatalogQuery *query, const char *database, GError **error)
{
    Names *names = database != NULL ? list_tables(query->metastore, database, error)
                                    : list_databases(query->metastore, error);
    if (names == NULL)
        return NULL;
    for (guint i = names->len; i-- > 0;) {
        const char *name = names->pdata[i];
        if (!(database != NULL ? selection_reaches(query->selection, database, name)
                               : selection_reaches(query->selection, name, NULL)))
            g_ptr_array_remove_index(names, i);
    }
    return names;
}

static json_t *list_filtered(const CatalogQuery *query, const char *member, const char *filter,
                             GError **error)
{
    g_auto(GStrv) pattern = pattern_parse(filter != NULL ? filter : "*", error);
    g_autoptr(Names) names =
        pattern != NULL ? list_reached(query, query->selection->database, error) : NULL;
    if (names == NULL)
        return NULL;
    json_t *list = json_array();
    FOR_EACH (const char, name, names) {
        if (pattern_matches(pattern, name))
            json_array_append_new(list, json_text(name));
    }
    return json_pack("{s:o}", member, list);
}

json_t *query_databases(const CatalogQuery *query, GError **error)
{
    return list_filtered(query, "databases", member_text(query->arguments, "databaseFilter"),
                         error);
}

json_t *query_object(const CatalogQuery *query, GError **error)
{
    Key key = selection_key(query->selection);
    g_autofree char *name = key_describe(&key);
    g_autoptr(Value) object = NULL;
    if (!selection_reaches(query->selection, key.database, key.table)) {
        error_set(error, SKEP_NOT_FOUND, "the rule does not match %s", name);
        return NULL;
    }
    if (!read_object(query->metastore, key, &object, error))
        return NULL;
    if (object == NULL) {
        error_set(error, SKEP_NOT_FOUND, "zone %s has no %s", query->zone, name);
        return NULL;
    }
    g_autoptr(GBytes) image = image_make(key.kind, object);
    return image_to_json(&key, image);
}

json_t *query_tables(const CatalogQuery *query, GError **error)
{
    g_autoptr(json_t) database = query_object(query, error);
    if (database == NULL)
        return NULL;
    return list_filtered(query, "tables", member_text(query->arguments, "tableFilter"), error);
}

json_t *query_partitions(const CatalogQuery *query, GError **error)
{
    Key table = selection_key(query->selection);
    g_autoptr(json_t) found = query_object(query, error);
    g_autoptr(Names) names =
        found != NULL ? list_partitions(query->metastore, &table, error) : NULL;
    if (names == NULL)
        return NULL;
    const char *part = member_text(query->arguments, "containing");
    guint64 size = member_u64(query->arguments, "pageSize");
    guint64 page = member_u64(query->arguments, "page");
    json_t *list = json_array();
    guint64 total = 0;
    FOR_EACH (const char, name, names) {
        if (part != NULL && strcasestr(name, part) == NULL)
            continue;
        if (size > 0 && total / size == page)
            json_array_append_new(list, json_text(name));
        total++;
    }
    return json_pack("{s:I, s:o}", "total", (json_int_t)total, "partitions", list);
}

/* The keys of the tables that the selection reaches, and how many databases it does. */
static GPtrArray *list_all_tables(const CatalogQuery *query, guint *database_count, GError **error)
{
    g_autoptr(Names) databases = list_reached(query, NULL, error);
    if (databases == NULL)
        return NULL;
    *database_count = databases->len;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    FOR_EACH (const char, database, databases) {
        g_autoptr(Names) tables = list_reached(query, database, error);
        if (tables == NULL)
            return NULL;
        FOR_EACH (const char, table, tables)
            g_ptr_array_add(keys, key_table(database, table));
    }
    return g_steal_pointer(&keys);
}

json_t *query_summary(const CatalogQuery *query, GError **error)
{
    guint databases = 0;
    g_autoptr(GPtrArray) tables = list_all_tables(query, &databases, error);
    if (tables == NULL)
        return NULL;
    return json_pack("{s:s*, s:i, s:i}", "ruleIdentity",
                     member_text(query->arguments, "ruleIdentity"), "databases", (int)databases,
                     "tables", (int)tables->len);
}

static json_t *matching_rules(const CatalogQuery *query, const Key *key)
{
    json_t *identities = json_array();
    FOR_EACH (const HiveRule, rule, query->selection->rules->hive_rules) {
        if (pattern_matches(rule->databases, key->database) &&
            (key->table == NULL || pattern_matches(rule->tables, key->table)))
            json_array_append_new(identities, json_text(rule->identity));
    }
    return identities;
}

static char *zones_holding(const CatalogQuery *query, const Key *key, Value *object)
{
    g_autoptr(ObjectSet) alone = object_set_new();
    object_set_add(alone, *key, object);
    g_autoptr(Coverage) coverage = coverage_new(query->selection->rules, query->zone, alone);
    return g_strdup(coverage_zones(coverage, key));
}

/* Adds nothing unless a path rule covers the location. */
static void add_paths(const CatalogQuery *query, const Key *key, const Value *object,
                      const char *zones, json_t *json)
{
    const Ruleset *rules = query->selection->rules;
    const char *location = object_data_location(key->kind, object);
    const PathRule *in_place = key->table != NULL && table_stays_in_place(rules, object)
                                   ? ruleset_sharing(rules, query->zone, location)
                                   : NULL;
    const PathRule *rule = in_place ?: ruleset_covering(rules, query->zone, location);
    if (rule == NULL)
        return;
    json_t *paths = json_object();
    FOR_EACH_NODE (root, rule->roots) {
        const char *zone = g_tree_node_key(root);
        g_autofree char *path = in_place != NULL
                                    ? g_strdup(location)
                                    : ruleset_map_path(rules, query->zone, zone, location);
        if (zones_include(zones, zone))
            json_object_set_new(paths, zone, json_text(path));
    }
    json_object_set_new(json, "pathRuleIdentity", json_text(rule->identity));
    json_object_set_new(json, "paths", paths);
}

static gboolean is_wanted(const CatalogQuery *query, const char *location)
{
    const char *given = member_text(query->arguments, "path");
    g_autofree char *alike =
        ruleset_spell_like(query->selection->rules, query->zone, location, given);
    g_autofree char *path = path_normalize(alike);
    g_autofree char *wanted = path_normalize(given);
    if (path == NULL || given == NULL)
        return path != NULL;
    return wanted != NULL &&
           path_below(wanted, path_has_scheme(wanted) ? path : path_without_scheme(path)) != NULL;
}

static void add_directory(const CatalogQuery *query, const Key *key, Value *table, json_t *list)
{
    g_autofree char *zones = zones_holding(query, key, table);
    const char *location = object_data_location(SKEP_OBJECT_TABLE, table);
    if (!zones_include(zones, query->zone) || !is_wanted(query, location))
        return;
    g_autoptr(json_t) rules = matching_rules(query, key);
    const HiveRule *chosen = query->selection->rule;
    json_t *json =
        json_pack("{s:o, s:o, s:o, s:s}", "path", json_text(location), "dbName",
                  json_text(key->database), "tableName", json_text(key->table), "ruleIdentity",
                  chosen != NULL ? chosen->identity : json_string_value(json_array_get(rules, 0)));
    add_paths(query, key, table, zones, json);
    json_array_append_new(list, json);
}

json_t *query_directories(const CatalogQuery *query, GError **error)
{
    guint databases = 0;
    g_autoptr(GPtrArray) tables = list_all_tables(query, &databases, error);
    if (tables == NULL)
        return NULL;
    g_autoptr(json_t) list = json_array();
    FOR_EACH (const Key, key, tables) {
        g_autoptr(Value) table = NULL;
        metastore_forget(query->metastore);
        if (!read_object(query->metastore, *key, &table, error))
            return NULL;
        if (table != NULL)
            add_directory(query, key, table, list);
    }
    return json_pack("{s:O}", "directories", list);
}

static const char *find_obstacle(const CatalogQuery *query, const Key *key, const Value *object)
{
    const Ruleset *rules = query->selection->rules;
    if (!selection_reaches(query->selection, key->database, key->table))
        return "no Hive rule matches its name";
    if (!ruleset_matches_name(rules, query->zone, key->database, key->table))
        return "the Hive rules that match its name leave this zone out";
    return object != NULL ? coverage_obstacle(rules, query->zone, key->kind, object) : NULL;
}

static json_t *explain(const CatalogQuery *query, Key key, GError **error)
{
    g_autoptr(Value) object = NULL;
    if (!read_object(query->metastore, key, &object, error))
        return NULL;
    const char *obstacle = find_obstacle(query, &key, object);
    g_autofree char *zones =
        obstacle != NULL ? g_strdup(ZONES_NONE)
        : object != NULL ? zones_holding(query, &key, object)
                         : ruleset_zones_by_name(query->selection->rules, key.database, key.table);
    const char *location = object_data_location(key.kind, object);
    const char *reason =
        obstacle != NULL   ? obstacle
        : object == NULL   ? "this zone does not have it; a Hive rule matches its name, so it "
                             "replicates if it is made under a path rule's root"
        : location == NULL ? "a Hive rule matches its name, and it has no location"
                           : "a Hive rule matches its name, and a path rule covers its location";
    g_autofree char *name = key_describe(&key);
    json_t *json =
        json_pack("{s:o, s:b, s:b, s:s, s:o, s:o}", "object", json_text(name), "exists",
                  object != NULL, "replicates", obstacle == NULL, "reason", reason, "hiveRules",
                  matching_rules(query, &key), "zones", zones_to_json(zones));
    if (location != NULL)
        json_object_set_new(json, "location", json_text(location));
    if (location != NULL && obstacle == NULL)
        add_paths(query, &key, object, zones, json);
    return json;
}

json_t *query_explanation(const CatalogQuery *query, GError **error)
{
    return explain(query, selection_key(query->selection), error);
}

json_t *query_preview(const CatalogQuery *query, GError **error)
{
    guint databases = 0;
    g_autoptr(GPtrArray) tables = list_all_tables(query, &databases, error);
    if (tables == NULL)
        return NULL;
    g_autoptr(json_t) first = json_array();
    for (guint i = 0; i < MIN(tables->len, PREVIEWED_TABLES); i++) {
        json_t *explanation = explain(query, *(const Key *)tables->pdata[i], error);
        if (explanation == NULL)
            return NULL;
        json_object_del(explanation, "hiveRules");
        json_array_append_new(first, explanation);
    }
    return json_pack("{s:i, s:i, s:O}", "databases", (int)databases, "tables", (int)tables->len,
                     "first", first);
}
