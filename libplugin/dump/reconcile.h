/* Makes some objects of the target as a dump has them, through the one planner and applier. */
#pragma once

#include "dump/run.h"
#include "metastore/read_set.h"

typedef enum {
    PART_HEAD, /* The object, without its partitions and new foreign keys. */
    PART_FOREIGN_KEYS,
    LOAD_PARTITIONS,
} LoadStage;

/*
 * Whatever the read set finds of that part is made like `truth`, or removed if that lacks it.
 * `*has_keys` says whether foreign keys are left to add; it may be NULL.
 */
gboolean reconcile(Run *run, Metastore *metastore, ReadSet *read_set, ObjectSet *truth,
                   LoadStage part, gboolean *has_keys, GError **error);
/* Makes one step. `rules` say where files may be deleted; without them, none is. */
gboolean reconcile_step(Run *run, Metastore *metastore, Step step, const Ruleset *rules,
                        GError **error);
