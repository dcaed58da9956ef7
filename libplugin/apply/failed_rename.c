/* Renames a partition back after Hive has committed its rename but not moved its folder. */
#include "apply/failed_rename.h"

#include "hive/table.h"
#include "metastore/reader.h"
#include "metastore/refusal.h"

static Value *partition_at(const Key *key, GBytes *image, const char *location)
{
    Value *partition = image_to_object(key, image);
    if (location != NULL)
        object_set_location(SKEP_OBJECT_PARTITION, partition, location);
    return partition;
}

/* Takes `partition`. */
static gboolean alter(Metastore *metastore, const Key *key, Value *partition, GError **error)
{
    return metastore_alter_partitions(metastore, key, value_new_list_of(partition), error);
}

/* Hive asks nothing of the storage for a partition that is at its new name's place already. */
static gboolean rename_back(Metastore *metastore, const Action *action, ObjectSet *now,
                            GError **error)
{
    const Key *old = action->step->before.key;
    const Key *new = action->step->after.key;
    g_autoptr(Value) table = object_set_open(now, key_of_table(old));
    g_autoptr(Value) renamed = object_set_open(now, *new);
    g_autofree char *place =
        g_strconcat(object_location(SKEP_OBJECT_TABLE, table), "/", old->partition, NULL);
    return alter(metastore, new, partition_at(new, g_tree_lookup(now, new), place), error) &&
           metastore_rename_partition(metastore, new, renamed,
                                      partition_at(old, action->source, place), error) &&
           alter(metastore, old, partition_at(old, action->source, NULL), error);
}

gboolean failed_rename_undo(const Applier *applier, const Action *action, const GError *refusal,
                            GError **error)
{
    const Step *step = action->step;
    if (!refusal_is_failed_partition_move(refusal) || action->source == NULL)
        return TRUE;
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_add_object(read_set, step->before.key);
    read_set_add_object(read_set, step->after.key);
    g_autoptr(ObjectSet) now = read_objects(applier->metastore, read_set, error);
    return now != NULL && (g_tree_lookup(now, step->before.key) != NULL ||
                           g_tree_lookup(now, step->after.key) == NULL ||
                           rename_back(applier->metastore, action, now, error));
}
