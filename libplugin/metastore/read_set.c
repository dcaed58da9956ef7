/* Builds, merges and encodes read sets. */
#include "metastore/read_set.h"

#include "hive/grant.h"

enum { SELECTOR_KEY = 1, SELECTOR_PARTS, SELECTOR_PARTITIONS };

static void selector_free(Selector *selector)
{
    g_tree_unref(selector->partitions);
    g_free(selector);
}

ReadSet *read_set_new(void)
{
    return key_tree_new((GDestroyNotify)selector_free);
}

Selector *read_set_select(ReadSet *read_set, Key key, guint parts)
{
    Selector *selector = g_tree_lookup(read_set, &key);
    if (selector == NULL) {
        selector = g_new0(Selector, 1);
        selector->partitions = g_tree_new_full(compare_strings, NULL, g_free, NULL);
        g_tree_insert(read_set, key_new(key), selector);
    }
    selector->parts |= parts;
    return selector;
}

void selector_add_partition(Selector *selector, const char *name)
{
    if (name != NULL)
        g_tree_insert(selector->partitions, g_strdup(name), selector);
}

static Key selecting_key(const Key *key)
{
    if (key->kind == SKEP_OBJECT_FUNCTION)
        return *key;
    return key->table != NULL ? key_of_table(key) : key_of_database(key);
}

static guint part_for(const Key *key)
{
    switch (key->kind) {
    case SKEP_OBJECT_INDEX:
        return PART_INDEXES;
    case SKEP_OBJECT_CONSTRAINT:
        return PART_CONSTRAINTS;
    case SKEP_OBJECT_STATISTICS:
        return key->partition != NULL ? PART_PARTITION_STATISTICS : PART_STATISTICS;
    case SKEP_OBJECT_PROCEDURE:
    case SKEP_OBJECT_PACKAGE:
        return PART_ROUTINES;
    case SKEP_OBJECT_GRANT:
        return grant_terms_name_a_column(key->name) ? PART_COLUMN_GRANTS : PART_GRANTS;
    default:
        return 0;
    }
}

void read_set_add_object(ReadSet *read_set, const Key *key)
{
    selector_add_partition(read_set_select(read_set, selecting_key(key), part_for(key)),
                           key->partition);
}

void read_set_add_all(ReadSet *read_set, ReadSet *more)
{
    FOR_EACH_NODE (node, more) {
        const Selector *added = g_tree_node_value(node);
        Selector *selector = read_set_select(read_set, *(Key *)g_tree_node_key(node), added->parts);
        FOR_EACH_NODE (partition, added->partitions)
            selector_add_partition(selector, g_tree_node_key(partition));
    }
}

gboolean read_set_covers(ReadSet *read_set, const Key *key)
{
    Key database = key_of_database(key);
    const Selector *selector = g_tree_lookup(read_set, &database);
    if (selector != NULL && (selector->parts & PART_CONTENTS) != 0)
        return TRUE;
    Key selecting = selecting_key(key);
    selector = g_tree_lookup(read_set, &selecting);
    if (selector == NULL || (selector->parts & part_for(key)) != part_for(key))
        return FALSE;
    return key->partition == NULL || (selector->parts & PART_ALL_PARTITIONS) != 0 ||
           g_tree_lookup(selector->partitions, key->partition) != NULL;
}

Value *read_set_encode(ReadSet *read_set)
{
    Value *list = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, read_set) {
        const Selector *selector = g_tree_node_value(node);
        Value *partitions = value_new_list(T_STRING);
        FOR_EACH_NODE (partition, selector->partitions)
            value_append(partitions, value_new_string(g_tree_node_key(partition)));
        Value *item = value_add_struct(list);
        value_set(item, SELECTOR_KEY, key_encode(g_tree_node_key(node)));
        value_set_i32(item, SELECTOR_PARTS, (gint32)selector->parts);
        value_set(item, SELECTOR_PARTITIONS, partitions);
    }
    return list;
}

ReadSet *read_set_decode(const Value *value)
{
    ReadSet *read_set = read_set_new();
    FOR_EACH_VALUE (item, value) {
        g_autoptr(Key) key = key_decode(value_field(item, SELECTOR_KEY));
        if (key == NULL)
            continue;
        Selector *selector =
            read_set_select(read_set, *key, (guint)value_field_integer(item, SELECTOR_PARTS));
        FOR_EACH_VALUE (partition, value_field(item, SELECTOR_PARTITIONS))
            selector_add_partition(selector, value_text(partition));
    }
    return read_set;
}
