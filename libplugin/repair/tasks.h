/* A zone's part in the running checks and repairs: it leads some, and answers in the others. */
#pragma once

#include "engine/core.h"

struct Tasks *tasks_new(void);
void tasks_free(Engine *engine);

void tasks_on_message(Engine *engine, const char *zone, ProposalKind kind, const Value *body);
/* Whether a task of this host's has made the claim. */
gboolean tasks_on_claim_granted(Engine *engine, const Claim *claim);
gboolean tasks_await(const Engine *engine, guint64 claim);
/* After a jump over entries: starts over. */
void tasks_on_jump(Engine *engine);
void tasks_pump(Engine *engine);

/* The places in the list that is a status's "progress". */
enum { PROGRESS_IS_REPAIRING, PROGRESS_DONE, PROGRESS_TOTAL, PROGRESS_OBJECTS };
/* The task's status, which is fresher than the replicated state's where this zone leads it. */
json_t *tasks_status(const Engine *engine, const Task *task);
