/* Tells another zone what this one holds in the folders that its write may take. */
#include "engine/job_holdings.h"

#include "engine/claims.h"
#include "engine/jobs.h"
#include "work/holdings.h"

static gboolean has_claim_ended(const Engine *engine, const Job *job)
{
    const HoldingsWork *work = (HoldingsWork *)job->work;
    return g_tree_lookup(engine->replicated->claims, &work->asked_by) == NULL;
}

static void finish(Engine *engine, Job *job)
{
    const HoldingsWork *work = (HoldingsWork *)job->work;
    if (work->base.is_unreachable) {
        jobs_hold(engine, job);
        return;
    }
    claims_answer(engine, work->asked_by, work->answer, NULL, NULL);
    jobs_end(engine, job);
}

static const JobKind HOLDINGS = {
    .size = sizeof(HoldingsWork),
    .traits = JOB_IS_AWAITED,
    .run = work_tell_holdings,
    .finish = finish,
    .clear = holdings_work_clear,
    .is_obsolete = has_claim_ended,
};

void job_holdings_add_if_asked(Engine *engine, const Claim *claim)
{
    const Value *question = value_field(claim->terms, CLAIM_QUESTION);
    if (question == NULL || engine_is_own_zone(engine, claim->zone) ||
        !ruleset_shares_storage(claim->rules, engine->runtime.host.zone))
        return;
    Job *job = jobs_add_unclaimed(engine, &HOLDINGS, claim->scope, claim->rules);
    HoldingsWork *work = (HoldingsWork *)job->work;
    work->asked_by = claim->position;
    work->question = value_copy(question);
}
