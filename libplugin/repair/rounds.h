/* Takes one round from its start, through its entry in the order, to the last answer. */
#pragma once

#include "repair/coordinator_state.h"
#include "repair/jobs.h"

void round_free(Round *round);
/* Adds the round to its coordinator's active rounds, and sets it going. */
void round_start(Round *round);
/* Concludes it if it has all its answers, and starts it again if its entry was lost. */
void round_advance(Round *round);
/* Whether it is a repair that other zones have been asked to make. */
gboolean round_may_change_zones(const Round *round);

/* Whether the claim is the round's. If so, it starts to read the reference copy. */
gboolean round_on_claim_granted(Round *round, const Claim *claim, ReferenceRead made);
void round_on_reference_read(Round *round, const ReferenceWork *work);
/* `packed` is NULL if the peer's hashes are equal. */
void round_on_answer(Round *round, const char *zone, GBytes *packed);
