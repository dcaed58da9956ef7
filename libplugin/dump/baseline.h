/* The digests of one table's partitions at the last dump. The next dump holds what differs. */
#pragma once

#include "change/change.h"
#include "dump/store.h"

#define BASELINES_FOLDER "baselines"

typedef struct {
    guint64 digest; /* Of the partition, with its statistics and grants. */
    char *outside;  /* Its location, if that is not within its table's. */
} PartitionDigest;

typedef GTree Baseline; /* From a partition's name to its PartitionDigest. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Baseline, g_tree_unref)

Baseline *baseline_new(void);
/* The digest of `holder` and what it contains, which start at `*node`. Moves `*node` past them. */
guint64 digest_within(const Key *holder, GTreeNode **node);
/* Records one partition. `table_location` is normalized, or NULL. */
void baseline_set(Baseline *baseline, const Key *partition, GBytes *image, guint64 digest,
                  const char *table_location);
/* Records the partitions of a piece that was written before the dump was interrupted. */
void baseline_replay(Baseline *baseline, const Change *piece, const char *table_location);

/* `dump` is the id of the dump that saved it. Loading gives an empty baseline for a NULL id, and
 * leaves `*baseline` NULL if that dump's baseline is gone. */
gboolean baseline_save(Baseline *baseline, const skep_store *state, const Key *table,
                       const char *dump, GError **error);
gboolean baseline_load(Baseline **baseline, const skep_store *state, const Key *table,
                       const char *dump, GError **error);
