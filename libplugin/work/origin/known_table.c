/* Keeps a table's image, and tells from a reply how the metastore has stored new partitions. */
#include "work/origin/known_table.h"

#include "classify/joined_adds.h"
#include "classify/outline.h"
#include "hive/ids.h"
#include "hive/names.h"

enum { MAX_PLAIN_BYTES = 250 }; /* The narrowest of Hive's columns for such text holds 256. */
enum { MAX_PREDICTIONS = 100 }; /* Then a reading shows that the metastore still behaves so. */

void known_table_free(KnownTable *known)
{
    if (known == NULL)
        return;
    key_unref(known->key);
    g_bytes_unref(known->image);
    g_bytes_unref(known->stored);
    g_bytes_unref(known->replied);
    g_free(known);
}

void known_table_lend(const KnownTable *known, Metastore *metastore)
{
    if (known->read_ms == 0)
        return;
    g_tree_insert(metastore->tables, key_ref(known->key), g_bytes_ref(known->image));
    metastore->capabilities = known->capabilities;
}

KnownTable *known_table_new(const Key *key, ObjectSet *after, const Metastore *metastore)
{
    GBytes *image = g_tree_lookup(after, key);
    if (image == NULL)
        return NULL;
    KnownTable *known = g_new(KnownTable, 1);
    *known =
        (KnownTable){key_new(*key), g_bytes_ref(image), .capabilities = metastore->capabilities};
    return known;
}

/* Text that every database stores as it is. */
static gboolean is_plain(const Value *text)
{
    if (value_text(text) == NULL || text->size == 0 || text->size > MAX_PLAIN_BYTES)
        return FALSE;
    for (guint i = 0; i < text->size; i++) {
        if (!g_ascii_isgraph(text->text[i]))
            return FALSE;
    }
    return TRUE;
}

static const Value *location_of(const Value *partition)
{
    return value_field(value_field(partition, PARTITION_STORAGE), STORAGE_LOCATION);
}

static gboolean has_plain_names(const Value *partition)
{
    FOR_EACH_VALUE (value, value_field(partition, PARTITION_VALUES)) {
        if (!is_plain(value))
            return FALSE;
    }
    return is_plain(location_of(partition));
}

/* The image of `model` with what may vary as `partition` has it; or with that blanked. */
static GBytes *vary(const Value *model, const Value *partition, gboolean blanks)
{
    g_autoptr(Value) made = value_copy(model);
    const int whole[] = {PARTITION_VALUES, PARTITION_CREATE_TIME};
    for (guint i = 0; i < G_N_ELEMENTS(whole); i++)
        value_set(made, whole[i], blanks ? NULL : value_copy(value_field(partition, whole[i])));
    value_set_text(value_field(made, PARTITION_STORAGE), STORAGE_LOCATION,
                   blanks ? "" : value_text(location_of(partition)));
    const Value *parameters = value_field(partition, PARTITION_PARAMETERS);
    for (guint i = 0; i < value_count(parameters); i++) {
        const Value *name = value_key_at(parameters, i);
        if (is_plain(name) && is_plain(value_at(parameters, i)))
            value_put_text(value_field(made, PARTITION_PARAMETERS), value_text(name),
                           blanks ? "plain" : value_text(value_at(parameters, i)));
    }
    return image_make(SKEP_OBJECT_PARTITION, made);
}

static GBytes *form_of(const Value *partition)
{
    return has_plain_names(partition) ? vary(partition, partition, TRUE) : NULL;
}

/* The Partitions in the reply to a plain add, or NULL. */
static Value *find_added(const Request *request, GBytes *reply)
{
    g_autofree char *target = joined_adds_target(request);
    g_autoptr(Message) message = target != NULL && g_bytes_get_size(reply) < OUTLINE_FROM_BYTES
                                     ? message_decode(bytes_view(reply), NULL)
                                     : NULL;
    g_autoptr(Value) result = message != NULL ? value_steal(message->body, 0) : NULL;
    if (result == NULL || result->type != T_STRUCT)
        return NULL;
    return request->method->returns == RETURNS_OBJECT ? value_new_list_of(g_steal_pointer(&result))
                                                      : value_steal(result, 1);
}

static char *name_of(const Value *table, const Value *partition)
{
    return partition_name_make(value_field(table, TABLE_PARTITION_KEYS),
                               value_field(partition, PARTITION_VALUES));
}

static Key key_in(const KnownTable *known, const char *partition)
{
    return (Key){SKEP_OBJECT_PARTITION, known->key->database, known->key->table, partition, NULL};
}

void known_table_learn_adds(KnownTable *known, const Request *request, GBytes *reply,
                            ObjectSet *after)
{
    g_autoptr(Value) added = find_added(request, reply);
    const Value *partition = value_at(added, 0);
    g_autoptr(GBytes) form = partition != NULL ? form_of(partition) : NULL;
    g_autoptr(Value) table = form != NULL ? image_outline(SKEP_OBJECT_TABLE, known->image) : NULL;
    g_autofree char *name = table != NULL ? name_of(table, partition) : NULL;
    Key key = key_in(known, name);
    GBytes *image = name != NULL ? g_tree_lookup(after, &key) : NULL;
    g_autoptr(Value) stored = image_open(image);
    if (location_of(stored) == NULL || value_field(stored, PARTITION_PARAMETERS) == NULL)
        return;
    g_autoptr(GBytes) predicted = vary(stored, partition, FALSE);
    if (!image_identical(predicted, image))
        return;
    known->stored = g_steal_pointer(&predicted);
    known->replied = g_steal_pointer(&form);
}

ObjectSet *known_table_predict_adds(KnownTable *known, const Request *request, GBytes *reply,
                                    const ExpectedState *before)
{
    const Selector *selector = g_tree_lookup(before->read_set, known->key);
    g_autoptr(Value) added = known->stored != NULL ? find_added(request, reply) : NULL;
    if (added == NULL || selector == NULL || selector->parts != 0 ||
        ++known->predictions > MAX_PREDICTIONS || g_tree_nnodes(before->objects) != 1 ||
        !image_identical(g_tree_lookup(before->objects, known->key), known->image) ||
        value_count(added) != (guint)g_tree_nnodes(selector->partitions))
        return NULL;
    g_autoptr(Value) table = image_outline(SKEP_OBJECT_TABLE, known->image);
    g_autoptr(Value) stored = image_open(known->stored);
    g_autoptr(ObjectSet) after = object_set_new();
    object_set_put(after, *known->key, known->image);
    FOR_EACH_VALUE (partition, added) {
        g_autoptr(GBytes) form = form_of(partition);
        g_autofree char *name = name_of(table, partition);
        if (!image_identical(form, known->replied) || name == NULL ||
            g_tree_lookup_node(selector->partitions, name) == NULL)
            return NULL;
        g_autoptr(GBytes) image = vary(stored, partition, FALSE);
        object_set_put(after, key_in(known, name), image);
    }
    return g_steal_pointer(&after);
}
