/*
 * Reads one bounded range of a zone's catalog into hashes, with no claim. What two zones' hashes
 * disagree on is only a suspect.
 */
#pragma once

#include "scan/listing.h"
#include "scan/scan_range.h"
#include "scan/selection.h"

/* The latest listings, for the workers of one task. Counted. */
typedef struct ListingCache ListingCache;
ListingCache *listing_cache_new(void);
void listing_cache_unref(ListingCache *listings);

typedef struct {
    Selection *selection;
    ListingCache *listings;
    ScanRange *range;
    const char *zone;
    GStrv partners;
    guint64 new_listing; /* If not 0, a range that is too large is cut, and not read. */

    GPtrArray *hashes; /* For each partner, of the objects that the rules give to both. */
    GPtrArray *cuts;   /* Ranges. */
    json_t *left_out;  /* Items as in scan/left_out.h. */
    gboolean has_holder;
} RangeHasher;

/* Copies the range and the partners. */
RangeHasher *range_hasher_new(const Selection *selection, ListingCache *listings,
                              const ScanRange *range, const char *zone,
                              const char *const *partners);
void range_hasher_free(RangeHasher *hasher);
/* Blocks. An object that a healthy metastore cannot read is no error: its digest is 0. */
gboolean range_hasher_run(RangeHasher *hasher, Metastore *metastore, GError **error);
/* Roughly how many names a range that was cut holds. */
guint scan_range_size(RangeLevel level, guint batch_size);
