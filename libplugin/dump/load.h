/* The target's side: loads the dumps that are new, and acknowledges them. */
#pragma once

#include "dump/executor.h"
#include "dump/placement.h"

/* The loading of one dump. */
typedef struct {
    Executor *executor;
    const json_t *manifest;
    Capabilities capabilities; /* The target's. */
    Placement placement;
    Ruleset *deletable; /* Its one root is the destination. */
    gboolean is_last;   /* Of this run. */

    /* Bounds the partitions that all workers have decoded at once, by their images' bytes. */
    GMutex lock;
    GCond has_room;
    gsize busy_bytes;
} Load;

gboolean dump_load(Executor *executor, GError **error);
