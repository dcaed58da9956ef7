/*
 * Each Iceberg table's recent commits. Clients resend commits, and delete the files of one that is
 * refused, so a repeat must be known for one even after later commits.
 */
#pragma once

#include "state/scope.h"

/* From a table's key to a GArray of digests, the latest last. */
typedef GTree CommitHistory;

/* Which recent commit has had a pointer. Format 1 did not store the request. */
typedef enum {
    POINTER_UNUSED,
    POINTER_OF_THIS_REQUEST,
    POINTER_OF_OTHER_REQUEST,
    POINTER_OF_UNKNOWN_REQUEST
} PointerUse;

CommitHistory *commit_history_new(void);
/* `commit` is a claim's CLAIM_COMMIT. */
void commit_history_add(CommitHistory *history, const Value *commit);
PointerUse commit_history_find(CommitHistory *history, const Value *commit);
/* Forgets the tables that a drop or a rename has locked. */
void commit_history_forget(CommitHistory *history, Scope *scope);

Value *commit_history_encode(CommitHistory *history);
void commit_history_decode(CommitHistory *history, const Value *value);
