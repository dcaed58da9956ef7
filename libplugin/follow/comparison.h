/* The work for a hint: comparing its objects with the agreed catalog, under a claim or without. */
#pragma once

#include "follow/finding.h"
#include "follow/hint.h"

typedef struct {
    WriteWork write; /* With no submission. It has a `change` only under a claim. */
    Hint *hint;
    gboolean adopts;  /* What has no record was here before Skep looked. */
    gboolean has_log; /* Then the follower has taken in the events up to `polled`. */
    guint64 polled;

    /* Results. */
    gboolean must_wait; /* For events that are yet to be published. It may be set beforehand. */
    gboolean differs;   /* Without a claim: there is something to publish. */
    gboolean is_left_out;
    gboolean is_replaced; /* Another table has the name. It was taken to be absent. */
    GBytes *adopted;      /* A packed change, or NULL; */
    guint64 last_event;   /* and the last event that its reading may show. */
    GTree *held;          /* Marks of the differences that are not published. */
    GTree *parents;       /* As in a Hint, if the claim lacks any. */
    ReadSet *listed;      /* It has the table's partitions, if all are to be compared. */
} ComparisonWork;

gboolean work_compare(Work *base, Metastore *metastore);
void comparison_work_clear(Work *base);
/* Whether a person can have a held difference published. */
gboolean held_awaits_confirmation(const char *reason);
