/*
 * Each Iceberg table's recent commits. Clients resend commits, and delete the files of one that is
 * refused, so a repeat must be known for one even after later commits.
 */
#pragma once

#include "state/scope.h"

/* From a table's key to a GArray of digests, the latest last. */
typedef GTree Pointers;

/* Which recent commit has had a pointer. Format 1 did not store the request. */
typedef enum {
    POINTER_UNUSED,
    POINTER_OF_THIS_REQUEST,
    POINTER_OF_OTHER_REQUEST,
    POINTER_OF_UNKNOWN_REQUEST
} PointerUse;

Pointers *pointers_new(void);
/* `commit` is a claim's CLAIM_COMMIT. */
void pointers_add(Pointers *pointers, const Value *commit);
PointerUse pointers_find(Pointers *pointers, const Value *commit);
/* Forgets the tables that a drop or a rename has locked. */
void pointers_forget(Pointers *pointers, Scope *scope);

Value *pointers_encode(Pointers *pointers);
void pointers_decode(Pointers *pointers, const Value *value);
