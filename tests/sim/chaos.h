/* The random run that a seed stands for. */
#pragma once

#include "sim.h"

/* The finished world: its scheduler has the failure, if any, and the trace, if wanted. */
World *chaos_run(guint64 seed, gboolean traced);
