/* Plans a repair, as a pure function of two object sets. A check is the plan with every flag. */
#pragma once

#include "change/change.h"

enum {
    REPAIR_EVERYTHING =
        SKEP_REPAIR_ADD_MISSING | SKEP_REPAIR_REMOVE_EXTRA | SKEP_REPAIR_UPDATE_DIFFERENT
};

/* A repair ends each phase, in every table, before it starts the next. The values are stored. */
typedef enum {
    PHASE_SCAN,
    PHASE_DATABASES,
    PHASE_OBJECTS,
    PHASE_PRIMARY_KEYS, /* A key's name is unique in a metastore: an extra table may have had it. */
    PHASE_INDEX_TABLES = PHASE_PRIMARY_KEYS, /* Those that did not come or go with their index. */
    PHASE_FOREIGN_KEYS,
    PHASE_EMPTY_DATABASES,
    PHASE_COUNT,
} RepairPhase;

/* The steps that lead from `found` to `truth`, as far as the SKEP_REPAIR_* flags allow. */
Change *plan_repair(ObjectSet *truth, ObjectSet *found, guint flags);
/* The first phase in which a step can be made. */
RepairPhase plan_phase_of(const Step *step);

/* A row of a report: the object, its "state" and the "fields" that differ. */
json_t *plan_describe_difference(const Step *step);
/* The same, with the "action". */
json_t *plan_describe_step(const Step *step);
