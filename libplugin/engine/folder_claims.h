/*
 * Remembers the claims that may move or delete directories. A zone that applies an earlier change
 * to the same names must make no directory on shared storage: it could be in their way.
 */
#pragma once

#include "state/replicated_state.h"

typedef GTree FolderClaims; /* For each name, the last such claim. */

FolderClaims *folder_claims_new(void);
void folder_claims_add(FolderClaims *folder_claims, const Claim *claim);
/* Whether such a claim on one of the names comes after `claim`. */
gboolean folder_claims_follow(FolderClaims *folder_claims, guint64 claim, Scope *scope);
void folder_claims_forget_through(FolderClaims *folder_claims, guint64 claim);
