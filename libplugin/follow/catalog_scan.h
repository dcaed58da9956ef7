/* Gives a hint for every replicated object, a few at a time: for new rules, and now and then. */
#pragma once

#include "follow/follower_state.h"

void catalog_scan_pump(Engine *engine);
/* Leaves the pass that is running. */
void catalog_scan_stop(Engine *engine);
