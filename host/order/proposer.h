/*
 * Appends to an order on threads of its own. What gathers during one turn of the loop, or during
 * one append, is the next batch.
 */
#pragma once

#include "host/order/feed.h"
#include "skep.h"

typedef struct Proposer Proposer;

/* Called on the loop's thread, once for each proposal. */
typedef void (*ProposedFn)(void *context, guint64 id, skep_status outcome);

Proposer *proposer_new(Order *order, Loop *loop, Feed *feed, ProposedFn proposed, void *context);
/* Sends what is waiting, up to the first append that fails. Flush the loop after it. */
void proposer_free(Proposer *proposer);

void proposer_add(Proposer *proposer, guint64 id, skep_bytes entry);
