/*
 * Saves the replicated state now and then, so that a restart replays little. It also reports the
 * zone's progress to the order, which may then trim its log.
 */
#pragma once

#include "engine/core.h"

struct Checkpoints *checkpoints_new(void);
void checkpoints_free(struct Checkpoints *checkpoints);

void checkpoints_on_loaded(Engine *engine);
void checkpoints_on_entry(Engine *engine, gsize size);
/* Asks for a checkpoint soon. Call it whenever the zone becomes stale or resumes. */
void checkpoints_request(Engine *engine);
/* The same, and discards one that is not saved yet, because it had missed an entry. */
void checkpoints_replace(Engine *engine);
/* That of a checkpoint whose jobs are done, and that is not saved yet; or 0. */
guint64 checkpoints_awaited_position(const Engine *engine);
void checkpoints_pump(Engine *engine);
void checkpoints_tick(Engine *engine);
