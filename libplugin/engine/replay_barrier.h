/*
 * Records in the order how far the zone's saved state has got, so that an old copy of it shows.
 *
 * Soon after the zone has done some work, its saved state gets the next generation number, and
 * every later entry carries that number. A copy from before the work has a lower one (freshness.h).
 * A job waits for this only if, with the job done, a replay of the earlier work would do harm. The
 * zone's own writes need no generation, because their changes are in the order.
 */
#pragma once

#include "engine/core.h"
#include "work/replay_guard.h"

struct ReplayBarrier *barrier_new(void);
void barrier_free(struct ReplayBarrier *barrier);

ReplayGuard *barrier_replay_guard(const Engine *engine);

/* Whether work on those names must wait. `is_change` says that it applies another zone's change. */
gboolean barrier_holds(Engine *engine, Scope *scope, gboolean is_change);
/* Work waits for the replay barrier. A tick follows once it need not. */
void barrier_await(Engine *engine);
/* After a change was applied, and after work that a replay would make set objects back. */
void barrier_on_applied(Engine *engine, Scope *scope, gboolean removes_folders);
void barrier_on_rewritten(Engine *engine, Scope *scope, const GPtrArray *in_doubt);
/* The order has an entry that tells that generation. */
void barrier_on_told(Engine *engine, guint64 generation);
void barrier_pump(Engine *engine);
