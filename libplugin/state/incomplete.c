/* Keeps each incomplete table's gaps up to date, and describes them for status. */
#include "state/incomplete.h"

#include <string.h>

#include "catalog/gap.h"
#include "match/zones.h"
#include "state/member.h"

/* Every snapshot carries the gaps, so beyond a limit a table's gaps share one record. */
enum { MAX_GAPS_PER_TABLE = 1000, MAX_TABLES_LISTED = 1000, MAX_REMEDIES = 5 };
#define FURTHER_GAPS ""
/* No partition has this name. Such a gap has the zone that lacks them in place of its holders. */
#define UNCOPIED "*"

enum { STORED_TABLE = 1, STORED_GAPS };
enum { STORED_GAP = 1, STORED_IS_FURTHER };

Incomplete *incomplete_new(void)
{
    return key_tree_new((GDestroyNotify)g_tree_unref);
}

/* Zones may each have a partition of one name, so a table's gaps are also told apart by holder. */
static Key slot_of(const char *partition, const char *holders)
{
    return (Key){SKEP_OBJECT_PARTITION, "", "", partition, holders};
}

static gboolean stands_for_further_gaps(GTreeNode *gap)
{
    return strcmp(((const Key *)g_tree_node_key(gap))->partition, FURTHER_GAPS) == 0;
}

static gboolean stands_for_uncopied(GTreeNode *gap)
{
    return strcmp(((const Key *)g_tree_node_key(gap))->partition, UNCOPIED) == 0;
}

static const char *zones_at(const Value *gap, int field)
{
    return value_field_text(gap, field) ?: ZONES_NONE;
}

static GTree *gaps_of(Incomplete *incomplete, Key table)
{
    GTree *gaps = g_tree_lookup(incomplete, &table);
    if (gaps == NULL)
        g_tree_insert(incomplete, key_new(table), gaps = key_tree_new((GDestroyNotify)value_free));
    return gaps;
}

static void add_gap(Incomplete *incomplete, const Key *key, const Value *gap, guint64 position)
{
    GTree *gaps = gaps_of(incomplete, key_of_table(key));
    Key slot = slot_of(key->partition, zones_at(gap, GAP_HOLDERS));
    if (g_tree_nnodes(gaps) >= MAX_GAPS_PER_TABLE && g_tree_lookup(gaps, &slot) == NULL &&
        strcmp(slot.partition, UNCOPIED) != 0)
        slot.partition = FURTHER_GAPS;
    Value *stored = value_copy(gap);
    value_set_u64(stored, GAP_SEEN_AT, position);
    g_tree_insert(gaps, key_new(slot), stored);
}

static void close_partition(GTree *gaps, const char *partition, const char *zone)
{
    Key first = slot_of(partition, NULL);
    for (GTreeNode *node = g_tree_lower_bound(gaps, &first); node != NULL;) {
        const Key *slot = g_tree_node_key(node);
        if (strcmp(slot->partition, partition) != 0)
            return;
        if (zones_include(slot->name, zone)) {
            g_tree_remove(gaps, slot);
            node = g_tree_lower_bound(gaps, &first);
        } else {
            node = g_tree_node_next(node);
        }
    }
}

static void close_unseen(GTree *gaps, guint64 since)
{
    g_autoptr(GPtrArray) unseen = g_ptr_array_new();
    FOR_EACH_NODE (node, gaps) {
        if (value_field_u64(g_tree_node_value(node), GAP_SEEN_AT) < since)
            g_ptr_array_add(unseen, g_tree_node_key(node));
    }
    FOR_EACH (const Key, slot, unseen)
        g_tree_remove(gaps, slot);
}

/* A task that is under way may miss the table under both names, so the gaps count as seen. */
static void rename_table(Incomplete *incomplete, GTree *gaps, const Key *to, guint64 position)
{
    FOR_EACH_NODE (node, gaps)
        value_set_u64(g_tree_node_value(node), GAP_SEEN_AT, position);
    g_tree_insert(incomplete, key_new(key_of_table(to)), g_tree_ref(gaps));
}

static void take_item(Incomplete *incomplete, const Key *key, const Value *item, guint64 position)
{
    if (key->partition != NULL && value_field(item, GAP_LOCATION) != NULL) {
        add_gap(incomplete, key, item, position);
        return;
    }
    Key table = key_of_table(key);
    GTree *gaps = g_tree_lookup(incomplete, &table);
    if (gaps == NULL)
        return;
    g_autoptr(Key) to = key_decode(value_field(item, GAP_RENAMED_TO));
    guint64 since = value_field_u64(item, GAP_UNSEEN_SINCE);
    if (key->partition != NULL)
        close_partition(gaps, key->partition, zones_at(item, GAP_ZONE));
    else if (since != 0)
        close_unseen(gaps, since);
    else if (to != NULL && to->table != NULL)
        rename_table(incomplete, gaps, to, position);
    if ((key->partition == NULL && since == 0) || g_tree_nnodes(gaps) == 0)
        g_tree_remove(incomplete, &table);
}

void incomplete_take(Incomplete *incomplete, const Value *updates, guint64 position)
{
    FOR_EACH_VALUE (item, updates) {
        g_autoptr(Key) key = key_decode(value_field(item, GAP_KEY));
        if (key != NULL && key->table != NULL)
            take_item(incomplete, key, item, position);
    }
}

void incomplete_follow_rules(Incomplete *incomplete, const Ruleset *rules)
{
    g_autoptr(GPtrArray) unmatched = g_ptr_array_new();
    FOR_EACH_NODE (node, incomplete) {
        Key *table = g_tree_node_key(node);
        g_autofree char *zones = ruleset_zones_by_name(rules, table->database, table->table);
        if (strcmp(zones, ZONES_NONE) == 0)
            g_ptr_array_add(unmatched, table);
    }
    FOR_EACH (const Key, table, unmatched)
        g_tree_remove(incomplete, table);
}

Value *incomplete_encode(Incomplete *incomplete)
{
    Value *tables = value_new_list(T_STRUCT);
    FOR_EACH_NODE (table, incomplete) {
        Value *gaps = value_new_list(T_STRUCT);
        FOR_EACH_NODE (gap, g_tree_node_value(table))
            value_append(gaps, fields("vb", value_copy(g_tree_node_value(gap)),
                                      stands_for_further_gaps(gap)));
        value_append(tables, fields("vv", key_encode(g_tree_node_key(table)), gaps));
    }
    return tables;
}

void incomplete_decode(Incomplete *incomplete, const Value *tables)
{
    FOR_EACH_VALUE (item, tables) {
        g_autoptr(Key) table = key_decode(value_field(item, STORED_TABLE));
        FOR_EACH_VALUE (stored, value_field(item, STORED_GAPS)) {
            const Value *gap = value_field(stored, STORED_GAP);
            g_autoptr(Key) key = key_decode(value_field(gap, GAP_KEY));
            if (table == NULL || key == NULL || key->partition == NULL)
                continue;
            Key slot = slot_of(value_field_integer(stored, STORED_IS_FURTHER) != 0 ? FURTHER_GAPS
                                                                                   : key->partition,
                               zones_at(gap, GAP_HOLDERS));
            g_tree_insert(gaps_of(incomplete, *table), key_new(slot), value_copy(gap));
        }
    }
}

/* ---- Gap updates of a write ---- */

static void add_table_updates(const Change *published, Value *updates)
{
    FOR_EACH (const Step, step, published) {
        const Key *key = step->before.key;
        if (key == NULL || key->kind != SKEP_OBJECT_TABLE || key_equal(key, step->after.key))
            continue;
        Value *item = value_add_struct(updates);
        value_set(item, GAP_KEY, key_encode(key));
        value_set(item, GAP_RENAMED_TO, key_encode(step->after.key));
    }
}

/*
 * A partition that has gone is no gap, and nor is one that the change gives to more zones. One that
 * a newer rule covers still is, until it is transferred.
 */
static void add_partition_updates(const char *zone, ObjectSet *before, ObjectSet *after,
                                  const Change *published, Value *updates)
{
    FOR_EACH_NODE (node, before) {
        const Key *key = g_tree_node_key(node);
        Key table = key_of_table(key);
        if (key->kind == SKEP_OBJECT_PARTITION && g_tree_lookup(after, key) == NULL &&
            g_tree_lookup(after, &table) != NULL)
            value_append(updates, fields("vs", key_encode(key), zone));
    }
    FOR_EACH (const Step, step, published) {
        const Key *key = step->after.key;
        if (key != NULL && key->kind == SKEP_OBJECT_PARTITION &&
            g_tree_lookup(before, key) != NULL &&
            g_strcmp0(step->before.zones, step->after.zones) != 0)
            value_append(updates, fields("vs", key_encode(key), zone));
    }
}

Value *incomplete_updates_of_write(const Ruleset *rules, const char *zone, ObjectSet *before,
                                   ObjectSet *after, const Change *published)
{
    g_autoptr(Value) updates = value_new_list(T_STRUCT);
    add_table_updates(published, updates);
    add_partition_updates(zone, before, after, published, updates);
    g_autoptr(Value) gaps = gaps_find(rules, zone, after);
    FOR_EACH_VALUE (gap, gaps)
        value_append(updates, value_copy(gap));
    return value_count(updates) > 0 ? g_steal_pointer(&updates) : NULL;
}

Value *incomplete_select_updates(Incomplete *incomplete, const Value *updates)
{
    Value *selected = NULL;
    FOR_EACH_VALUE (item, updates) {
        g_autoptr(Key) key = key_decode(value_field(item, GAP_KEY));
        Key table = key_of_table(key);
        if (value_field(item, GAP_LOCATION) == NULL && g_tree_lookup(incomplete, &table) == NULL)
            continue;
        selected = selected ?: value_new_list(T_STRUCT);
        value_append(selected, value_copy(item));
    }
    return selected;
}

/* ---- Gap updates of a task ---- */

static Value *encode_uncopied(const Key *table)
{
    return key_encode(&(Key){SKEP_OBJECT_PARTITION, table->database, table->table, UNCOPIED, NULL});
}

Value *incomplete_updates_of_adding(const Key *table, const char *zone, const char *truth)
{
    return fields("vssss", encode_uncopied(table), truth, zone, zone, "");
}

Value *incomplete_updates_of_copy(const Key *table, const char *zone)
{
    return fields("vs", encode_uncopied(table), zone);
}

/* ---- Questions ---- */

gboolean incomplete_awaits_copy(Incomplete *incomplete, const Key *table, const char *zone,
                                const char *truth)
{
    GTree *gaps = g_tree_lookup(incomplete, table);
    Key slot = slot_of(UNCOPIED, zone);
    const Value *gap = gaps != NULL ? g_tree_lookup(gaps, &slot) : NULL;
    return gap != NULL && strcmp(zones_at(gap, GAP_ZONE), truth) == 0;
}

Value *incomplete_list_missing(Incomplete *incomplete, Scope *scope, const char *zone)
{
    Value *keys = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, incomplete) {
        const Key *table = g_tree_node_key(node);
        if (!scope_holds(scope, table))
            continue;
        FOR_EACH_NODE (gap, g_tree_node_value(node)) {
            Key partition = key_under_table(g_tree_node_key(gap), table);
            partition.name = NULL;
            gboolean is_any = stands_for_further_gaps(gap) || stands_for_uncopied(gap);
            if (zones_include(zones_at(g_tree_node_value(gap), GAP_MISSING_IN), zone))
                value_append(keys, key_encode(is_any ? table : &partition));
        }
    }
    return keys;
}

/* Without the zones that have since been evicted, or left the table's rules. */
static char *zones_that_lack(IncompleteView view, const Key *table, const Value *gap)
{
    g_auto(GStrv) names = g_strsplit(zones_at(gap, GAP_MISSING_IN), ",", -1);
    char *zones = g_strdup(ZONES_NONE);
    for (char **name = names; *name != NULL; name++) {
        const Member *member = g_tree_lookup(view.members, *name);
        if ((member == NULL || !member->evicted) &&
            ruleset_matches_name(view.rules, *name, table->database, table->table))
            zones_add(&zones, *name);
    }
    return zones;
}

typedef struct {
    guint count;
    gboolean has_further;
    char *missing_in;
    GString *reason;
    GHashTable *remedies;
} GapCount;

static void count_gap(IncompleteView view, GTreeNode *node, const char *missing_in,
                      GapCount *counts)
{
    zones_add(&counts->missing_in, missing_in);
    counts->has_further |= stands_for_further_gaps(node);
    counts->count += stands_for_further_gaps(node) ? 0 : 1;
    if (g_hash_table_size(counts->remedies) == MAX_REMEDIES)
        return;
    const Value *gap = g_tree_node_value(node);
    g_autoptr(Key) key = key_decode(value_field(gap, GAP_KEY));
    g_autofree char *remedy = gap_explain(view.rules, gap);
    if (g_hash_table_add(counts->remedies, g_strdup(remedy)))
        g_string_append_printf(counts->reason, ". For %s, %s", key->partition, remedy);
}

/* A sentence for each zone. Adds those zones to `missing_in`. */
static void explain_uncopied(IncompleteView view, const Key *table, GString *reason,
                             char **missing_in)
{
    FOR_EACH_NODE (node, g_tree_lookup(view.incomplete, table)) {
        const Value *gap = g_tree_node_value(node);
        g_autofree char *zone =
            stands_for_uncopied(node) ? zones_that_lack(view, table, gap) : NULL;
        if (zone == NULL || strcmp(zone, ZONES_NONE) == 0)
            continue;
        zones_add(missing_in, zone);
        g_string_append_printf(reason,
                               "%s task has added it in %s, and may not have copied all its "
                               "partitions: if that task has ended, transfer from %s",
                               reason->len > 0 ? ". A" : "a", zone, zones_at(gap, GAP_ZONE));
    }
}

json_t *incomplete_describe_table(IncompleteView view, const Key *table)
{
    g_autoptr(GString) remedies = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GapCount counts = {.missing_in = g_strdup(ZONES_NONE), .reason = remedies, .remedies = seen};
    FOR_EACH_NODE (node, g_tree_lookup(view.incomplete, table)) {
        g_autofree char *missing_in = zones_that_lack(view, table, g_tree_node_value(node));
        if (!stands_for_uncopied(node) && strcmp(missing_in, ZONES_NONE) != 0)
            count_gap(view, node, missing_in, &counts);
    }
    g_autofree char *missing_in = counts.missing_in;
    g_autoptr(GString) reason = g_string_new(NULL);
    if (strcmp(missing_in, ZONES_NONE) != 0)
        g_string_printf(reason, "%s%u of its partitions did not reach %s%s",
                        counts.has_further ? "more than " : "", counts.count, missing_in,
                        remedies->str);
    explain_uncopied(view, table, reason, &missing_in);
    if (reason->len == 0)
        return NULL;
    json_t *row = key_to_json(table);
    json_object_update_new(row,
                           json_pack("{s:i, s:b, s:o, s:o}", "partitions", (int)counts.count,
                                     "truncated", counts.has_further, "missingIn",
                                     zones_to_json(missing_in), "reason", json_text(reason->str)));
    return row;
}

json_t *incomplete_describe(IncompleteView view)
{
    json_t *rows = json_array();
    FOR_EACH_NODE (node, view.incomplete) {
        if (json_array_size(rows) < MAX_TABLES_LISTED)
            json_array_append_new(rows, incomplete_describe_table(view, g_tree_node_key(node)));
    }
    return rows;
}
