/*
 * Makes the order a witness of the zone's saved state. Soon after work, the state gets its next
 * generation, and every entry then tells that number. So a copy of the state from before that work
 * is known to be old (freshness.h). Later work waits for this only if it would make a replay of
 * the earlier harmful. A write of the zone's own needs no generation: its change is the witness.
 */
#pragma once

#include "engine/job.h"

struct Fence *fence_new(void);
void fence_free(struct Fence *fence);

Turnover *fence_turnover(const Engine *engine);

/* Whether a job whose turn has come must wait. A tick follows once it need not. */
gboolean fence_holds(Engine *engine, const Job *job);
void fence_on_try_ended(Engine *engine, const Job *job);
/* The order has an entry that tells that generation. */
void fence_on_told(Engine *engine, guint64 generation);
void fence_pump(Engine *engine);
