/* Ends a write that cannot get further, and lets one wait that only waits its turn. */
#pragma once

#include "engine/open_write.h"

void write_deadlines_tick(Engine *engine);
/* In any phase, as failed or unknown. */
void write_end_early(Engine *engine, Write *write, Cause cause, const char *why);
