/* Reads the partitions that a selector chooses, in the calls that cost least, and writes them. */
#include <string.h>

#include "hive/ids.h"
#include "hive/names.h"
#include "hive/table.h"
#include "metastore/details.h"

/*
 * get_partitions_by_names runs a dozen queries if it finds any, so for a few partitions single
 * reads cost less.
 */
enum { MAX_PARTITIONS_READ_SINGLY = 3 };
enum { MAX_COLUMNS_IN_BATCH = 30000 }; /* Each takes some 200 bytes once it is decoded. */

Value *batch_of_names(const GPtrArray *names, guint start, guint size)
{
    Value *batch = value_new_list(T_STRING);
    for (guint i = start; i < names->len && i - start < size; i++)
        value_append(batch, value_new_string(names->pdata[i]));
    return batch;
}

static void add_partition(const Holder *holder, Value *partition)
{
    char *name = partition_name_make(value_field(holder->table, TABLE_PARTITION_KEYS),
                                     value_field(partition, PARTITION_VALUES));
    if (name == NULL)
        return;
    object_set_add(
        holder->objects,
        (Key){SKEP_OBJECT_PARTITION, holder->key->database, holder->key->table, name, NULL},
        partition);
    g_ptr_array_add(holder->partitions, name);
}

static GPtrArray *choose_partitions(const Holder *holder, const Selector *selector, GError **error)
{
    if ((selector->parts & PART_ALL_PARTITIONS) == 0) {
        GPtrArray *names = g_ptr_array_new();
        FOR_EACH_NODE (node, selector->partitions)
            g_ptr_array_add(names, g_tree_node_key(node));
        return names;
    }
    g_autoptr(Value) names =
        metastore_list(holder->metastore, SKEP_OBJECT_PARTITION, holder->key, error);
    return names != NULL ? value_dup_strings(names) : NULL;
}

/*
 * Before Hive 4, get_partition leaves its transaction open if it fails, as it may beside a drop.
 * The metastore's own retry hides that, and no later write on the connection is committed.
 */
static gboolean read_singly(const Holder *holder, const GPtrArray *names, GError **error)
{
    FOR_EACH (const char, name, names) {
        Value *values =
            partition_name_parse(value_field(holder->table, TABLE_PARTITION_KEYS), name);
        g_autoptr(Value) partition = NULL;
        if (values != NULL &&
            !rpc_find(holder->metastore, "get_partition_with_auth",
                      fields("ssv", holder->key->database, holder->key->table, values), 2,
                      &partition, error))
            return FALSE;
        add_partition(holder, partition);
    }
    return TRUE;
}

/* From Hive 4 on, metastore.limit.partition.request also counts the names that are asked for. */
static guint limit_named_by(const GError *problem)
{
    static const char WORDS[] = "exceeds limit (=";
    const char *found =
        metastore_error_is_exception(problem) ? g_strrstr(problem->message, WORDS) : NULL;
    return found != NULL ? (guint)g_ascii_strtoull(found + strlen(WORDS), NULL, 10) : 0;
}

/* It may lower the partition batch size, and then reads only so many. */
static gboolean read_batch(const Holder *holder, const GPtrArray *names, guint start,
                           Value **partitions, GError **error)
{
    Metastore *metastore = holder->metastore;
    g_autoptr(GError) problem = NULL;
    while (!rpc_find(metastore, "get_partitions_by_names",
                     fields("ssv", holder->key->database, holder->key->table,
                            batch_of_names(names, start, metastore->partition_batch_size)),
                     0, partitions, &problem)) {
        guint limit = limit_named_by(problem);
        if (limit == 0 || limit >= metastore->partition_batch_size)
            return error_pass_on(error, &problem);
        metastore->partition_batch_size = limit;
        g_clear_error(&problem);
    }
    return TRUE;
}

static gboolean read_few(const Holder *holder, const GPtrArray *names, GError **error)
{
    if (!holder->expects_no_partitions)
        return read_singly(holder, names, error);
    for (guint start = 0; start < names->len; start += holder->metastore->partition_batch_size) {
        g_autoptr(Value) partitions = NULL;
        if (!read_batch(holder, names, start, &partitions, error))
            return FALSE;
        /* The two calls differ in null and empty, which must not look like a change. */
        if (value_count(partitions) > 0)
            return read_singly(holder, names, error);
    }
    return TRUE;
}

/* Fails with no error once `is_abandoned`, which may be NULL, is set. */
static gboolean read_batches(const Holder *holder, const GPtrArray *names, const gint *is_abandoned,
                             GError **error)
{
    for (guint start = 0; start < names->len; start += holder->metastore->partition_batch_size) {
        g_autoptr(Value) partitions = NULL;
        if ((is_abandoned != NULL && g_atomic_int_get(is_abandoned)) ||
            !read_batch(holder, names, start, &partitions, error))
            return FALSE;
        FOR_EACH_VALUE (partition, partitions)
            add_partition(holder, partition);
    }
    return TRUE;
}

static gboolean takes_any_thread(const skep_connector *connector)
{
    return connector->size > offsetof(skep_connector, flags) &&
           (connector->flags & SKEP_CONNECTOR_ANY_THREAD) != 0;
}

/* What a second thread reads. It changes nothing of the first's. */
typedef struct {
    Holder holder;
    Metastore metastore;
    GPtrArray *names;
    /* Only the first half stops the other, so that each try fails on the same call. */
    gint is_abandoned;
    gboolean is_read;
    GError *error;
} HalfRead;

static void *read_half(void *argument)
{
    HalfRead *half = argument;
    half->is_read = read_batches(&half->holder, half->names, &half->is_abandoned, &half->error);
    return NULL;
}

/* Borrows the names. */
static GPtrArray *slice(const GPtrArray *names, guint start, guint end)
{
    GPtrArray *some = g_ptr_array_sized_new(end - start);
    for (guint i = start; i < end; i++)
        g_ptr_array_add(some, names->pdata[i]);
    return some;
}

/* A metastore works on one call with one processor, and on none while its reply is decoded. */
static gboolean read_halves(const Holder *holder, const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) first = slice(names, 0, names->len / 2);
    g_autoptr(GPtrArray) second = slice(names, first->len, names->len);
    HalfRead half = {*holder, *holder->metastore, .names = second};
    half.holder.metastore = &half.metastore;
    g_autoptr(ObjectSet) found = half.holder.objects = object_set_new();
    half.holder.partitions = g_ptr_array_new();
    GThread *thread = g_thread_try_new("partitions", read_half, &half, NULL);
    gboolean is_read = read_batches(holder, first, NULL, error);
    g_atomic_int_set(&half.is_abandoned, !is_read);
    if (thread != NULL)
        g_thread_join(thread);
    else
        read_half(&half);

    g_ptr_array_extend_and_steal(holder->partitions, half.holder.partitions);
    FOR_EACH_NODE (node, found)
        object_set_put(holder->objects, *(const Key *)g_tree_node_key(node),
                       g_tree_node_value(node));
    if (is_read)
        holder->metastore->unanswered = half.metastore.unanswered;
    if (half.error != NULL)
        g_propagate_error(is_read ? error : NULL, half.error);
    return is_read && half.is_read;
}

gboolean read_partitions(const Holder *holder, const Selector *selector, GError **error)
{
    if (value_count(value_field(holder->table, TABLE_PARTITION_KEYS)) == 0)
        return TRUE;
    guint columns = MAX(1, value_count(table_columns(holder->table)));
    holder->metastore->partition_batch_size =
        CLAMP(MAX_COLUMNS_IN_BATCH / columns, 1, holder->metastore->partition_batch_size);
    g_autoptr(GPtrArray) names = choose_partitions(holder, selector, error);
    if (names == NULL)
        return FALSE;
    if ((selector->parts & PART_ALL_PARTITIONS) == 0 && names->len <= MAX_PARTITIONS_READ_SINGLY)
        return read_few(holder, names, error);
    gboolean splits = names->len > holder->metastore->batch_size &&
                      takes_any_thread(holder->metastore->connector);
    return splits ? read_halves(holder, names, error) : read_batches(holder, names, NULL, error);
}

gboolean metastore_add_partitions(Metastore *metastore, Value *partitions, GError **error)
{
    g_autoptr(Value) owned = partitions;
    return value_count(owned) == 0 ||
           rpc_write(metastore, "add_partitions", fields("v", g_steal_pointer(&owned)), error);
}

gboolean metastore_alter_partitions(Metastore *metastore, const Key *table, Value *partitions,
                                    GError **error)
{
    g_autoptr(Value) owned = partitions;
    return value_count(owned) == 0 ||
           rpc_write(metastore, "alter_partitions_with_environment_context",
                     fields("ssvv", table->database, table->table, g_steal_pointer(&owned),
                            context_keeping_statistics()),
                     error);
}

gboolean metastore_drop_partitions(Metastore *metastore, const Key *table, Value *names,
                                   DropFlags flags, GError **error)
{
    Value *request = fields("ssvbb-vb", table->database, table->table, fields("v", names),
                            (flags & DROP_FILES) != 0, TRUE, context_for_drop(flags), FALSE);
    return rpc_write(metastore, "drop_partitions_req", fields("v", request), error);
}

gboolean metastore_drop_partition_with_files(Metastore *metastore, const Key *table,
                                             const Value *partition, GError **error)
{
    Value *values = value_copy(value_field(partition, PARTITION_VALUES));
    return rpc_write(metastore, "drop_partition",
                     fields("ssvb", table->database, table->table, values, TRUE), error);
}

gboolean metastore_rename_partition(Metastore *metastore, const Key *table, const Value *old,
                                    const Value *new, GError **error)
{
    Value *values = value_copy(value_field(old, PARTITION_VALUES));
    return rpc_write(metastore, "rename_partition",
                     fields("ssvv", table->database, table->table, values, value_copy(new)), error);
}

gboolean metastore_exchange_partition(Metastore *metastore, const Key *from, const Key *to,
                                      const Value *columns, const Value *partition, GError **error)
{
    Value *spec = value_new_map(T_STRING, T_STRING);
    for (guint i = 0; i < value_count(columns); i++)
        value_put_text(spec, value_field_text(value_at(columns, i), COLUMN_NAME),
                       value_text(value_at(value_field(partition, PARTITION_VALUES), i)));
    return rpc_write(metastore, "exchange_partitions",
                     fields("vssss", spec, from->database, from->table, to->database, to->table),
                     error);
}
