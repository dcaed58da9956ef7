/*
 * An expected state is a read set, with the objects that reading it should give. A write saves one
 * before it is sent, to publish from or go back to. An in-doubt record keeps one too.
 */
#pragma once

#include "change/change.h"
#include "metastore/read_set.h"

typedef struct {
    ReadSet *read_set;
    Effects *effects;
    ObjectSet *objects;
} ExpectedState;

ExpectedState *expected_state_new(void);
void expected_state_free(ExpectedState *expected);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExpectedState, expected_state_free)

/* Expects `reading` for the objects that both read sets cover. */
void expected_state_set(ExpectedState *expected, ReadSet *read_set, ObjectSet *reading);
/*
 * Expects what `change` leaves, but for the steps that diverged. What a step brings along without
 * naming it, as a renamed table does its partitions, is taken from `reading`.
 */
void expected_state_follow(ExpectedState *expected, const Change *change, ObjectSet *reading,
                           GTree *marks);
/* Selects under each table's new name what it does under the old, so that nothing seems to go. */
void expected_state_span_renames(ExpectedState *expected);
/*
 * What a table that `change` has renamed should have brought along, under its new name.
 * Call it before expected_state_follow. NULL if the table was not tracked.
 */
ExpectedState *expected_state_brought_along(const ExpectedState *expected, const Step *rename,
                                            const Change *change);
/*
 * The removals of what has taken an object's old name since one of the expected state's renames
 * moved it. `confirmed` is the rename that is known to have been made, or NULL.
 */
Change *expected_state_name_reuses(const ExpectedState *expected, ObjectSet *reading,
                                   const Relocation *confirmed);
/* The change that leads from `reading` back to what is expected. It deletes no files. */
Change *expected_state_way_back(const ExpectedState *expected, ObjectSet *reading);

Value *expected_state_encode(const ExpectedState *expected);
ExpectedState *expected_state_decode(const Value *value);
