/* Remembers how the zone's latest writes ended, by skep_session.write_id, within a fixed size. */
#pragma once

#include "base/base.h"

/* With neither an answer nor a change, it says only that the write may have been sent. */
typedef struct {
    guint64 write_id;
    skep_status status;
    GBytes *answer;        /* What this host answered with `status`, or NULL. */
    guint64 claim;         /* The last that an earlier host made for it, or 0. */
    GBytes *change;        /* What was agreed under such a claim, packed; or NULL. */
    guint64 changed_under; /* That claim. */
} Outcome;

typedef struct Outcomes Outcomes;

Outcomes *outcomes_new(void);
void outcomes_free(Outcomes *outcomes);

/* Takes its own hold on the bytes. What is known of that write and not given here stays. */
void outcomes_add(Outcomes *outcomes, Outcome outcome);
/* NULL if the write is new. Valid until the next is added. */
const Outcome *outcomes_find(const Outcomes *outcomes, guint64 write_id);
