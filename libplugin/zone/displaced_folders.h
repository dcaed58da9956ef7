/*
 * Remembers which folders the recent changes have dropped or moved. A host that copies files asks
 * for them, so that no file arrives where its table or partition no longer is. They are kept only
 * while a rule copies files.
 */
#pragma once

#include "engine/core.h"
#include "zone/recent_folders.h"

RecentFolders *displaced_folders_new(void);

void displaced_folders_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state,
                                      GBytes *change);
/* The replicated state has come from a snapshot, so what happened up to there is not known. */
void displaced_folders_on_snapshot(Engine *engine);

json_t *run_find_displaced(Engine *engine, const json_t *arguments, GError **error);
