/* The random run that a seed stands for. */
#pragma once

#include "sim.h"

/* The finished world: its scheduler has the failure, if any, and the trace, if wanted. */
World *chaos_run(guint64 seed, gboolean traced);
/* Likewise, with files mirrored, and statements that write rows. */
World *file_chaos_run(guint64 seed, gboolean traced);
/* Likewise, with writers that bypass the proxies. */
World *bypass_chaos_run(guint64 seed, gboolean traced);

/* What they have in common. */
Plan chaos_choose_plan(Scheduler *dice);
/* A chance of up to `most` in a thousand, or in most runs none. */
guint chaos_rate(Scheduler *dice, guint most);
guint chaos_pick_duration(Scheduler *scheduler);
guint chaos_pick_pause(World *world);
/* A crash, a hang, an outage or a full disk, by its number. */
void chaos_strike(Zone *zone, guint incident);
enum { COMMON_INCIDENTS = 7 };
