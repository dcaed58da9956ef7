/* Remembers when each change came that some zone has yet to apply, to give lag as a time. */
#pragma once

#include "engine/core.h"

/* For g_array_unref. */
GArray *lag_times_new(void);
void lag_pump(Engine *engine);
/* The age of the first change after the `applied` that a zone has applied, or 0 if none. */
guint64 lag_age_ms(const Engine *engine, guint64 applied);
