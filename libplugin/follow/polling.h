/* Reads the metastore's event log, and asks for a scan wherever it may have missed events. */
#pragma once

#include "follow/follower_state.h"

void polling_pump(Engine *engine);
