/*
 * A lookup is a client's read or lock that comes before an insert (classify/lookup.h). It is made
 * under a claim, so that the zone has the table's earlier changes. It saves nothing.
 */
#pragma once

#include "work/origin/submission.h"
#include "work/work.h"

typedef struct {
    Work base;
    Submission *submission;
    UnseenChanges unseen;
    GBytes *reply;
    Value *missing; /* What it did not find, as lookup_find_missing lists it; or NULL. */
} LookupWork;

void lookup_work_clear(Work *base);
gboolean work_look_up(Work *base, Metastore *metastore);
