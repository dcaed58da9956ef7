/* The files in one zone's copy of a folder. */
#pragma once

#include <jansson.h>

#include "host/files/access.h"

/* A path to its print: "SIZE SECONDS PATH". Prints are stored. */
typedef GHashTable Listing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, g_hash_table_unref)

/* Those parts, or NULL if to list the whole folder is quicker. */
const json_t *listing_narrow(const json_t *parts);
/* `parts` is a list of those to read, or NULL for all. `is_absent` may be NULL. */
Listing *listing_read(const Access *access, const char *folder, const json_t *parts,
                      gboolean *is_absent, GError **error);
char *listing_digest(Listing *listing);

const char *print_path(const char *print);
/* The print of that file once the part `from`, which holds it, is at `to`. */
char *print_move(const char *print, const char *from, const char *to);
