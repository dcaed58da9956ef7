/* What one folder holds at about one moment. */
#pragma once

#include "files/mirror.h"
#include "files/storage.h"

typedef struct {
    gboolean is_there;
    gboolean has_history;     /* It is a Delta or Hudi table. */
    gboolean has_running_job; /* Spark and MapReduce delete the old rows before they begin. */
    GTree *files;             /* Name to StoredFile, without the ignored ones. */
    GHashTable *others;       /* The names of its folders and checksum files. */
} Listing;

Listing *listing_new(void);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* A skep_file_fn that fills a Listing, for whoever splits one listing among many folders. */
void listing_take(void *argument, const skep_file *file);
Listing *listing_read_at(const skep_storage *storage, const char *location, GError **error);
/* Of a neutral path in this zone. */
Listing *listing_read(const Mirror *mirror, const char *path, GError **error);

/* Adds the folders above `name` to a set of names. */
void folders_add_parents(GHashTable *folders, const char *name);
/*
 * For a folder within a table's or partition's, whose files have gone to the trash. Spark, and Hive
 * on MapReduce, fail on a folder among a table's files. It stays if a client has written in it.
 */
void folder_remove_if_emptied(const skep_storage *storage, const char *location);
