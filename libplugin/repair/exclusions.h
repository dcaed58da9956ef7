/* What a task has left out or could not compare, and which tables it leaves incomplete. */
#pragma once

#include "repair/coordinator_state.h"

/* For a scan that begins before the entry at that position. */
Exclusions *exclusions_new(guint64 since);
void exclusions_free(Exclusions *exclusions);

/* Takes note of items as scan/left_out.h makes them. `items` may be NULL. */
void exclusions_add(const Coordinator *coordinator, const json_t *items);
/* Each row of the report passes through here. */
void exclusions_note_row(const Coordinator *coordinator, const json_t *row);
/* The scan found the object in only one of two zones. */
void exclusions_note_one_sided(const Coordinator *coordinator, const Key *key);
/* Some zone has that object. */
void exclusions_note_seen(const Coordinator *coordinator, const Key *key);

/* Whether the task is about nothing that any zone replicates, as when a name is misspelt. */
gboolean exclusions_found_nothing(const Coordinator *coordinator);
/* Completes a final status, and returns gap updates for incomplete tables (state/incomplete.h). */
Value *exclusions_conclude(const Coordinator *coordinator, json_t *status);
