/* Takes each client's write from its claim to its answer. */
#pragma once

#include "engine/core.h"
#include "work/origin/lookup.h"
#include "work/origin/write_work.h"

struct Writes *writes_new(void);
/* Answers the writes that are still open. */
void writes_free(Engine *engine);

void writes_submit(Engine *engine, const skep_session *session, skep_bytes bytes,
                   skep_result_fn done, void *argument);

/* For claims of this zone. */
void writes_on_claim_leased(Engine *engine, const Claim *claim);
/* For a claim that a client waits for: lends what is now to be executed, or gives NULL. */
Submission *writes_on_claim_granted(Engine *engine, const Claim *claim);
/* Gives the call to make in place of what that lent, or NULL; and any CHANGE_TERMS. */
Submission *writes_on_job_begun(Engine *engine, guint64 position, Value **late_terms);
/* Notes that an earlier host may have sent the writes that a claim's terms name. */
void writes_recall(Engine *engine, const Value *terms, guint64 claim, GBytes *change);
void writes_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state, GBytes *change);
/* Whether a client waits for the claim. */
gboolean writes_await(const Engine *engine, guint64 claim);
/* Has the writes go on that the follower holds back no longer. */
void writes_resume_held(Engine *engine);
void writes_tick(Engine *engine);

/* What became of a job's try. First the successes. */
void writes_on_published(Engine *engine, const WriteWork *work);
void writes_on_looked_up(Engine *engine, const LookupWork *work);
/* The request was sent, and what it did cannot be read yet. */
void writes_on_stalled(Engine *engine, const WriteWork *work);
/* The request was not sent, and never will be under this claim. */
void writes_on_refused(Engine *engine, const Work *work, gboolean is_stale_commit);
