/* Tells another zone what this one holds in the folders that its write may take. */
#include "engine/job_kinds.h"

#include "engine/claims.h"
#include "engine/jobs.h"
#include "work/inventory.h"

static gboolean has_claim_ended(const Engine *engine, const Job *job)
{
    const InventoryWork *work = (InventoryWork *)job->work;
    return g_tree_lookup(engine->replicated->claims, &work->asked_by) == NULL;
}

static void finish(Engine *engine, Job *job)
{
    const InventoryWork *work = (InventoryWork *)job->work;
    if (work->base.is_unreachable) {
        jobs_hold(engine, job);
        return;
    }
    claims_answer(engine, work->asked_by, work->answer, NULL, NULL);
    jobs_end(engine, job);
}

static const JobKind INVENTORY = {
    .size = sizeof(InventoryWork),
    .traits = JOB_IS_AWAITED,
    .run = work_take_inventory,
    .finish = finish,
    .clear = inventory_work_clear,
    .is_obsolete = has_claim_ended,
};

void job_inventory_add_if_asked(Engine *engine, const Claim *claim)
{
    const Value *question = value_field(claim->terms, CLAIM_QUESTION);
    if (question == NULL || engine_is_own_zone(engine, claim->zone) ||
        !ruleset_shares_storage(claim->rules, engine->runtime.host.zone))
        return;
    Job *job = jobs_add_unclaimed(engine, &INVENTORY, claim->scope, claim->rules);
    InventoryWork *work = (InventoryWork *)job->work;
    work->asked_by = claim->position;
    work->question = value_copy(question);
}
