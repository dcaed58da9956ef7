/* Some records of the agreed catalog: those in the host's index, with later notes laid over them.
 */
#pragma once

#include "agreed/note.h"
#include "metastore/read_set.h"

typedef struct {
    GBytes *image;    /* With this zone's paths. NULL in a view, for one that was removed. */
    guint64 position; /* Of the claim that agreed on it, or 0 if none has. */
    guint64 event;    /* As in the note that adopted it. */
    gboolean is_changed;
} Record;

typedef struct {
    const skep_host *host;
    const char *prefix; /* Of the keys in the index. */
    GTree *records;     /* Key to Record. */
    GHashTable *loaded; /* The prefixes that have been read, as a set. */
} RecordView;

RecordView record_view_begin(const skep_host *host, const char *prefix);
void record_view_end(RecordView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordView, record_view_end)

/* Taking a note twice does no harm, if those that followed it are taken again too. */
gboolean record_view_take(RecordView *view, const Note *note, GError **error);
/* Loads at least the objects of the read set. */
gboolean record_view_load(RecordView *view, ReadSet *read_set, GError **error);
/* Adds the names of a table's partitions to `names`, and keeps none of their images. */
gboolean record_view_list_partitions(RecordView *view, const Key *table, Selector *names,
                                     GError **error);
gboolean record_view_save(const RecordView *view, GError **error);

/* The two calls to the host's index. `records` has a GBytes for each key, or NULL to delete it. */
gboolean index_read(const skep_host *host, const char *prefix, skep_record_fn take, void *argument,
                    GError **error);
GTree *index_batch_new(void);
gboolean index_save(const skep_host *host, GTree *records, GError **error);
/* The key of a database, function or table under `prefix`. */
char *index_name_holder(const char *prefix, const Key *key);
