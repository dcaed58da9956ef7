/* Describes each object of a model metastore as text. */
#include "object_digests.h"

#include <string.h>

typedef struct {
    Register *objects;
    const char *root;
    ObjectDigests *digests;
    guint64 digest;
    GString *text; /* NULL unless descriptions are kept. */
} Taker;

void register_init(Register *objects, gboolean described)
{
    *objects = (Register){
        .names = g_ptr_array_new_with_free_func(g_free),
        .numbers = g_hash_table_new(g_str_hash, g_str_equal),
        .descriptions =
            described ? g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free) : NULL,
    };
}

void register_clear(Register *objects)
{
    g_hash_table_unref(objects->numbers);
    g_ptr_array_unref(objects->names);
    g_clear_pointer(&objects->descriptions, g_hash_table_unref);
}

guint register_number(Register *objects, const char *name)
{
    void *number = NULL;
    if (g_hash_table_lookup_extended(objects->numbers, name, NULL, &number))
        return GPOINTER_TO_UINT(number);
    guint next = objects->names->len;
    if (next == MAX_OBJECTS)
        g_error("a run may have at most %d objects", MAX_OBJECTS);
    g_ptr_array_add(objects->names, g_strdup(name));
    g_hash_table_insert(objects->numbers, objects->names->pdata[next], GUINT_TO_POINTER(next));
    return next;
}

const char *register_describe(const Register *objects, guint64 digest)
{
    if (digest == 0)
        return "absent";
    return objects->descriptions ? g_hash_table_lookup(objects->descriptions, &digest) : "present";
}

static void mix(Taker *taker, guint64 bits)
{
    taker->digest = (taker->digest ^ bits) * 0x100000001B3U;
    taker->digest ^= taker->digest >> 29;
}

static void add_text(Taker *taker, const char *text, char separator)
{
    gboolean rooted = text[0] == taker->root[0] && files_within(text, taker->root);
    const char *rest = rooted ? text + strlen(taker->root) : text;
    mix(taker, ((guint64)g_str_hash(rest) << 1) | (rooted ? 1 : 0));
    if (taker->text != NULL)
        g_string_append_printf(taker->text, "%s%.48s%c", rooted ? "~" : "", rest, separator);
}

static gboolean is_assigned(const char *key)
{
    static const char *const keys[] = {"transient_lastDdlTime", "numFiles", "totalSize",
                                       "COLUMN_STATS_ACCURATE", NULL};
    return key != NULL && g_strv_contains(keys, key);
}

static void add_value(Taker *taker, const Value *value, int skipped_field)
{
    mix(taker, (guint64)value->id << 8 | value->type);
    if (value->type == T_STRING)
        add_text(taker, value->text, ' ');
    mix(taker, (guint64)value_integer(value));
    if (taker->text != NULL && value->type == T_I64)
        g_string_append_printf(taker->text, "%" G_GINT64_FORMAT " ", value->integer);
    for (guint i = 0; i < value_count(value); i++) {
        const char *key = value_text(value_key_at(value, i));
        if (is_assigned(key) ||
            (value->type == T_STRUCT && value_at(value, i)->id == skipped_field))
            continue;
        if (key != NULL)
            add_text(taker, key, '=');
        add_value(taker, value_at(value, i), 0);
    }
}

static void record(Taker *taker, const char *kind, const char *name)
{
    char full[256];
    g_strlcpy(full, kind, sizeof full);
    g_strlcat(full, name, sizeof full);
    guint64 digest = taker->digest | 1;
    taker->digests->digests[register_number(taker->objects, full)] = digest;
    taker->digest = 0;
    if (taker->text == NULL)
        return;
    g_hash_table_replace(taker->objects->descriptions, g_memdup2(&digest, sizeof digest),
                         g_strchomp(g_strdup(taker->text->str)));
    g_string_truncate(taker->text, 0);
}

static void take(Taker *taker, const char *kind, const char *name, const Stored *stored,
                 int create_time_field)
{
    add_value(taker, stored->value, create_time_field);
    record(taker, kind, name);
    FOR_EACH_NODE (node, stored->statistics)
        add_value(taker, g_tree_node_value(node), 0);
    if (g_tree_nnodes(stored->statistics) > 0)
        record(taker, "statistics ", name);
    FOR_EACH_NODE (node, stored->grants)
        add_text(taker, g_tree_node_key(node), ' ');
    if (g_tree_nnodes(stored->grants) > 0)
        record(taker, "grants ", name);
}

static void take_table(Taker *taker, const char *name, const Stored *table)
{
    take(taker, "table ", name, table, TBL_CREATE_TIME);
    FOR_EACH_NODE (node, table->children) {
        g_autofree char *child = g_strconcat(name, "/", g_tree_node_key(node), NULL);
        take(taker, "partition ", child, g_tree_node_value(node), PART_CREATE_TIME);
    }
}

static void take_database(Taker *taker, const char *name, const Stored *database)
{
    take(taker, "database ", name, database, 0);
    FOR_EACH_NODE (node, database->functions) {
        g_autofree char *child = g_strconcat(name, ".", g_tree_node_key(node), NULL);
        take(taker, "function ", child, g_tree_node_value(node), FN_CREATE_TIME);
    }
    FOR_EACH_NODE (node, database->children) {
        g_autofree char *child = g_strconcat(name, ".", g_tree_node_key(node), NULL);
        take_table(taker, child, g_tree_node_value(node));
    }
}

void object_digests_take(Register *objects, const Model *model, ObjectDigests *digests)
{
    g_autoptr(GString) text = objects->descriptions != NULL ? g_string_new(NULL) : NULL;
    Taker taker = {objects, model->warehouse, digests, 0, text};
    memset(digests, 0, sizeof *digests);
    FOR_EACH_NODE (node, model->databases) {
        if (strcmp(g_tree_node_key(node), "default") != 0)
            take_database(&taker, g_tree_node_key(node), g_tree_node_value(node));
    }
}
