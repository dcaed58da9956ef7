/* Plans a repair, as a pure function of two snapshots. A check is the plan with every flag. */
#pragma once

#include "change/change.h"

enum {
    REPAIR_EVERYTHING =
        SKEP_REPAIR_ADD_MISSING | SKEP_REPAIR_REMOVE_EXTRA | SKEP_REPAIR_UPDATE_DIFFERENT
};

/* A repair ends each wave, in every table, before it starts the next. The values are stored. */
typedef enum {
    WAVE_SCAN,
    WAVE_DATABASES,
    WAVE_OBJECTS,
    WAVE_PRIMARY_KEYS, /* A key's name is unique in a metastore: an extra table may have had it. */
    WAVE_INDEX_TABLES = WAVE_PRIMARY_KEYS, /* Those that did not come or go with their index. */
    WAVE_FOREIGN_KEYS,
    WAVE_EMPTY_DATABASES,
    WAVE_COUNT,
} Wave;

/* The steps that lead from `found` to `truth`, as far as the SKEP_REPAIR_* flags allow. */
Change *plan_repair(Snapshot *truth, Snapshot *found, guint flags);
/* The first wave in which a step can be made. */
Wave plan_wave_of(const Step *step);

/* A row of a report: the object, its "state" and the "fields" that differ. */
json_t *plan_describe_difference(const Step *step);
/* The same, with the "action". */
json_t *plan_describe_step(const Step *step);
