/* Remembers when this host took the changes that some zone has yet to apply. */
#pragma once

#include "engine/core.h"

/* For g_array_unref. */
GArray *lag_times_new(void);
void lag_pump(Engine *engine);
/* How long ago it took the change that follows that many, or 0 if there is none. */
guint64 lag_age_ms(const Engine *engine, guint64 applied);
