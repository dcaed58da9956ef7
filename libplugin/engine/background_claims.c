/* Follows each such claim by its ticket, and then by its position. */
#include "engine/background_claims.h"

#include "engine/jobs.h"
#include "engine/leases.h"
#include "engine/outbox.h"

enum { BEHIND_WAIT_MS = 5000 };

typedef struct {
    const BackgroundClaimKind *kind;
    void *owner;
    guint64 ticket;
    guint64 position;   /* Once it is made. */
    guint64 granted_ms; /* Or 0. */
} BackgroundClaim;

GPtrArray *background_claims_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static void on_taken(Engine *engine, void *own, const GError *error G_GNUC_UNUSED)
{
    ((BackgroundClaim *)own)->position = engine->replicated->last.position;
}

void background_claims_propose(Engine *engine, const BackgroundClaimKind *kind, void *owner,
                               Scope *scope, gboolean removes_folders)
{
    BackgroundClaim *own = g_new(BackgroundClaim, 1);
    *own = (BackgroundClaim){kind, .owner = owner};
    g_ptr_array_add(engine->background_claims, own);
    Value *terms = fields("v-sub", scope_encode(scope), kind->method,
                          (guint64)engine->runtime.options.claim_lease_ms, removes_folders);
    leases_make_way(engine, scope);
    own->ticket = outbox_propose(engine, PROPOSAL_CLAIM, terms, on_taken, own);
}

static BackgroundClaim *find(const Engine *engine, guint64 position)
{
    FOR_EACH (BackgroundClaim, own, engine->background_claims) {
        if (own->position == position)
            return own;
    }
    return NULL;
}

void *background_claims_owner(const Engine *engine, guint64 position)
{
    const BackgroundClaim *own = find(engine, position);
    return own != NULL ? own->owner : NULL;
}

static void conclude(Engine *engine, BackgroundClaim *own, gboolean is_done)
{
    if (own == NULL)
        return;
    BackgroundClaim ended = *own;
    outbox_abandon(engine, own->ticket);
    g_ptr_array_remove(engine->background_claims, own);
    ended.kind->on_ended(engine, ended.owner, is_done);
}

/* With a change, the job keeps its locks until the claim ends, as a write's does. */
void background_claims_finish(Engine *engine, Job *job, ClaimResult result, gboolean has_failed)
{
    claims_publish(engine, job->id, result);
    if (result.change == NULL)
        conclude(engine, find(engine, job->id), !has_failed);
    if (result.change == NULL || job->claim_state != CLAIM_OPEN)
        jobs_end(engine, job);
    else
        jobs_release_records(engine, job);
}

gboolean background_claims_on_granted(Engine *engine, const Claim *claim)
{
    FOR_EACH (BackgroundClaim, own, engine->background_claims) {
        if (claim->ticket != own->ticket || claim->incarnation != engine->runtime.host.incarnation)
            continue;
        own->position = claim->position;
        if (own->granted_ms != 0) /* A snapshot grants it again. */
            return TRUE;
        own->granted_ms = MAX(engine_now(engine), 1);
        own->kind->add_job(engine, claim, own->owner);
        return TRUE;
    }
    return FALSE;
}

void background_claims_on_ended(Engine *engine, const Claim *claim, GBytes *change)
{
    conclude(engine, find(engine, claim->position), change != NULL);
}

static void give_up_if_stuck(Engine *engine, BackgroundClaim *own)
{
    guint64 position = own->position;
    /* A snapshot may have stood in for the entries that made or ended it. */
    gboolean is_lost = position == 0 ? !outbox_is_pending(engine, own->ticket)
                                     : g_tree_lookup(engine->replicated->claims, &position) == NULL;
    if (!is_lost && (jobs_state_of(engine, position) != OWN_JOB_QUEUED ||
                     !engine_is_due(engine, own->granted_ms + BEHIND_WAIT_MS)))
        return;
    if (position != 0)
        jobs_cancel(engine, position);
    claims_end(engine, position, NULL);
    conclude(engine, own, FALSE);
}

void background_claims_pump(Engine *engine)
{
    for (guint i = engine->background_claims->len; i-- > 0;)
        give_up_if_stuck(engine, engine->background_claims->pdata[i]);
}
