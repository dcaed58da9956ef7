/* A range of a catalog, and the hashes of its objects, as zones tell them to each other. */
#pragma once

#include "catalog/key.h"

/* The values are stored. */
typedef enum {
    RANGE_CATALOG,    /* The names of the databases. */
    RANGE_TABLES,     /* A range of them; the first also has the database and its functions. */
    RANGE_PARTITIONS, /* A range of them. */
    RANGE_MARKS,      /* What the zone has marked as diverged. The engine knows, so none reads. */
    RANGE_OCCUPIED, /* The folders that a range of tables borrows: see occupied_folders.h. Format 2.
                     */
} RangeLevel;

typedef struct {
    RangeLevel level;
    Key *holder; /* The database or table. */
    char *from;  /* The first name of the range, or NULL. */
    char *to;    /* The first that is past it, or NULL. */
    /* The same for all ranges that were cut from one listing, so each zone lists once; or 0. */
    guint64 listing;
    gboolean is_all_suspect; /* So the truth zone need not read it. Other zones are not told. */
} ScanRange;

ScanRange *scan_range_new(RangeLevel level, const Key *holder);
ScanRange *scan_range_copy(const ScanRange *range);
void scan_range_free(ScanRange *range);
Value *scan_range_encode(const ScanRange *range);
ScanRange *scan_range_decode(const Value *value); /* NULL unless it is whole. */

/* Stands for a database, function, table or partition, and for what was read with it. */
typedef struct {
    guint64 digest;     /* 0 if it was not read, which matches nothing. */
    guint64 partitions; /* Of a table. */
    guint64 rounding;   /* What a zone that rounds the statistics would have more in its digest. */
    gboolean is_gap;    /* A partition that this zone alone of the two gets. Its digest is 0. */
} ObjectHash;

typedef GTree ObjectHashes; /* From Key to ObjectHash. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectHashes, g_tree_unref)

ObjectHashes *hashes_new(void);
ObjectHash *hashes_at(ObjectHashes *hashes, Key key); /* Adds it if need be. */
/* One hash for them all, or 0 if any is. */
guint64 hashes_digest(ObjectHashes *hashes);
guint64 hashes_count_objects(ObjectHashes *hashes);
Value *hashes_encode(ObjectHashes *hashes);
ObjectHashes *hashes_decode(const Value *value);
/* Whether the objects are sure to match. Takes NULL. */
gboolean hashes_match(const ObjectHash *a, const ObjectHash *b);
/* Whether a table has too many partitions for its digest to include them. */
gboolean hash_is_large(const ObjectHash *hash);
