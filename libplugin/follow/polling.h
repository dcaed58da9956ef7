/* Reads the metastore's event log, and asks for a scan wherever it may have missed events. */
#pragma once

#include "follow/follower_state.h"

void polling_pump(Engine *engine);
/* Whether so much waits that further events are left in the log. */
gboolean polling_is_full(const Engine *engine);
