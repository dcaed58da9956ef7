/* Takes the fingerprint of each removal, and spares those that the approved plan lacks. */
#include "repair/approval.h"

#include <string.h>
#include <xxhash.h>

#include "apply/marks.h"
#include "hive/table.h"
#include "scan/walker.h"

#define NOT_PLANNED                                                                                \
    "the plan does not remove it as it is now: it is new, or it or what it holds has changed"
#define PLAN_IS_PARTIAL                                                                            \
    "the plan is incomplete, and the part that it lists does not remove this as it is now"
#define HOLDS_OTHERS "it holds objects that stay"

typedef struct {
    const Review *review;
    gboolean deletes_files;
    guint64 sum;
} Digest;

/* An image has its creation time, which tells the object from a later one of its name. */
static void add_object(Digest *digest, const Key *key, GBytes *image)
{
    const Work *work = digest->review->work;
    const char *zone = work->zone;
    gboolean has_files = key->kind == SKEP_OBJECT_TABLE || key->kind == SKEP_OBJECT_PARTITION;
    g_autoptr(Value) object =
        digest->deletes_files && has_files ? image_outline(key->kind, image) : NULL;
    gboolean loses_files =
        object != NULL && ruleset_is_private(work->rules, zone, object_location(key->kind, object));
    g_autofree char *described = key_describe(key);
    g_autofree char *name = g_strdup_printf("%s %d %s", zone, loses_files, described);
    skep_bytes content = bytes_view(image);
    digest->sum +=
        XXH3_64bits_withSeed(content.data, content.size, XXH3_64bits(name, strlen(name)));
}

static ObjectSet *add_all_of_kind(Digest *digest, const Key *table, NameSlice partitions,
                                  skep_object_kind kind)
{
    ObjectSet *reading = read_with_partitions(digest->review->metastore, table,
                                              kind == SKEP_OBJECT_INDEX ? PART_INDEXES : 0,
                                              partitions, &digest->review->work->error);
    if (reading == NULL)
        return NULL;
    FOR_EACH_NODE (node, reading) {
        if (((const Key *)g_tree_node_key(node))->kind == kind)
            add_object(digest, g_tree_node_key(node), g_tree_node_value(node));
    }
    return reading;
}

static gboolean add_partitions(Digest *digest, const Key *table)
{
    Metastore *metastore = digest->review->metastore;
    g_autoptr(Names) names =
        list_names(metastore, SKEP_OBJECT_PARTITION, table, &digest->review->work->error);
    if (names == NULL)
        return FALSE;
    for (NameSlice rest = slice_of(names); rest.count > 0;) {
        g_autoptr(ObjectSet) batch = add_all_of_kind(
            digest, table, slice_take(&rest, metastore->batch_size), SKEP_OBJECT_PARTITION);
        if (batch == NULL)
            return FALSE;
    }
    return TRUE;
}

/* Hive drops it with its index. */
static gboolean add_index_table(Digest *digest, const Key *key, GBytes *image)
{
    g_autoptr(Value) index = image_open(image);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (!index_table_name(index, key->database, &database, &name))
        return TRUE;
    Key table = {SKEP_OBJECT_TABLE, database, .table = name};
    g_autoptr(ObjectSet) reading = add_all_of_kind(digest, &table, NO_NAMES, SKEP_OBJECT_TABLE);
    return reading != NULL && add_partitions(digest, &table);
}

static gboolean add_indexes(Digest *digest, const Key *table)
{
    g_autoptr(ObjectSet) reading = add_all_of_kind(digest, table, NO_NAMES, SKEP_OBJECT_INDEX);
    if (reading == NULL)
        return FALSE;
    FOR_EACH_NODE (node, reading) {
        const Key *key = g_tree_node_key(node);
        if (key->kind == SKEP_OBJECT_INDEX &&
            !add_index_table(digest, key, g_tree_node_value(node)))
            return FALSE;
    }
    return TRUE;
}

static char *take_fingerprint(const Review *review, const Step *step)
{
    const Key *key = step->before.key;
    GBytes *image = g_tree_lookup(review->local, key);
    Digest digest = {review, step->files == FILES_DELETED, 0};
    add_object(&digest, key, image);
    gboolean is_whole =
        key->kind == SKEP_OBJECT_TABLE
            ? add_partitions(&digest, key) && add_indexes(&digest, key)
            : key->kind != SKEP_OBJECT_INDEX || add_index_table(&digest, key, image);
    return is_whole ? g_strdup_printf("%016" G_GINT64_MODIFIER "x", digest.sum) : NULL;
}

static gboolean review_removal(const Review *review, const Step *step)
{
    const RepairUnit *unit = review->unit;
    g_autofree char *fingerprint = take_fingerprint(review, step);
    if (fingerprint == NULL)
        return FALSE;
    if (unit->approved == NULL || g_hash_table_contains(unit->approved, fingerprint))
        marks_add(review->fingerprints, step->before.key, fingerprint);
    else
        marks_add(review->spared, step->before.key,
                  (unit->flags & UNIT_PLAN_IS_PARTIAL) != 0 ? PLAN_IS_PARTIAL : NOT_PLANNED);
    return TRUE;
}

/* A database goes last, and only if nothing in it has stayed. */
static gboolean review_database(const Review *review, const Key *key)
{
    GError **error = &review->work->error;
    g_autoptr(Names) tables = list_names(review->metastore, SKEP_OBJECT_TABLE, key, error);
    g_autoptr(Names) functions =
        tables != NULL ? list_names(review->metastore, SKEP_OBJECT_FUNCTION, key, error) : NULL;
    if (functions == NULL)
        return FALSE;
    if (tables->len + functions->len > 0 || g_tree_nnodes(review->spared) > 0)
        marks_add(review->spared, key, HOLDS_OTHERS);
    return TRUE;
}

gboolean review_removals_in(const Review *review, const Change *plan)
{
    const RepairUnit *unit = review->unit;
    if (unit->approved == NULL && unit->purpose != UNIT_DRY_RUN)
        return TRUE;
    FOR_EACH (const Step, step, plan) {
        /* What a table or partition holds shares its fate. */
        if (step->after.key == NULL && !marks_have_holder(review->fingerprints, step->before.key) &&
            !marks_have_holder(review->spared, step->before.key) && !review_removal(review, step))
            return FALSE;
    }
    return unit->phase != PHASE_EMPTY_DATABASES || unit->key->kind != SKEP_OBJECT_DATABASE ||
           g_tree_lookup(review->fingerprints, unit->key) == NULL ||
           review_database(review, unit->key);
}
