/* Saves the replicated state now and then, so that a restart replays little, and reports the zone's
 * progress.
 */
#pragma once

#include "engine/core.h"

struct Checkpoints *checkpoints_new(void);
void checkpoints_free(struct Checkpoints *checkpoints);

void checkpoints_on_loaded(Engine *engine);
void checkpoints_on_entry(Engine *engine, gsize size);
/* Asks for one as soon as may be, because the zone's standing has changed. */
void checkpoints_request(Engine *engine);
/* The same, and gives up one that is taken and not yet saved: its replicated state had missed an
 * entry. */
void checkpoints_replace(Engine *engine);
void checkpoints_pump(Engine *engine);
void checkpoints_tick(Engine *engine);
