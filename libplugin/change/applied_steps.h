/* What the tries at a change have done to a zone's metastore, so that only that is announced. */
#pragma once

#include "change/change.h"

/* Begins as zeroes. Each tree is a set of keys, or NULL while it is empty. */
typedef struct {
    GTree *made;      /* Of the steps that were made, or found made. */
    GTree *disturbed; /* Of objects that may have changed in another way than their steps say. */
} AppliedSteps;

void applied_steps_clear(AppliedSteps *applied);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AppliedSteps, applied_steps_clear)

/* These two take a NULL `applied`. */
void applied_steps_add_made(AppliedSteps *applied, const Step *step);
void applied_steps_add_disturbed(AppliedSteps *applied, const Step *step);

gboolean applied_steps_has_made(const AppliedSteps *applied, const Step *step);
gboolean applied_steps_has_disturbed(const AppliedSteps *applied, const Step *step);
gboolean applied_steps_is_empty(const AppliedSteps *applied);
