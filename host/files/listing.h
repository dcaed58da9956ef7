/* The files in one zone's copy of a folder. */
#pragma once

#include <jansson.h>

#include "host/files/access.h"

/* A path to its print: a hash of the path, the size and the time. */
typedef GHashTable Listing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, g_hash_table_unref)

/* `parts` is a list of subfolders such as "/day=1", or NULL for all. An absent folder has none. */
Listing *listing_read(const Access *access, const char *folder, const json_t *parts,
                      GError **error);
char *listing_digest(Listing *listing);

/* Prints are stored, so this never changes. */
char *short_hash(const char *text);
