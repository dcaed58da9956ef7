/* Finds and explains the partitions that the rules keep from some zones. */
#include "catalog/gap.h"

#include <string.h>

#include "catalog/coverage.h"
#include "common/redact.h"
#include "hive/table.h"
#include "match/path.h"
#include "match/zones.h"

static Value *make_gap(const Key *key, GBytes *image, const char *zone, const char *holders,
                       const char *missing_in)
{
    g_autoptr(Value) partition = image_outline(key->kind, image);
    g_autofree char *location = redact_text(object_location(key->kind, partition) ?: "");
    return fields("vssss", key_encode(key), zone, holders, missing_in, location);
}

Value *gaps_find(const Ruleset *rules, const char *zone, ObjectSet *objects)
{
    g_autoptr(Coverage) coverage = coverage_new(rules, zone, objects);
    Value *gaps = NULL;
    FOR_EACH_NODE (node, objects) {
        const Key *key = g_tree_node_key(node);
        if (key->kind != SKEP_OBJECT_PARTITION)
            continue;
        Key table = key_of_table(key);
        const char *wanted = coverage_zones(coverage, &table);
        const char *covered = coverage_zones(coverage, key);
        if (strcmp(wanted, covered) == 0 || strcmp(wanted, ZONES_ALL) == 0)
            continue;
        const char *holders = strcmp(covered, ZONES_NONE) != 0 ? covered : zone;
        g_autofree char *missing_in = zones_without(wanted, holders);
        if (strcmp(missing_in, ZONES_NONE) == 0)
            continue;
        gaps = gaps ?: value_new_list(T_STRUCT);
        value_append(gaps, make_gap(key, g_tree_node_value(node), zone, holders, missing_in));
    }
    return gaps;
}

static gboolean overlaps_a_root(const Ruleset *rules, const char *zone, const char *path)
{
    FOR_EACH (const PathRule, rule, rules->path_rules) {
        char **spellings = g_tree_lookup(rule->spellings, zone);
        if (spellings != NULL && path_overlapped(spellings, path) != NULL)
            return TRUE;
    }
    return FALSE;
}

/* The folder that its sister partitions are likely to share, unless a rule could not have that. */
static char *propose_root(const Ruleset *rules, const char *zone, const char *location,
                          const char *partition)
{
    g_autofree char *path = path_normalize(location);
    if (path == NULL || !path_has_scheme(path) || overlaps_a_root(rules, zone, path))
        return NULL;
    g_auto(GStrv) levels = g_strsplit(partition, "/", -1);
    for (guint i = g_strv_length(levels); i > 0; i--) {
        const char *slash = strrchr(path_without_scheme(path), '/');
        if (slash == NULL || slash == path_without_scheme(path))
            break;
        g_autofree char *parent = g_strndup(path, (gsize)(slash - path));
        if (overlaps_a_root(rules, zone, parent))
            break;
        path[slash - path] = '\0';
    }
    return g_steal_pointer(&path);
}

char *gap_explain(const Ruleset *rules, const Value *gap)
{
    g_autoptr(Key) key = key_decode(value_field(gap, GAP_KEY));
    const char *zone = value_field_text(gap, GAP_ZONE) ?: "";
    const char *missing_in = value_field_text(gap, GAP_MISSING_IN) ?: ZONES_NONE;
    const char *location = value_field_text(gap, GAP_LOCATION) ?: "";
    const PathRule *rule = ruleset_covering(rules, zone, location);
    g_autofree char *rootless = zones_without(missing_in, rule != NULL ? rule->zones : ZONES_NONE);
    if (rule != NULL && strcmp(rootless, ZONES_NONE) == 0)
        return g_strdup_printf("path rule %s covers its location now: transfer from %s",
                               rule->identity, zone);
    if (rule != NULL)
        return g_strdup_printf("path rule %s has no root in %s: add one, and transfer from %s",
                               rule->identity, rootless, zone);
    g_autofree char *root =
        propose_root(rules, zone, location, key != NULL ? key->partition ?: "" : "");
    if (root == NULL)
        return g_strdup_printf("no path rule can cover its location, %s: move it under a root",
                               location);
    return g_strdup_printf("no path rule covers its location: add one with the root %s in %s and "
                           "a root in %s, and transfer from %s",
                           root, zone, rootless, zone);
}

/* From key to gap, for those that keep a partition from `zone`. */
static GTree *gaps_toward(const Value *gaps, const char *zone)
{
    GTree *found = key_tree_new(NULL);
    FOR_EACH_VALUE (gap, gaps) {
        g_autoptr(Key) key = key_decode(value_field(gap, GAP_KEY));
        if (key != NULL && zones_include(value_field_text(gap, GAP_MISSING_IN) ?: ZONES_NONE, zone))
            g_tree_insert(found, g_steal_pointer(&key), gap);
    }
    return found;
}

static void add_row(const Ruleset *rules, GTreeNode *gap, const char *state, json_t *rows)
{
    g_autofree char *reason = gap_explain(rules, g_tree_node_value(gap));
    json_t *row = key_to_json(g_tree_node_key(gap));
    json_object_set_new(row, "state", json_string(state));
    json_object_set_new(row, "reason", json_text(reason));
    json_array_append_new(rows, row);
}

void gaps_report(const Ruleset *rules, GapSide truth, GapSide other, json_t *rows)
{
    g_autoptr(GTree) of_truth = gaps_toward(truth.gaps, other.zone);
    g_autoptr(GTree) of_other = gaps_toward(other.gaps, truth.zone);
    FOR_EACH_NODE (node, of_truth) {
        const Key *key = g_tree_node_key(node);
        if (g_tree_lookup(other.shared, key) == NULL)
            add_row(rules, node, g_tree_lookup(of_other, key) != NULL ? "different" : "missing",
                    rows);
    }
    FOR_EACH_NODE (node, of_other) {
        const Key *key = g_tree_node_key(node);
        if (g_tree_lookup(truth.shared, key) == NULL && g_tree_lookup(of_truth, key) == NULL)
            add_row(rules, node, "extra", rows);
    }
}
