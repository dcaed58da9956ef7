/* Keeps the list of conflicts up to date, and describes it. */
#include "state/conflict_list.h"

#include "files/conflict_kind.h"

/* Every snapshot carries the list, so a table stands for its further partitions. */
enum { MAX_PER_TABLE = 100, MAX_LISTED = 1000 };

/* An update without KINDS says that its object has gone, or has the name RENAMED_TO. */
enum { UPDATE_KEY = 1, UPDATE_RENAMED_TO, UPDATE_KINDS, UPDATE_ZONE, UPDATE_UNIX_MS };

ConflictList *conflict_list_new(void)
{
    return key_tree_new((GDestroyNotify)value_free);
}

static gboolean may_hold_conflicts(const Key *key)
{
    return key != NULL && (key->kind == SKEP_OBJECT_DATABASE || key->kind == SKEP_OBJECT_TABLE ||
                           key->kind == SKEP_OBJECT_PARTITION);
}

Value *conflict_updates_find(const Change *change, const FileSteps *steps, const char *zone,
                             guint64 unix_ms)
{
    g_autoptr(Value) updates = value_new_list(T_STRUCT);
    FOR_EACH (const Step, step, change) {
        if (may_hold_conflicts(step->before.key) && !key_equal(step->before.key, step->after.key))
            value_append(updates,
                         fields("vv", key_encode(step->before.key), key_encode(step->after.key)));
    }
    FOR_EACH (const FileStep, step, steps) {
        if (step->conflicts != 0)
            value_append(updates, fields("vvisu", key_encode(step->folder.key), NULL,
                                         (int)step->conflicts, zone, unix_ms));
    }
    return value_count(updates) > 0 ? g_steal_pointer(&updates) : NULL;
}

/* The array has its own references. */
static GPtrArray *find_within(ConflictList *list, const Key *within)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func((GDestroyNotify)key_unref);
    GTreeNode *node = within != NULL ? g_tree_lower_bound(list, within) : g_tree_node_first(list);
    for (; node != NULL && (within == NULL || key_contains(within, g_tree_node_key(node)));
         node = g_tree_node_next(node))
        g_ptr_array_add(keys, key_ref(g_tree_node_key(node)));
    return keys;
}

static guint count_within(ConflictList *list, const Key *within)
{
    g_autoptr(GPtrArray) keys = find_within(list, within);
    return keys->len;
}

Value *conflict_list_select_updates(ConflictList *list, const Value *updates)
{
    Value *selected = NULL;
    FOR_EACH_VALUE (update, updates) {
        g_autoptr(Key) key = key_decode(value_field(update, UPDATE_KEY));
        if (value_field(update, UPDATE_KINDS) == NULL && count_within(list, key) == 0)
            continue;
        selected = selected ?: value_new_list(T_STRUCT);
        value_append(selected, value_copy(update));
    }
    return selected;
}

static void add(ConflictList *list, Key key, const Value *update)
{
    Key table = key_of_table(&key);
    if (g_tree_lookup(list, &key) == NULL && count_within(list, &table) >= MAX_PER_TABLE)
        key = table;
    const Value *earlier = g_tree_lookup(list, &key);
    const char *zone = value_field_text(update, UPDATE_ZONE) ?: "";
    gint64 kinds =
        value_field_integer(update, UPDATE_KINDS) | value_field_integer(earlier, UPDATE_KINDS);
    g_tree_insert(list, key_new(key),
                  fields("vvisu", key_encode(&key), NULL, (int)kinds, zone,
                         value_field_u64(update, UPDATE_UNIX_MS)));
}

static void follow(ConflictList *list, const Key *from, const Key *to)
{
    g_autoptr(GPtrArray) keys = find_within(list, from);
    FOR_EACH (const Key, key, keys) {
        g_autoptr(Value) conflict = value_copy(g_tree_lookup(list, key));
        g_tree_remove(list, key);
        if (to != NULL && to->table != NULL)
            add(list, to->partition != NULL ? *to : key_under_table(key, to), conflict);
    }
}

void conflict_list_take(ConflictList *list, const Value *updates)
{
    FOR_EACH_VALUE (update, updates) {
        g_autoptr(Key) key = key_decode(value_field(update, UPDATE_KEY));
        g_autoptr(Key) to = key_decode(value_field(update, UPDATE_RENAMED_TO));
        if (key != NULL && value_field(update, UPDATE_KINDS) == NULL)
            follow(list, key, to);
        else if (key != NULL && key->table != NULL)
            add(list, *key, update);
    }
}

/* A table's own comes last, so that taking them again moves none of its partitions' into it. */
Value *conflict_list_encode(ConflictList *list)
{
    Value *updates = value_new_list(T_STRUCT);
    for (GTreeNode *node = g_tree_node_last(list); node != NULL; node = g_tree_node_previous(node))
        value_append(updates, value_copy(g_tree_node_value(node)));
    return updates;
}

gboolean conflict_list_accept(ConflictList *list, const Key *within)
{
    guint count = count_within(list, within);
    follow(list, within, NULL);
    return count > 0;
}

static json_t *describe(const Key *key, const Value *conflict)
{
    guint kinds = (guint)value_field_integer(conflict, UPDATE_KINDS);
    const char *zone = value_field_text(conflict, UPDATE_ZONE);
    g_autofree char *reason = conflict_kinds_explain(kinds);
    json_t *row = key_to_json(key);
    json_object_update_new(row, json_pack("{s:o, s:o, s:o}", "kinds", conflict_kinds_to_json(kinds),
                                          "zone", json_text(zone), "reason", json_text(reason)));
    if (value_field_u64(conflict, UPDATE_UNIX_MS) != 0)
        member_set_u64(row, "time", value_field_u64(conflict, UPDATE_UNIX_MS));
    return row;
}

json_t *conflict_list_describe(ConflictList *list, ConflictTest test, const void *argument)
{
    json_t *rows = json_array();
    FOR_EACH_NODE (node, list) {
        const Key *key = g_tree_node_key(node);
        if (json_array_size(rows) < MAX_LISTED && (test == NULL || test(argument, key)))
            json_array_append_new(rows, describe(key, g_tree_node_value(node)));
    }
    return rows;
}
