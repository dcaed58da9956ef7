/* Makes, compares and encodes keys. */
#include "catalog/key.h"

#include <string.h>

enum { KEY_KIND = 1, KEY_DATABASE, KEY_TABLE, KEY_PARTITION, KEY_NAME };

static const char *const KIND_NAMES[] = {
    [SKEP_OBJECT_DATABASE] = "database",     [SKEP_OBJECT_FUNCTION] = "function",
    [SKEP_OBJECT_TABLE] = "table",           [SKEP_OBJECT_PARTITION] = "partition",
    [SKEP_OBJECT_INDEX] = "index",           [SKEP_OBJECT_CONSTRAINT] = "constraint",
    [SKEP_OBJECT_STATISTICS] = "statistics", [SKEP_OBJECT_GRANT] = "grant",
    [SKEP_OBJECT_PROCEDURE] = "procedure",   [SKEP_OBJECT_PACKAGE] = "package",
};

static gsize room_for(const char *text)
{
    return text == NULL ? 0 : strlen(text) + 1;
}

static const char *store(char **room, const char *text)
{
    if (text == NULL)
        return NULL;
    const char *stored = *room;
    *room = g_stpcpy(*room, text) + 1;
    return stored;
}

Key *key_new(Key parts)
{
    Key *key =
        g_atomic_rc_box_alloc(sizeof(Key) + room_for(parts.database) + room_for(parts.table) +
                              room_for(parts.partition) + room_for(parts.name));
    char *room = (char *)(key + 1);
    key->kind = parts.kind;
    key->database = store(&room, parts.database);
    key->table = store(&room, parts.table);
    key->partition = store(&room, parts.partition);
    key->name = store(&room, parts.name);
    return key;
}

Key *key_table(const char *database, const char *table)
{
    return key_new((Key){.kind = SKEP_OBJECT_TABLE, .database = database, .table = table});
}

Key *key_ref(const Key *key)
{
    return key == NULL ? NULL : g_atomic_rc_box_acquire((Key *)key);
}

void key_unref(Key *key)
{
    if (key != NULL)
        g_atomic_rc_box_release(key);
}

Key key_of_database(const Key *key)
{
    return (Key){.kind = SKEP_OBJECT_DATABASE, .database = key->database};
}

Key key_of_table(const Key *key)
{
    return (Key){.kind = SKEP_OBJECT_TABLE, .database = key->database, .table = key->table};
}

Key key_under_table(const Key *key, const Key *table)
{
    return (Key){key->kind, table->database, table->table, key->partition, key->name};
}

Key key_of_owner(const Key *statistics)
{
    return statistics->partition != NULL ? key_of_partition(statistics) : key_of_table(statistics);
}

Key key_of_partition(const Key *key)
{
    return (Key){SKEP_OBJECT_PARTITION, key->database, key->table, key->partition, NULL};
}

int key_compare(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const Key *left = a;
    const Key *right = b;
    int order = strcmp(left->database, right->database);
    if (order == 0)
        order = g_strcmp0(left->table, right->table);
    if (order == 0)
        order = g_strcmp0(left->partition, right->partition);
    if (order == 0)
        order = (int)left->kind - (int)right->kind;
    return order != 0 ? order : g_strcmp0(left->name, right->name);
}

gboolean key_equal(const Key *a, const Key *b)
{
    return a == NULL || b == NULL ? a == b : key_compare(a, b, NULL) == 0;
}

gboolean key_contains(const Key *ancestor, const Key *key)
{
    Key holder = ancestor->kind == SKEP_OBJECT_DATABASE    ? key_of_database(key)
                 : ancestor->kind == SKEP_OBJECT_TABLE     ? key_of_table(key)
                 : ancestor->kind == SKEP_OBJECT_PARTITION ? key_of_partition(key)
                                                           : *key;
    return key_equal(ancestor, &holder);
}

GTree *key_tree_new(GDestroyNotify free_value)
{
    return g_tree_new_full(key_compare, NULL, (GDestroyNotify)key_unref, free_value);
}

char *key_describe(const Key *key)
{
    GString *text = g_string_new(KIND_NAMES[key->kind]);
    if (key->name != NULL && key->kind != SKEP_OBJECT_FUNCTION)
        g_string_append_printf(text, " %s of", key->name);
    g_string_append_printf(text, " %s", key->database);
    if (key->table != NULL || key->kind == SKEP_OBJECT_FUNCTION)
        g_string_append_printf(text, ".%s", key->table ?: key->name);
    if (key->partition != NULL)
        g_string_append_printf(text, "/%s", key->partition);
    return g_string_free(text, FALSE);
}

json_t *key_to_json(const Key *key)
{
    g_autofree char *description = key_describe(key);
    return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "object", json_text(description), "kind",
                     KIND_NAMES[key->kind], "db", json_text(key->database), "table",
                     json_text(key->table), "partition", json_text(key->partition), "name",
                     json_text(key->name));
}

Value *key_encode(const Key *key)
{
    if (key == NULL)
        return NULL;
    return fields("issss", (int)key->kind, key->database, key->table, key->partition, key->name);
}

Key *key_decode(const Value *value)
{
    guint64 kind = (guint64)value_field_integer(value, KEY_KIND);
    Key parts = {(skep_object_kind)kind, value_field_text(value, KEY_DATABASE),
                 value_field_text(value, KEY_TABLE), value_field_text(value, KEY_PARTITION),
                 value_field_text(value, KEY_NAME)};
    return kind < G_N_ELEMENTS(KIND_NAMES) && parts.database != NULL ? key_new(parts) : NULL;
}
