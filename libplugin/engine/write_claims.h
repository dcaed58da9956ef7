/* Gets a write its claim: one of its own, or the zone's lease on its table. */
#pragma once

#include "engine/open_write.h"

/* Proposes a claim for a write that has none. */
void write_claim(Engine *engine, Write *write);
void write_claim_again(Engine *engine, Write *write);
void write_on_claim_lost(Engine *engine, Write *write);
/* Whether any write to its table could be made under its claim, and it under theirs. */
gboolean write_has_plain_claim(const Engine *engine, const Write *write);
/* Gives the write the zone's lease on its table, which is granted; or returns NULL. */
const Claim *write_take_lease(Engine *engine, Write *write);
/* What the claim should have said of the writes that are made under it; or NULL if it has. */
Value *write_late_terms(const Write *write, const Claim *claim);
