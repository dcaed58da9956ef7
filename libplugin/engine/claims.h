/* Ends and renews this zone's claims, and expires those that other zones have left. */
#pragma once

#include "engine/core.h"

struct Claims *claims_new(void);
void claims_free(struct Claims *claims);

/* Proposes the change that ends a claim of this zone's, unless it has ended. NULL has no steps. */
void claims_end(Engine *engine, guint64 position, GBytes *change);
/* The same, with the work's change. */
void claims_publish(Engine *engine, const Work *work);
/* `is_awaited_here` says whether a client of this zone waits for that claim. */
void claims_tick(Engine *engine, gboolean (*is_awaited_here)(const Engine *engine, guint64 claim));
