/*
 * Makes the order a witness of the zone's saved state. Soon after work, the state gets its next
 * generation, and every entry then tells that number. So a copy of the state from before that work
 * is known to be old (freshness.h). Later work waits for this only if it would make a replay of
 * the earlier harmful. A write of the zone's own needs no generation: its change is the witness.
 */
#pragma once

#include "engine/core.h"
#include "work/replay_guard.h"

struct Fence *fence_new(void);
void fence_free(struct Fence *fence);

ReplayGuard *fence_replay_guard(const Engine *engine);

/* Whether work on those names must wait. `is_change` says that it applies another zone's change. */
gboolean fence_holds(Engine *engine, Scope *scope, gboolean is_change);
/* Work waits for the fence. A tick follows once it need not. */
void fence_await(Engine *engine);
/* After a change was applied, and after work that a replay would make set objects back. */
void fence_on_applied(Engine *engine, Scope *scope, gboolean displaces);
void fence_on_rewritten(Engine *engine, Scope *scope, const GPtrArray *in_doubt);
/* The order has an entry that tells that generation. */
void fence_on_told(Engine *engine, guint64 generation);
void fence_pump(Engine *engine);
