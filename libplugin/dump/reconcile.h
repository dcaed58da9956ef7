/* Makes some objects of the target as a dump has them, through the one planner and applier. */
#pragma once

#include "dump/executor.h"
#include "metastore/read_set.h"

typedef enum {
    LOAD_HEAD, /* The object, without its partitions and new foreign keys. */
    LOAD_FOREIGN_KEYS,
    LOAD_PARTITIONS,
} LoadScope;

/*
 * Whatever the read set finds of that part is made like `truth`, or removed if that lacks it.
 * `*has_keys` says whether foreign keys are left to add; it may be NULL.
 */
gboolean reconcile(Executor *executor, Metastore *metastore, ReadSet *read_set, ObjectSet *truth,
                   LoadScope scope, gboolean *has_keys, GError **error);
/* Makes one step. `rules` say where files may be deleted; without them, none is. */
gboolean reconcile_step(Executor *executor, Metastore *metastore, Step step, const Ruleset *rules,
                        GError **error);
