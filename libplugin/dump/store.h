/* Reads and writes a host's skep_store: the staging area, or one side's own state. */
#pragma once

#include "scan/listing.h"

enum { DUMP_FORMAT = 1 };

/* SKEP_NOT_FOUND if it is absent; any other failure is SKEP_UNAVAILABLE. */
GBytes *store_get(const skep_store *store, const char *name, GError **error);
gboolean store_put(const skep_store *store, const char *name, GBytes *bytes, GError **error);
/* Sorted. A folder that is absent holds none. */
Names *store_list(const skep_store *store, const char *folder, GError **error);
gboolean store_remove(const skep_store *store, const char *name, GError **error);

/* A record is a JSON object, kept with the format's version and a checksum. */
gboolean store_put_record(const skep_store *store, const char *name, const json_t *record,
                          GError **error);
/* Also SKEP_INVALID if it is damaged, and SKEP_CONFLICT if its format is newer. */
json_t *store_get_record(const skep_store *store, const char *name, GError **error);
/* For a record that can be done without: one that is absent or damaged leaves `*record` NULL. */
gboolean store_find_record(const skep_store *store, const char *name, json_t **record,
                           GError **error);
/* Those whose names have that extension, or none if it is NULL. A damaged one reads as {}. */
json_t *store_list_records(const skep_store *store, const char *folder, const char *extension,
                           GError **error);

/* A name within `folder` for any text. */
char *store_name_for(const char *folder, const char *text);
char *store_name_for_key(const char *folder, const Key *key);
