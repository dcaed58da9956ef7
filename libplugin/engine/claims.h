/* Ends and renews this zone's claims, and expires those that other zones have left. */
#pragma once

#include "engine/core.h"

/* Proposes the change that ends a claim of this zone's, unless it has ended. NULL has no steps. */
void claims_end(Engine *engine, guint64 position, GBytes *change);
/* All that such an entry can carry, as in state/entry.h. Each pointer may be NULL. */
typedef struct {
    GBytes *change;
    gboolean commit_landed;
    const Value *reserved, *gaps, *conflicts, *terms;
    gboolean asks_for_lease;
} ClaimResult;
/* Returns the proposal's ticket, or 0. */
guint64 claims_publish(Engine *engine, guint64 position, ClaimResult result);
/* Proposes this zone's answer to another zone's question or reference copy. */
void claims_answer(Engine *engine, guint64 position, GBytes *answer, const Value *gaps,
                   GBytes *actions);
/* Whether no claim that this one waits for, even through others, seems abandoned. Counts them. */
gboolean claims_ahead_are_renewed(const Engine *engine, const Claim *claim, guint *count);
/* `is_awaited_here` says whether a client of this zone waits for that claim. */
void claims_tick(Engine *engine, gboolean (*is_awaited_here)(const Engine *engine, guint64 claim));
