/*
 * A plan gives each removal a fingerprint: a hash of the object as its zone has it, of all that
 * would go with it, and of whether their files would. A repair that is bound to the plan removes
 * only what still has such a fingerprint.
 */
#pragma once

#include "repair/unit.h"
#include "work/work.h"

/* In a plan's row, as 16 hexadecimal digits. */
#define ROW_FINGERPRINT "fingerprint"

typedef struct {
    Work *work; /* Gets any error. */
    Metastore *metastore;
    const RepairUnit *unit;
    ObjectSet *local;    /* As this zone has the repair unit's objects. */
    GTree *fingerprints; /* Marks: gets that of each removal that may go ahead. */
    GTree *spared;       /* Marks: gets why each of the others stays. */
} Review;

/* `plan` has the steps of every phase, and says which delete files. */
gboolean review_removals_in(const Review *review, const Change *plan);
