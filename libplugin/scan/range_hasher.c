#include "scan/range_hasher.h"

#include <string.h>
#include <xxhash.h>

#include "catalog/catalog.h"
#include "catalog/compare.h"
#include "catalog/gap.h"
#include "metastore/reader.h"
#include "scan/left_out.h"
#include "scan/occupied_folders.h"
#include "wire/codec.h"

enum {
    TABLES_PER_RANGE = 64,
    BATCHES_PER_RANGE = 4,
    /* A range with this many times the usual names differs anyway, and reading it takes long. */
    OVERFULL = 3,
    KEPT_LISTINGS = 4,
};

struct ListingCache {
    GMutex lock;
    guint64 ids[KEPT_LISTINGS];
    Names *names[KEPT_LISTINGS];
    guint next;
};

ListingCache *listing_cache_new(void)
{
    ListingCache *listings = g_atomic_rc_box_new0(ListingCache);
    g_mutex_init(&listings->lock);
    return listings;
}

static void listing_cache_clear(ListingCache *listings)
{
    g_mutex_clear(&listings->lock);
    for (guint i = 0; i < KEPT_LISTINGS; i++)
        g_clear_pointer(&listings->names[i], g_ptr_array_unref);
}

void listing_cache_unref(ListingCache *listings)
{
    g_atomic_rc_box_release_full(listings, (GDestroyNotify)listing_cache_clear);
}

/* Gives the listing with that id, which is `fresh` if there was none. */
static Names *listing_cache_share(ListingCache *listings, guint64 id, Names *fresh)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&listings->lock);
    for (guint i = 0; id != 0 && i < KEPT_LISTINGS; i++) {
        if (listings->ids[i] == id)
            return g_ptr_array_ref(listings->names[i]);
    }
    if (fresh == NULL)
        return NULL;
    if (id != 0) {
        guint slot = listings->next++ % KEPT_LISTINGS;
        g_clear_pointer(&listings->names[slot], g_ptr_array_unref);
        listings->ids[slot] = id;
        listings->names[slot] = g_ptr_array_ref(fresh);
    }
    return g_ptr_array_ref(fresh);
}

RangeHasher *range_hasher_new(const Selection *selection, ListingCache *listings,
                              const ScanRange *range, const char *zone, const char *const *partners)
{
    RangeHasher *hasher = g_new(RangeHasher, 1);
    *hasher =
        (RangeHasher){.selection = selection_ref(selection),
                      .listings = g_atomic_rc_box_acquire(listings),
                      .range = scan_range_copy(range),
                      .zone = zone,
                      .left_out = json_array(),
                      .partners = g_strdupv((char **)partners),
                      .hashes = g_ptr_array_new_with_free_func((GDestroyNotify)g_tree_unref),
                      .cuts = g_ptr_array_new_with_free_func((GDestroyNotify)scan_range_free)};
    for (guint i = 0; partners[i] != NULL; i++)
        g_ptr_array_add(hasher->hashes, hashes_new());
    return hasher;
}

void range_hasher_free(RangeHasher *hasher)
{
    if (hasher == NULL)
        return;
    selection_unref(hasher->selection);
    listing_cache_unref(hasher->listings);
    scan_range_free(hasher->range);
    g_strfreev(hasher->partners);
    g_ptr_array_unref(hasher->hashes);
    g_ptr_array_unref(hasher->cuts);
    json_decref(hasher->left_out);
    g_free(hasher);
}

guint scan_range_size(RangeLevel level, guint batch_size)
{
    return level == RANGE_PARTITIONS ? BATCHES_PER_RANGE * batch_size : TABLES_PER_RANGE;
}

static guint64 hash_of(const Key *key, skep_bytes content)
{
    g_autofree char *name = key_describe(key);
    return XXH3_64bits_withSeed(content.data, content.size, XXH3_64bits(name, strlen(name)));
}

static void add_to_hash(ObjectHash *hash, const Key *key, GBytes *image)
{
    g_autoptr(GBytes) content = image_comparable_thoroughly(key->kind, image);
    g_autoptr(GBytes) coarse = image_comparable_coarsely(key->kind, image);
    guint64 digest = hash_of(key, bytes_view(content));
    hash->digest += digest;
    hash->rounding += coarse != NULL ? hash_of(key, bytes_view(coarse)) - digest : 0;
}

static void hash_for_all(const RangeHasher *hasher, Key key, guint64 digest)
{
    FOR_EACH (ObjectHashes, each, hasher->hashes)
        hashes_at(each, key)->digest = digest;
}

/* No hash shows a gap, so its partition is always a suspect. */
static void suspect_gaps(const RangeHasher *hasher, ObjectSet *reading, const Key *whole)
{
    g_autoptr(Value) gaps = gaps_find(hasher->selection->rules, hasher->zone, reading);
    FOR_EACH_VALUE (gap, gaps) {
        g_autoptr(Key) key = key_decode(value_field(gap, GAP_KEY));
        FOR_EACH (ObjectHashes, each, hasher->hashes) {
            ObjectHash *hash = g_tree_lookup(each, whole ?: key);
            if (hash != NULL)
                hash->digest = 0;
            else if (whole == NULL)
                hashes_at(each, *key)->is_gap = TRUE;
        }
    }
}

/* With no `whole` to stand for all that is read, each partition stands for itself. */
static void add_hashes(const RangeHasher *hasher, ObjectSet *reading, const Key *whole,
                       guint64 partitions)
{
    Catalog catalog = {hasher->selection->rules, (char *)hasher->zone, reading};
    for (guint i = 0; i < hasher->hashes->len; i++) {
        g_autoptr(ObjectSet) shared = catalog_shared_with(&catalog, hasher->partners[i]);
        FOR_EACH_NODE (node, shared) {
            const Key *key = g_tree_node_key(node);
            if (whole == NULL && key->partition == NULL)
                continue;
            ObjectHash *hash =
                hashes_at(hasher->hashes->pdata[i], whole != NULL ? *whole : key_of_partition(key));
            add_to_hash(hash, key, g_tree_node_value(node));
            hash->partitions = partitions;
            /* Its partitions are left out, so it must not pass for the same table with none. */
            hash->digest += hash_is_large(hash) && key_equal(key, whole) ? 1 : 0;
        }
    }
    suspect_gaps(hasher, reading, whole);
}

/* Takes `problem`. TRUE if it is the fault of the object alone. */
static gboolean tolerate(Metastore *metastore, GError *problem, GError **error)
{
    if (metastore_error_is_exception(problem) && metastore_is_healthy(metastore)) {
        g_error_free(problem);
        return TRUE;
    }
    g_propagate_error(error, problem);
    return FALSE;
}

static gboolean read_whole(const RangeHasher *hasher, Metastore *metastore, const Key *key,
                           GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector =
        read_set_select(read_set, *key, selection_parts(hasher->selection, key->kind));
    ObjectHash size = {0};
    if (key->kind == SKEP_OBJECT_TABLE && hasher->selection->is_recursive) {
        g_autoptr(Names) names = list_partitions(metastore, key, error);
        if (names == NULL)
            return FALSE;
        size.partitions = names->len;
        for (guint i = 0; i < names->len && !hash_is_large(&size); i++)
            selector_add_partition(selector, names->pdata[i]);
    }
    g_autoptr(ObjectSet) reading = read_objects(metastore, read_set, error);
    if (reading == NULL)
        return FALSE;
    add_hashes(hasher, reading, key, size.partitions);
    LeftOut left_out = {hasher->selection->rules, hasher->zone,
                        (const char *const *)hasher->partners, hasher->left_out};
    left_out_note_object(&left_out, reading, key);
    return left_out_note_view(&left_out, reading, key, metastore, error);
}

static gboolean hash_object(const RangeHasher *hasher, Metastore *metastore, Key key,
                            GError **error)
{
    GError *problem = NULL;
    if (!selection_includes(hasher->selection, &key) ||
        read_whole(hasher, metastore, &key, &problem))
        return TRUE;
    hash_for_all(hasher, key, 0);
    return tolerate(metastore, problem, error);
}

static gboolean hash_database(const RangeHasher *hasher, Metastore *metastore, GError **error)
{
    const Key *database = hasher->range->holder;
    g_autoptr(Names) functions = list_functions(metastore, database->database, error);
    if (functions == NULL)
        return FALSE;
    FOR_EACH (const char, name, functions) {
        if (!hash_object(hasher, metastore,
                         (Key){SKEP_OBJECT_FUNCTION, database->database, .name = name}, error))
            return FALSE;
    }
    return hash_object(hasher, metastore, *database, error);
}

static Key key_within(const Key *holder, const char *name)
{
    return holder->table != NULL
               ? (Key){SKEP_OBJECT_PARTITION, holder->database, holder->table, name, NULL}
               : (Key){SKEP_OBJECT_TABLE, holder->database, .table = name};
}

/* Some of a listing's names, borrowed. */
typedef struct {
    char **names;
    guint count;
} NameSlice;

static void leave_unread(const RangeHasher *hasher, NameSlice slice)
{
    for (guint i = 0; i < slice.count; i++)
        hash_for_all(hasher, key_within(hasher->range->holder, slice.names[i]), 0);
}

static gboolean hash_batch(RangeHasher *hasher, Metastore *metastore, NameSlice batch,
                           GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, *hasher->range->holder,
                                         selection_parts(hasher->selection, SKEP_OBJECT_PARTITION));
    for (guint i = 0; i < batch.count; i++)
        selector_add_partition(selector, batch.names[i]);
    GError *problem = NULL;
    g_autoptr(ObjectSet) reading = read_objects(metastore, read_set, &problem);
    if (reading == NULL) {
        leave_unread(hasher, batch);
        return tolerate(metastore, problem, error);
    }
    add_hashes(hasher, reading, NULL, 0);
    return TRUE;
}

static gboolean hash_partitions(RangeHasher *hasher, Metastore *metastore, NameSlice slice,
                                GError **error)
{
    for (guint start = 0; start < slice.count; start += metastore->batch_size) {
        NameSlice batch = {slice.names + start, MIN(metastore->batch_size, slice.count - start)};
        if (!hash_batch(hasher, metastore, batch, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean hash_tables(RangeHasher *hasher, Metastore *metastore, NameSlice slice,
                            GError **error)
{
    for (guint i = 0; i < slice.count; i++) {
        if (!hash_object(hasher, metastore, key_within(hasher->range->holder, slice.names[i]),
                         error))
            return FALSE;
    }
    return TRUE;
}

/* The database stands for all its folders, if a table that cannot be read may lie in any. */
static gboolean find_occupied_folders(const RangeHasher *hasher, Metastore *metastore,
                                      const Value *database, NameSlice slice, GError **error)
{
    const Key *holder = hasher->range->holder;
    for (guint i = 0; i < slice.count; i++) {
        g_autofree char *owner = NULL;
        GError *problem = NULL;
        if (!find_folder_owner(metastore, database, key_within(holder, slice.names[i]), &owner,
                               &problem)) {
            hash_for_all(hasher, *holder, 0);
            return tolerate(metastore, problem, error);
        }
        if (owner != NULL)
            hash_for_all(hasher, key_within(holder, owner), 0);
    }
    return TRUE;
}

static Names *list_afresh(const RangeHasher *hasher, Metastore *metastore, GError **error)
{
    const Key *holder = hasher->range->holder;
    if (hasher->range->level == RANGE_PARTITIONS)
        return list_partitions(metastore, holder, error);
    g_autoptr(Names) all = list_tables(metastore, holder->database, error);
    if (all == NULL)
        return NULL;
    Names *chosen = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const char, name, all) {
        Key table = key_within(holder, name);
        if (hasher->range->level == RANGE_OCCUPIED || selection_includes(hasher->selection, &table))
            g_ptr_array_add(chosen, g_strdup(name));
    }
    return chosen;
}

static Names *list_names(const RangeHasher *hasher, Metastore *metastore, GError **error)
{
    Names *known = listing_cache_share(hasher->listings, hasher->range->listing, NULL);
    if (known != NULL)
        return known;
    g_autoptr(Names) fresh = list_afresh(hasher, metastore, error);
    return fresh != NULL ? listing_cache_share(hasher->listings, hasher->range->listing, fresh)
                         : NULL;
}

static void cut(RangeHasher *hasher, Names *names, guint size)
{
    g_ptr_array_unref(listing_cache_share(hasher->listings, hasher->new_listing, names));
    for (guint start = 0; start < names->len; start += size) {
        ScanRange *range = scan_range_copy(hasher->range);
        range->from = start > 0 ? g_strdup(names->pdata[start]) : NULL;
        range->to = start + size < names->len ? g_strdup(names->pdata[start + size]) : NULL;
        range->listing = hasher->new_listing;
        g_ptr_array_add(hasher->cuts, range);
    }
}

static NameSlice range_of(const ScanRange *range, const Names *names)
{
    guint start = range->from != NULL ? names_find(names, range->from) : 0;
    guint end = range->to != NULL ? names_find(names, range->to) : names->len;
    return start < end ? (NameSlice){(char **)names->pdata + start, end - start} : (NameSlice){0};
}

static gboolean hash_catalog(const RangeHasher *hasher, Metastore *metastore, GError **error)
{
    g_autoptr(Names) names = list_databases(metastore, error);
    if (names == NULL)
        return FALSE;
    FOR_EACH (const char, name, names) {
        Key key = {SKEP_OBJECT_DATABASE, .database = name};
        if (selection_reaches(hasher->selection, name, NULL))
            hash_for_all(hasher, key, hash_of(&key, (skep_bytes){"", 0}));
    }
    return TRUE;
}

gboolean range_hasher_run(RangeHasher *hasher, Metastore *metastore, GError **error)
{
    const ScanRange *range = hasher->range;
    if (range->level == RANGE_CATALOG)
        return hash_catalog(hasher, metastore, error);
    g_autoptr(Value) holder = NULL;
    g_autoptr(Names) names = list_names(hasher, metastore, error);
    if (names == NULL || !read_object(metastore, *range->holder, &holder, error))
        return FALSE;
    hasher->has_holder = holder != NULL;
    guint size = scan_range_size(range->level, metastore->batch_size);
    if (hasher->new_listing != 0 && range->listing == 0 && names->len > size) {
        cut(hasher, names, size);
        return TRUE;
    }
    if (range->level == RANGE_TABLES && range->from == NULL &&
        !hash_database(hasher, metastore, error))
        return FALSE;
    NameSlice slice = range_of(range, names);
    if (range->level == RANGE_OCCUPIED)
        return find_occupied_folders(hasher, metastore, holder, slice, error);
    if (range->is_all_suspect || slice.count > OVERFULL * size) {
        leave_unread(hasher, slice);
        return TRUE;
    }
    return (range->level == RANGE_TABLES ? hash_tables : hash_partitions)(hasher, metastore, slice,
                                                                          error);
}
