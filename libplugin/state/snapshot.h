/* The stored form of the replicated state, from which a zone restarts or rejoins. */
#pragma once

#include "state/replicated_state.h"

GBytes *replicated_snapshot(const ReplicatedState *replicated);
/* Fills a new replicated state. Its listener hears of each open claim, as when it was made. */
gboolean replicated_restore(ReplicatedState *replicated, skep_bytes bytes, GError **error);
