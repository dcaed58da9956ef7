/*
 * A write that may take folders on shared storage asks, in its claim, what the other zones hold
 * there. It starts once they have answered, or a lease has passed: a few, for a zone that is well
 * but busy. It does not wait for a zone that is known to be away, or that has let that time pass
 * and not shown since that it works.
 */
#pragma once

#include "engine/core.h"
#include "work/origin/write_work.h"

struct InventoryRequests *inventory_requests_new(void);
void inventory_requests_free(struct InventoryRequests *inventories);

/* For the terms of the write's claim; or NULL. */
Value *inventory_requests_question(const Engine *engine, const Request *request);
/* Whether the claim lacks one that is needed by now, as when it was made before the zone joined. */
gboolean inventory_requests_is_unasked(const Engine *engine, const Claim *claim,
                                       const Request *request);
void inventory_requests_on_answer(Engine *engine, const char *zone, const Value *body);
void inventory_requests_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change);
void inventory_requests_on_published(Engine *engine, const WriteWork *work);
/* For the work of a client's write: whether it may start. If so, it has got its `poll`. */
gboolean inventory_requests_conclude(Engine *engine, WriteWork *work);
