/* Keeps the digests of a table's dumped partitions, and stores them for the next dump. */
#include "dump/baseline.h"

#include <xxhash.h>

#include "catalog/compare.h"
#include "dump/manifest.h"
#include "hive/table.h"
#include "match/path.h"
#include "wire/pack.h"

enum { SAVED_FORMAT = 1, SAVED_DUMP, SAVED_DIGESTS, SAVED_OUTSIDE };

static void partition_digest_free(PartitionDigest *known)
{
    g_free(known->outside);
    g_free(known);
}

Baseline *baseline_new(void)
{
    return g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)partition_digest_free);
}

guint64 digest_within(const Key *holder, GTreeNode **node)
{
    guint64 digest = 0;
    for (; *node != NULL && key_contains(holder, g_tree_node_key(*node));
         *node = g_tree_node_next(*node)) {
        const Key *key = g_tree_node_key(*node);
        g_autoptr(GBytes) comparable = image_comparable(key->kind, g_tree_node_value(*node));
        skep_bytes bytes = bytes_view(comparable);
        if (key->name != NULL)
            digest = XXH3_64bits_withSeed(key->name, strlen(key->name), digest);
        digest = XXH3_64bits_withSeed(bytes.data, bytes.size, digest);
    }
    return digest;
}

static void put_digest(Baseline *baseline, const char *name, PartitionDigest known)
{
    g_tree_replace(baseline, g_strdup(name), g_memdup2(&known, sizeof known));
}

void baseline_set(Baseline *baseline, const Key *partition, GBytes *image, guint64 digest,
                  const char *table_location)
{
    g_autoptr(Value) object = image_outline(SKEP_OBJECT_PARTITION, image);
    char *location = path_normalize(object_location(SKEP_OBJECT_PARTITION, object));
    if (location != NULL && table_location != NULL &&
        path_below_as_spelt(table_location, location) != NULL)
        g_free(g_steal_pointer(&location));
    put_digest(baseline, partition->partition, (PartitionDigest){digest, location});
}

void baseline_replay(Baseline *baseline, const Change *piece, const char *table_location)
{
    g_autoptr(ObjectSet) objects = object_set_new();
    piece_replay(piece, objects);
    FOR_EACH (const Step, step, piece) {
        const Key *key = step_key(step);
        if (key->kind != SKEP_OBJECT_PARTITION)
            continue;
        GTreeNode *node = g_tree_lookup_node(objects, key);
        if (node == NULL)
            g_tree_remove(baseline, key->partition);
        else
            baseline_set(baseline, key, step->after.image, digest_within(key, &node),
                         table_location);
    }
}

gboolean baseline_save(Baseline *baseline, const skep_store *state, const Key *table,
                       const char *dump, GError **error)
{
    Value *digests = value_new_map(T_STRING, T_I64);
    Value *outside = value_new_map(T_STRING, T_STRING);
    FOR_EACH_NODE (node, baseline) {
        const PartitionDigest *known = g_tree_node_value(node);
        value_append_pair(digests, value_new_string(g_tree_node_key(node)),
                          value_new_integer(T_I64, (gint64)known->digest));
        if (known->outside != NULL)
            value_append_pair(outside, value_new_string(g_tree_node_key(node)),
                              value_new_string(known->outside));
    }
    g_autoptr(Value) saved = fields("isvv", DUMP_FORMAT, dump, digests, outside);
    g_autoptr(GBytes) bytes = pack(saved);
    g_autofree char *name = store_name_for_key(BASELINES_FOLDER, table);
    return store_put(state, name, bytes, error);
}

gboolean baseline_load(Baseline **baseline, const skep_store *state, const Key *table,
                       const char *dump, GError **error)
{
    if (dump == NULL) {
        *baseline = baseline_new();
        return TRUE;
    }
    g_autofree char *name = store_name_for_key(BASELINES_FOLDER, table);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) bytes = store_get(state, name, &problem);
    if (bytes == NULL)
        return problem->code == SKEP_NOT_FOUND ||
               error_set(error, SKEP_UNAVAILABLE, "%s", problem->message);
    g_autoptr(Value) saved = unpack(bytes_view(bytes), NULL);
    if (value_field_integer(saved, SAVED_FORMAT) != DUMP_FORMAT ||
        g_strcmp0(value_field_text(saved, SAVED_DUMP), dump) != 0)
        return TRUE;
    *baseline = baseline_new();
    const Value *digests = value_field(saved, SAVED_DIGESTS);
    for (guint i = 0; value_text(value_key_at(digests, i)) != NULL; i++)
        put_digest(*baseline, value_text(value_key_at(digests, i)),
                   (PartitionDigest){(guint64)value_integer(value_at(digests, i)), NULL});
    const Value *outside = value_field(saved, SAVED_OUTSIDE);
    for (guint i = 0; value_text(value_key_at(outside, i)) != NULL; i++) {
        PartitionDigest *known = g_tree_lookup(*baseline, value_text(value_key_at(outside, i)));
        if (known != NULL)
            known->outside = g_strdup(value_text(value_at(outside, i)));
    }
    return TRUE;
}
