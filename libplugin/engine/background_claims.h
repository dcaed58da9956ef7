/* Claims that no client waits for: each goes from its proposal, through one job, to its end. */
#pragma once

#include "engine/claims.h"
#include "engine/job.h"

typedef struct {
    const char *method; /* For the claim's terms. */
    void (*add_job)(Engine *engine, const Claim *claim, void *owner);
    /* Called once. The job may still be running, unless `is_done`: its result, if any, is agreed.
     */
    void (*on_ended)(Engine *engine, void *owner, gboolean is_done);
} BackgroundClaimKind;

GPtrArray *background_claims_new(void);
void background_claims_propose(Engine *engine, const BackgroundClaimKind *kind, void *owner,
                               Scope *scope, gboolean removes_folders);
/* NULL if that is no such claim, or has ended. */
void *background_claims_owner(const Engine *engine, guint64 position);
/* For the `finish` of its job: publishes the result, and sees to the job's end. */
void background_claims_finish(Engine *engine, Job *job, ClaimResult result, gboolean has_failed);

/* Whether the claim is one of them. */
gboolean background_claims_on_granted(Engine *engine, const Claim *claim);
void background_claims_on_ended(Engine *engine, const Claim *claim, GBytes *change);
/* Gives up those that are lost, or keep others waiting while this zone applies earlier changes. */
void background_claims_pump(Engine *engine);
