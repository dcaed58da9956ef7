/* Tells query engines and the log what a write did in its own zone. */
#pragma once

#include "work/work.h"

/* Gives the events for all that it changed, also for what stays in this zone. */
gboolean announce_write(Work *work, ObjectSet *after);
/* Logs the first object that it made, or moved, out of the other zones' sight. */
void announce_unreplicated(const Work *work, ObjectSet *before, ObjectSet *after,
                           const Change *published);
