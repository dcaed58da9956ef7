/* Proposes the entries that end, renew, expire or answer a claim. */
#include "engine/claims.h"

#include "engine/jobs.h"
#include "engine/outbox.h"
#include "match/zones.h"

/*
 * Expiry makes the origin undo its write, so a claim that holds nobody up is given far longer: its
 * zone may come back and publish.
 */
enum { RENEWALS_PER_LEASE = 3, LEASES_WHEN_UNAWAITED = 100 };
enum { LEASES_UNTIL_ABANDONED = 2 }; /* By then another zone would have expired it, if any could. */

guint64 claims_publish(Engine *engine, guint64 position, ClaimResult result)
{
    Claim *claim = g_tree_lookup(engine->replicated->claims, &position);
    if (claim == NULL || claim->is_being_ended)
        return 0;
    claim->is_being_ended = TRUE;
    const ReplicatedState *replicated = engine->replicated;
    Value *body = fields("uvbvv", position, value_new_bytes(result.change), result.commit_landed,
                         value_copy(result.reserved),
                         incomplete_select_updates(replicated->incomplete, result.gaps));
    value_set(body, CHANGE_CONFLICTS,
              conflict_list_select_updates(replicated->conflicts, result.conflicts));
    value_set(body, CHANGE_TERMS, value_copy(result.terms));
    if (result.asks_for_lease)
        value_set_bool(body, CHANGE_OPENS_LEASE, TRUE);
    return outbox_propose(engine, PROPOSAL_CHANGE, body, NULL, NULL);
}

void claims_end(Engine *engine, guint64 position, GBytes *change)
{
    claims_publish(engine, position, (ClaimResult){.change = change});
}

void claims_answer(Engine *engine, guint64 position, GBytes *answer, const Value *gaps,
                   GBytes *actions)
{
    outbox_propose(engine, PROPOSAL_ANSWER,
                   fields("uvvv", position, value_new_bytes(answer), value_copy(gaps),
                          value_new_bytes(actions)),
                   NULL, NULL);
}

/* Whoever expires a commit's claim inherits the commit. */
static gboolean could_inherit(const Engine *engine, const Claim *claim)
{
    const char *zones = value_field_text(value_field(claim->terms, CLAIM_COMMIT), COMMIT_ZONES);
    return zones == NULL ||
           (zones_include(zones, engine->runtime.host.zone) && engine->stale_reason == NULL);
}

static guint64 lease_of(const Claim *claim)
{
    return value_field_u64(claim->terms, CLAIM_LEASE_MS);
}

gboolean claims_ahead_are_renewed(const Engine *engine, const Claim *claim, guint *count)
{
    g_autoptr(Scope) awaited = scope_new();
    scope_add_all(awaited, claim->scope);
    for (GTreeNode *node = g_tree_node_last(engine->replicated->claims); node != NULL;
         node = g_tree_node_previous(node)) {
        const Claim *other = g_tree_node_value(node);
        if (other->rank >= claim->rank || !scope_conflicts(other->scope, awaited))
            continue;
        if (engine_now(engine) - other->leased_ms >= LEASES_UNTIL_ABANDONED * lease_of(other))
            return FALSE;
        scope_add_all(awaited, other->scope);
        ++*count;
    }
    return TRUE;
}

static void expire_if_overdue(Engine *engine, Claim *claim)
{
    guint64 allowed = lease_of(claim) * (lock_is_awaited(claim->lock) ? 1 : LEASES_WHEN_UNAWAITED);
    if (claim->is_being_ended || !engine_is_current(engine) || !could_inherit(engine, claim) ||
        engine_now(engine) - claim->leased_ms < allowed)
        return;
    claim->is_being_ended = TRUE;
    outbox_propose(engine, PROPOSAL_EXPIRE, fields("uu", claim->position, claim->renewals), NULL,
                   NULL);
}

/* Whether the claim is due to be renewed. One whose metastore is away is left to expire. */
static gboolean is_renewal_due(Engine *engine, const Claim *claim, gboolean is_awaited)
{
    OwnJobState job = jobs_state_of(engine, claim->position);
    if (job == OWN_JOB_NONE && !is_awaited) {
        claims_end(engine, claim->position, NULL);
        return FALSE;
    }
    return job != OWN_JOB_STALLED &&
           engine_now(engine) - claim->leased_ms >= lease_of(claim) / RENEWALS_PER_LEASE;
}

void claims_tick(Engine *engine, gboolean (*is_awaited_here)(const Engine *engine, guint64 claim))
{
    if (g_tree_nnodes(engine->replicated->claims) == 0)
        return;
    engine_wake_soon(engine);
    if (!engine->has_joined)
        return;
    g_autoptr(Value) due = value_new_list(T_I64);
    FOR_EACH_NODE (node, engine->replicated->claims) {
        Claim *claim = g_tree_node_value(node);
        if (!engine_is_own_zone(engine, claim->zone))
            expire_if_overdue(engine, claim);
        else if (is_renewal_due(engine, claim, is_awaited_here(engine, claim->position)))
            value_append(due, value_new_integer(T_I64, (gint64)claim->position));
    }
    if (value_count(due) > 0 && !outbox_is_pending(engine, engine->renewal_ticket))
        engine->renewal_ticket =
            outbox_propose(engine, PROPOSAL_RENEW, fields("v", g_steal_pointer(&due)), NULL, NULL);
}
