/* What the last dump held of one table's partitions, as hashes: the next holds what differs. */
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
/* Of the objects from `*node` on that `holder` holds. Moves `*node` past them. */
guint64 digest_within(const Key *holder, GTreeNode **node);
/* `table_location` is normalized, or NULL. */
void baseline_set(Baseline *baseline, const Key *partition, GBytes *image, guint64 digest,
                  const char *table_location);
/* Takes in a piece that was written before the dump was interrupted. */
void baseline_follow(Baseline *baseline, const Change *piece, const char *table_location);

/* Each is saved under the identity of its dump. `*baseline` is NULL if that one is not there. */
gboolean baseline_save(Baseline *baseline, const skep_store *state, const Key *table,
                       const char *dump, GError **error);
gboolean baseline_load(Baseline **baseline, const skep_store *state, const Key *table,
                       const char *dump, GError **error);
