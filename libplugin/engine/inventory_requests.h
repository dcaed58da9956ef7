/*
 * Before a write deletes folders on shared storage, its claim asks the other zones what they have
 * in them (work/inventory.h). The write starts once they have answered, or after a lease; a zone
 * that is well but busy gets a few leases. It does not wait for a zone that is known to be away, or
 * that has missed an earlier request and has done no work since.
 */
#pragma once

#include "engine/core.h"
#include "work/origin/write_work.h"
#include "work/replica/apply_work.h"

struct InventoryRequests *inventory_requests_new(void);
void inventory_requests_free(struct InventoryRequests *inventories);

/* The question for the write's claim, or NULL if it needs none. */
Value *inventory_requests_question(const Engine *engine, const Request *request);
/* Whether the claim lacks a question that is needed by now, such as one made before joining. */
gboolean inventory_requests_is_unasked(const Engine *engine, const Claim *claim,
                                       const Request *request);
void inventory_requests_on_answer(Engine *engine, const char *zone, const Value *body);
void inventory_requests_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change);
void inventory_requests_on_published(Engine *engine, const WriteWork *work);
/* Whether a client's write may start. If so, the answers have been put into its work. */
gboolean inventory_requests_conclude(Engine *engine, WriteWork *work);

/* Hive's client drops a database's tables first, so the folders that those leave are remembered. */
void inventory_requests_on_applied(Engine *engine, const ApplyWork *work);
void inventory_requests_recall_folder_actions(Engine *engine, ApplyWork *work);
