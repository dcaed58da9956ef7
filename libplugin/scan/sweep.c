#include "scan/sweep.h"

#include <string.h>
#include <xxhash.h>

#include "catalog/catalog.h"
#include "catalog/compare.h"
#include "catalog/gap.h"
#include "metastore/reader.h"
#include "scan/borrowed.h"
#include "scan/left_out.h"
#include "wire/codec.h"

enum {
    TABLES_PER_RANGE = 64,
    BATCHES_PER_RANGE = 4,
    /* A range with this many times the usual names differs anyway, and reading it takes long. */
    OVERFULL = 3,
    KEPT_LISTINGS = 4,
};

struct Listings {
    GMutex lock;
    guint64 ids[KEPT_LISTINGS];
    Names *names[KEPT_LISTINGS];
    guint next;
};

Listings *listings_new(void)
{
    Listings *listings = g_atomic_rc_box_new0(Listings);
    g_mutex_init(&listings->lock);
    return listings;
}

static void listings_clear(Listings *listings)
{
    g_mutex_clear(&listings->lock);
    for (guint i = 0; i < KEPT_LISTINGS; i++)
        g_clear_pointer(&listings->names[i], g_ptr_array_unref);
}

void listings_unref(Listings *listings)
{
    g_atomic_rc_box_release_full(listings, (GDestroyNotify)listings_clear);
}

/* Gives the listing with that id, which is `fresh` if there was none. */
static Names *listings_share(Listings *listings, guint64 id, Names *fresh)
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

Sweep *sweep_new(const Subject *subject, Listings *listings, const ScanRange *range,
                 const char *zone, const char *const *partners)
{
    Sweep *sweep = g_new(Sweep, 1);
    *sweep = (Sweep){.subject = subject_ref(subject),
                     .listings = g_atomic_rc_box_acquire(listings),
                     .range = scan_range_copy(range),
                     .zone = zone,
                     .left_out = json_array(),
                     .partners = g_strdupv((char **)partners),
                     .hashes = g_ptr_array_new_with_free_func((GDestroyNotify)g_tree_unref),
                     .cuts = g_ptr_array_new_with_free_func((GDestroyNotify)scan_range_free)};
    for (guint i = 0; partners[i] != NULL; i++)
        g_ptr_array_add(sweep->hashes, hashes_new());
    return sweep;
}

void sweep_free(Sweep *sweep)
{
    if (sweep == NULL)
        return;
    subject_unref(sweep->subject);
    listings_unref(sweep->listings);
    scan_range_free(sweep->range);
    g_strfreev(sweep->partners);
    g_ptr_array_unref(sweep->hashes);
    g_ptr_array_unref(sweep->cuts);
    json_decref(sweep->left_out);
    g_free(sweep);
}

guint sweep_range_size(RangeLevel level, guint batch_size)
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

static void hash_for_all(const Sweep *sweep, Key key, guint64 digest)
{
    FOR_EACH (ObjectHashes, each, sweep->hashes)
        hashes_at(each, key)->digest = digest;
}

/* No hash shows a gap, so its partition is always a suspect. */
static void suspect_gaps(const Sweep *sweep, ObjectSet *reading, const Key *whole)
{
    g_autoptr(Value) gaps = gaps_find(sweep->subject->rules, sweep->zone, reading);
    FOR_EACH_VALUE (gap, gaps) {
        g_autoptr(Key) key = key_decode(value_field(gap, GAP_KEY));
        FOR_EACH (ObjectHashes, each, sweep->hashes) {
            ObjectHash *hash = g_tree_lookup(each, whole ?: key);
            if (hash != NULL)
                hash->digest = 0;
            else if (whole == NULL)
                hashes_at(each, *key)->is_gap = TRUE;
        }
    }
}

/* With no `whole` to stand for all that is read, each partition stands for itself. */
static void add_hashes(const Sweep *sweep, ObjectSet *reading, const Key *whole, guint64 partitions)
{
    Catalog catalog = {sweep->subject->rules, (char *)sweep->zone, reading};
    for (guint i = 0; i < sweep->hashes->len; i++) {
        g_autoptr(ObjectSet) shared = catalog_shared_with(&catalog, sweep->partners[i]);
        FOR_EACH_NODE (node, shared) {
            const Key *key = g_tree_node_key(node);
            if (whole == NULL && key->partition == NULL)
                continue;
            ObjectHash *hash =
                hashes_at(sweep->hashes->pdata[i], whole != NULL ? *whole : key_of_partition(key));
            add_to_hash(hash, key, g_tree_node_value(node));
            hash->partitions = partitions;
            /* Its partitions are left out, so it must not pass for the same table with none. */
            hash->digest += hash_is_large(hash) && key_equal(key, whole) ? 1 : 0;
        }
    }
    suspect_gaps(sweep, reading, whole);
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

static gboolean read_whole(const Sweep *sweep, Metastore *metastore, const Key *key, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, *key, subject_parts(sweep->subject, key->kind));
    ObjectHash size = {0};
    if (key->kind == SKEP_OBJECT_TABLE && sweep->subject->is_recursive) {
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
    add_hashes(sweep, reading, key, size.partitions);
    LeftOut left_out = {sweep->subject->rules, sweep->zone, (const char *const *)sweep->partners,
                        sweep->left_out};
    left_out_note_object(&left_out, reading, key);
    return left_out_note_view(&left_out, reading, key, metastore, error);
}

static gboolean sweep_object(const Sweep *sweep, Metastore *metastore, Key key, GError **error)
{
    GError *problem = NULL;
    if (!subject_includes(sweep->subject, &key) || read_whole(sweep, metastore, &key, &problem))
        return TRUE;
    hash_for_all(sweep, key, 0);
    return tolerate(metastore, problem, error);
}

static gboolean sweep_database(const Sweep *sweep, Metastore *metastore, GError **error)
{
    const Key *database = sweep->range->holder;
    g_autoptr(Names) functions = list_functions(metastore, database->database, error);
    if (functions == NULL)
        return FALSE;
    FOR_EACH (const char, name, functions) {
        if (!sweep_object(sweep, metastore,
                          (Key){SKEP_OBJECT_FUNCTION, database->database, .name = name}, error))
            return FALSE;
    }
    return sweep_object(sweep, metastore, *database, error);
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

static void leave_unread(const Sweep *sweep, NameSlice slice)
{
    for (guint i = 0; i < slice.count; i++)
        hash_for_all(sweep, key_within(sweep->range->holder, slice.names[i]), 0);
}

static gboolean sweep_batch(Sweep *sweep, Metastore *metastore, NameSlice batch, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    Selector *selector = read_set_select(read_set, *sweep->range->holder,
                                         subject_parts(sweep->subject, SKEP_OBJECT_PARTITION));
    for (guint i = 0; i < batch.count; i++)
        selector_add_partition(selector, batch.names[i]);
    GError *problem = NULL;
    g_autoptr(ObjectSet) reading = read_objects(metastore, read_set, &problem);
    if (reading == NULL) {
        leave_unread(sweep, batch);
        return tolerate(metastore, problem, error);
    }
    add_hashes(sweep, reading, NULL, 0);
    return TRUE;
}

static gboolean sweep_partitions(Sweep *sweep, Metastore *metastore, NameSlice slice,
                                 GError **error)
{
    for (guint start = 0; start < slice.count; start += metastore->batch_size) {
        NameSlice batch = {slice.names + start, MIN(metastore->batch_size, slice.count - start)};
        if (!sweep_batch(sweep, metastore, batch, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean sweep_tables(Sweep *sweep, Metastore *metastore, NameSlice slice, GError **error)
{
    for (guint i = 0; i < slice.count; i++) {
        if (!sweep_object(sweep, metastore, key_within(sweep->range->holder, slice.names[i]),
                          error))
            return FALSE;
    }
    return TRUE;
}

/* The database stands for all its folders, if a table that cannot be read may lie in any. */
static gboolean sweep_borrowed(const Sweep *sweep, Metastore *metastore, const Value *database,
                               NameSlice slice, GError **error)
{
    const Key *holder = sweep->range->holder;
    for (guint i = 0; i < slice.count; i++) {
        g_autofree char *lender = NULL;
        GError *problem = NULL;
        if (!borrowed_find_lender(metastore, database, key_within(holder, slice.names[i]), &lender,
                                  &problem)) {
            hash_for_all(sweep, *holder, 0);
            return tolerate(metastore, problem, error);
        }
        if (lender != NULL)
            hash_for_all(sweep, key_within(holder, lender), 0);
    }
    return TRUE;
}

static Names *list_afresh(const Sweep *sweep, Metastore *metastore, GError **error)
{
    const Key *holder = sweep->range->holder;
    if (sweep->range->level == RANGE_PARTITIONS)
        return list_partitions(metastore, holder, error);
    g_autoptr(Names) all = list_tables(metastore, holder->database, error);
    if (all == NULL)
        return NULL;
    Names *chosen = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const char, name, all) {
        Key table = key_within(holder, name);
        if (sweep->range->level == RANGE_BORROWED || subject_includes(sweep->subject, &table))
            g_ptr_array_add(chosen, g_strdup(name));
    }
    return chosen;
}

static Names *list_names(const Sweep *sweep, Metastore *metastore, GError **error)
{
    Names *known = listings_share(sweep->listings, sweep->range->listing, NULL);
    if (known != NULL)
        return known;
    g_autoptr(Names) fresh = list_afresh(sweep, metastore, error);
    return fresh != NULL ? listings_share(sweep->listings, sweep->range->listing, fresh) : NULL;
}

static void cut(Sweep *sweep, Names *names, guint size)
{
    g_ptr_array_unref(listings_share(sweep->listings, sweep->new_listing, names));
    for (guint start = 0; start < names->len; start += size) {
        ScanRange *range = scan_range_copy(sweep->range);
        range->from = start > 0 ? g_strdup(names->pdata[start]) : NULL;
        range->to = start + size < names->len ? g_strdup(names->pdata[start + size]) : NULL;
        range->listing = sweep->new_listing;
        g_ptr_array_add(sweep->cuts, range);
    }
}

static NameSlice range_of(const ScanRange *range, const Names *names)
{
    guint start = range->from != NULL ? names_find(names, range->from) : 0;
    guint end = range->to != NULL ? names_find(names, range->to) : names->len;
    return start < end ? (NameSlice){(char **)names->pdata + start, end - start} : (NameSlice){0};
}

static gboolean sweep_catalog(const Sweep *sweep, Metastore *metastore, GError **error)
{
    g_autoptr(Names) names = list_databases(metastore, error);
    if (names == NULL)
        return FALSE;
    FOR_EACH (const char, name, names) {
        Key key = {SKEP_OBJECT_DATABASE, .database = name};
        if (subject_reaches(sweep->subject, name, NULL))
            hash_for_all(sweep, key, hash_of(&key, (skep_bytes){"", 0}));
    }
    return TRUE;
}

gboolean sweep_run(Sweep *sweep, Metastore *metastore, GError **error)
{
    const ScanRange *range = sweep->range;
    if (range->level == RANGE_CATALOG)
        return sweep_catalog(sweep, metastore, error);
    g_autoptr(Value) holder = NULL;
    g_autoptr(Names) names = list_names(sweep, metastore, error);
    if (names == NULL || !read_object(metastore, *range->holder, &holder, error))
        return FALSE;
    sweep->has_holder = holder != NULL;
    guint size = sweep_range_size(range->level, metastore->batch_size);
    if (sweep->new_listing != 0 && range->listing == 0 && names->len > size) {
        cut(sweep, names, size);
        return TRUE;
    }
    if (range->level == RANGE_TABLES && range->from == NULL &&
        !sweep_database(sweep, metastore, error))
        return FALSE;
    NameSlice slice = range_of(range, names);
    if (range->level == RANGE_BORROWED)
        return sweep_borrowed(sweep, metastore, holder, slice, error);
    if (range->is_all_suspect || slice.count > OVERFULL * size) {
        leave_unread(sweep, slice);
        return TRUE;
    }
    return (range->level == RANGE_TABLES ? sweep_tables : sweep_partitions)(sweep, metastore, slice,
                                                                            error);
}
