/* Looks at each open write's deadlines, by its phase. */
#include "engine/write_deadlines.h"

#include "engine/claims.h"
#include "engine/jobs.h"
#include "engine/write_claims.h"

/* Why a write whose job has not begun is to fail, or NULL. */
static char *find_why_to_fail(const Engine *engine, const Write *write, guint64 now)
{
    if (engine->stale_reason != NULL)
        return g_strdup(engine->stale_reason);
    char *delay = now >= write->deadline_ms ? jobs_explain_delay(engine, write->claim) : NULL;
    if (delay != NULL)
        return delay;
    if (now >= write->phase_deadline_ms && engine->is_unreachable)
        return g_strdup("this zone's metastore does not answer");
    return now >= write->deadline_ms ? g_strdup("this zone is still applying earlier changes")
                                     : NULL;
}

static void check_queued(Engine *engine, Write *write, const Claim *held)
{
    guint64 now = engine_now(engine);
    g_autofree char *why = find_why_to_fail(engine, write, now);
    gboolean must_yield = now >= write->phase_deadline_ms && lock_is_awaited(held->lock);
    if ((why == NULL && !must_yield) || !jobs_cancel(engine, write->claim))
        return;
    if (why != NULL)
        write_give_up(engine, write,
                      transient_if(engine->stale_reason == NULL && engine->is_unreachable), why);
    else
        write_claim_again(engine, write);
}

static void check_claiming(Engine *engine, Write *write)
{
    if (engine_now(engine) < write->phase_deadline_ms)
        return;
    if (engine->is_paused || engine->replicated->last.position < engine->head)
        write_give_up(engine, write, TRANSIENT, "this zone is catching up with the others");
    else
        write_give_up(engine, write, LASTING, "the zones' order did not take its claim in time");
}

static void check_waiting(Engine *engine, Write *write, const Claim *held)
{
    guint64 now = engine_now(engine);
    /* A claim is renewed well within its lease, so silence means that the order is away. */
    guint64 silence =
        engine->runtime.options.claim_lease_ms + engine->runtime.options.order_timeout_ms;
    if (now >= write->deadline_ms)
        write_give_up(engine, write, transient_if(engine->is_unreachable),
                      "other writes to the same objects did not finish in time");
    else if (now - held->leased_ms >= silence)
        write_give_up(engine, write, LASTING, "the zones' order does not answer");
}

/* A client that had the metastore's reply directly would not mind its restart just afterwards. */
static void check_sent(Engine *engine, Write *write)
{
    guint64 now = engine_now(engine);
    gboolean is_worth_waiting =
        write->awaits_metastore && write->reply != NULL && now < write->deadline_ms;
    if (now < write->phase_deadline_ms || is_worth_waiting)
        return;
    if (write->awaits_metastore)
        write_answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                           "it was sent to the metastore, which has stopped answering");
    else
        write_answer_error(engine, write, SKEP_UNKNOWN, LASTING,
                           "it was sent to the metastore, but its result was not agreed in time");
}

static void check_yielding(Engine *engine, Write *write)
{
    if (engine_now(engine) >= write->phase_deadline_ms)
        write_claim_again(engine, write);
}

/* Whether the claims ahead of it are ending, or their zones are still at work on them. */
static gboolean is_queue_moving(Engine *engine, Write *write, const Claim *held)
{
    guint ahead = 0;
    if (!claims_ahead_are_renewed(engine, held, &ahead))
        return FALSE;
    if (ahead < write->claims_ahead)
        write->latest_ms = engine_now(engine) + LOCK_WAIT_MS;
    write->claims_ahead = ahead;
    return engine_now(engine) < write->latest_ms;
}

/* Puts off the deadline of a write that is only waiting its turn. FALSE if that has ended it. */
static gboolean wait_for_turn(Engine *engine, Write *write, const Claim *held)
{
    guint64 now = engine_now(engine);
    if ((write->phase != WRITE_WAITING && write->phase != WRITE_GRANTED) || held == NULL ||
        now < write->deadline_ms)
        return TRUE;
    gboolean awaits_copy = jobs_are_copying_for(engine, write->scope);
    if (awaits_copy || (write->phase == WRITE_WAITING ? is_queue_moving(engine, write, held)
                                                      : jobs_are_moving_for(engine, write->claim)))
        write->deadline_ms = now + BEHIND_WAIT_MS;
    if (!awaits_copy || now < write->latest_ms || !jobs_cancel(engine, write->claim))
        return TRUE;
    write_give_up(engine, write, TRANSIENT,
                  "this zone is still copying the files of an earlier change");
    return FALSE;
}

static void check_deadlines(Engine *engine, Write *write)
{
    const Claim *held = g_tree_lookup(engine->replicated->claims, &write->claim);
    if (write->phase == WRITE_HELD || !wait_for_turn(engine, write, held))
        return;
    if (write->phase == WRITE_CLAIMING)
        check_claiming(engine, write);
    else if (write->phase == WRITE_YIELDING)
        check_yielding(engine, write);
    else if (held == NULL)
        write_on_claim_lost(engine, write);
    else if (write->phase == WRITE_WAITING)
        check_waiting(engine, write, held);
    else if (write->phase == WRITE_GRANTED)
        check_queued(engine, write, held);
    else
        check_sent(engine, write);
}

void write_end_early(Engine *engine, Write *write, Cause cause, const char *why)
{
    gboolean may_land = write->phase == WRITE_SENT ||
                        (write->phase == WRITE_GRANTED && !jobs_cancel(engine, write->claim));
    write_answer_error(engine, write, may_land ? SKEP_UNKNOWN : SKEP_UNAVAILABLE, cause, why);
}

void write_deadlines_tick(Engine *engine)
{
    g_autoptr(GPtrArray) writes = tree_values(engine->writes->leaders);
    FOR_EACH (Write, write, writes) {
        if (engine->halt_reason != NULL)
            write_end_early(engine, write, LASTING, engine->halt_reason);
        else
            check_deadlines(engine, write);
    }
    if (g_tree_nnodes(engine->writes->leaders) > 0)
        engine_wake_soon(engine);
}
