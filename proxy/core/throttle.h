/* Limits the warnings that clients can cause: each text once a minute, and only so many in all. */
#pragma once

#include <glib.h>

typedef struct Throttle Throttle;

Throttle *throttle_new(void);
void throttle_free(Throttle *throttle);
void throttle_warn(Throttle *throttle, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Once a minute, says how many warnings were left out. */
void throttle_tick(Throttle *throttle, gint64 now);
