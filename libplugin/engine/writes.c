/* Takes in a client's write, and moves it on as its claim and its job report. */
#include "engine/writes.h"

#include "classify/reply.h"
#include "classify/route.h"
#include "engine/claims.h"
#include "engine/inventory_requests.h"
#include "engine/job_kinds.h"
#include "engine/jobs.h"
#include "engine/leases.h"
#include "engine/reservations.h"
#include "engine/write_claims.h"
#include "engine/write_deadlines.h"
#include "engine/write_joins.h"
#include "work/origin/iceberg_commit.h"
#include "work/write_set.h"

enum {
    MAX_LEASES_YIELDED = 3, /* A zone that keeps asking for a partition is not adding it. */
    LOCK_POLL_MS = 1000,
    FOLLOW_WAIT_MS = 3000,
    BYTES_PER_ORDER_TIMEOUT = 1 << 20,
};

struct Writes *writes_new(void)
{
    struct Writes *writes = g_new(struct Writes, 1);
    *writes = (struct Writes){.leaders = number_tree_new(NULL),
                              .by_ticket = number_tree_new(NULL),
                              .by_claim = number_tree_new(NULL),
                              .by_id = number_tree_new(NULL),
                              .joinable = g_hash_table_new(g_str_hash, g_str_equal),
                              .outcomes = outcomes_new()};
    return writes;
}

static GBytes *find_refusal(const Engine *engine, const Request *request, skep_status *status)
{
    g_autofree char *reason = NULL;
    *status = SKEP_INVALID;
    if (request->method->kind != SKEP_KIND_WRITE &&
        !(request->method->is_lookup && request->subjects->len > 0))
        return write_error_message(request->message, *status, "this call does not replicate");
    if (route_request(request, engine->replicated->rules, engine->runtime.host.zone,
                      engine->runtime.options.flags, &reason) == SKEP_ROUTE_REFUSE)
        return reply_error(request->message, reason);
    if (request->message->protocol != engine->runtime.host.connector->protocol)
        return write_error_message(request->message, *status,
                                   "it is not in the metastore's protocol");
    *status = SKEP_UNAVAILABLE;
    const char *refusal_reason = engine_refusal_reason(engine);
    return refusal_reason != NULL ? write_error_message(request->message, *status, refusal_reason)
                                  : NULL;
}

static void refuse_malformed(skep_bytes bytes, const GError *error, skep_result_fn done,
                             void *argument)
{
    g_autoptr(Message) header = message_decode_header(bytes, NULL);
    g_autoptr(GBytes) message = header != NULL
                                    ? write_error_message(header, SKEP_INVALID, error->message)
                                    : g_bytes_new(NULL, 0);
    done(argument, SKEP_INVALID, bytes_view(message));
}

/* Whether this host has had the write before. The waiter then gets the same answer. */
static gboolean join_first_try(Engine *engine, guint64 id, Waiter waiter)
{
    const Write *open = g_tree_lookup(engine->writes->by_id, &id);
    const Outcome *ended = outcomes_find(engine->writes->outcomes, id);
    if (open != NULL)
        g_array_append_val(open->waiters, waiter);
    else if (ended != NULL && ended->answer != NULL)
        waiter.done(waiter.argument, ended->status, bytes_view(ended->answer));
    return open != NULL || (ended != NULL && ended->answer != NULL);
}

static guint64 time_ago(guint64 now_ms, guint64 age_ms)
{
    return age_ms == 0 ? 0 : now_ms + 1 - MIN(age_ms, now_ms);
}

static gboolean is_held_back(Engine *engine, const Write *write)
{
    guint wait_ms = MIN(FOLLOW_WAIT_MS, engine->runtime.options.order_timeout_ms / 2);
    return engine->follower_hooks != NULL && engine_now(engine) < write->came_ms + wait_ms &&
           engine->follower_hooks->holds_back(engine, write->submission->request, write->came_ms);
}

static void begin(Engine *engine, Write *write)
{
    const Claim *lease = write_take_lease(engine, write);
    if (lease != NULL) {
        job_write_start(engine, lease);
        jobs_pump(engine);
        return;
    }
    write_claim(engine, write);
    /* A drop or rename may read a whole table, and would keep other zones' changes waiting. */
    const Request *request = write->submission->request;
    if (!request->method->is_lookup && !request_removes_folders(request)) {
        g_autoptr(Scope) scope = request_scope(request);
        job_read_ahead_start(engine, scope, write->submission);
    }
}

void writes_submit(Engine *engine, const skep_session *session, skep_bytes bytes,
                   skep_result_fn done, void *argument)
{
    const Waiter waiter = {done, argument};
    if (join_first_try(engine, session->write_id, waiter))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(Request) request = request_outline(bytes, &error);
    if (request == NULL) {
        refuse_malformed(bytes, error, done, argument);
        return;
    }
    skep_status status = SKEP_OK;
    g_autoptr(GBytes) refusal = find_refusal(engine, request, &status);
    if (refusal != NULL) {
        done(argument, status, bytes_view(refusal));
        return;
    }
    gboolean is_lookup = request->method->is_lookup; /* Which may as well be made twice. */
    Write *write = g_new(Write, 1);
    *write = (Write){.number = ++engine->writes->count,
                     .followers = g_ptr_array_new(),
                     .id = is_lookup ? 0 : session->write_id,
                     .waiters =
                         g_array_append_vals(g_array_new(FALSE, FALSE, sizeof waiter), &waiter, 1),
                     .scope = request_scope(request),
                     .came_ms = engine_now(engine),
                     .latest_ms = engine_now(engine) + LOCK_WAIT_MS,
                     .deadline_ms = engine_now(engine) + engine->runtime.options.claim_wait_ms};
    write->submission = request_normalize(request)
                            ? submission_encode(g_steal_pointer(&request), session)
                            : submission_new(g_steal_pointer(&request), bytes, session);
    guint64 now_ms = engine_now(engine); /* Once, as equal ages must give equal times. */
    write->submission->read = (ReadTimes){time_ago(now_ms, session->oldest_read_age_ms),
                                          time_ago(now_ms, session->newest_read_age_ms)};
    if (write->id != 0)
        g_tree_insert(engine->writes->by_id, number_new(write->id), write);
    if (is_held_back(engine, write)) {
        g_tree_insert(engine->writes->leaders, number_new(write->number), write);
        write_enter(engine, write, WRITE_HELD, FOLLOW_WAIT_MS);
        engine->writes->any_is_held = TRUE;
    } else if (!write_follow(engine, write)) {
        begin(engine, write);
    }
}

void writes_resume_held(Engine *engine)
{
    if (!engine->writes->any_is_held)
        return;
    engine->writes->any_is_held = FALSE;
    g_autoptr(GPtrArray) writes = tree_values(engine->writes->leaders);
    FOR_EACH (Write, write, writes) {
        if (write->phase == WRITE_HELD && !is_held_back(engine, write)) {
            write_claim(engine, write);
            /* Without a majority it must still fail within the order's timeout. */
            write->phase_deadline_ms = write->came_ms + engine->runtime.options.order_timeout_ms;
        }
        engine->writes->any_is_held |= write->phase == WRITE_HELD;
    }
}

void writes_on_claim_leased(Engine *engine, const Claim *claim)
{
    Write *write = claim->incarnation == engine->runtime.host.incarnation
                       ? g_tree_lookup(engine->writes->by_ticket, &claim->ticket)
                       : NULL;
    if (write == NULL || write->phase != WRITE_CLAIMING)
        return;
    write->claim = claim->position;
    write->phase = WRITE_WAITING;
    g_tree_insert(engine->writes->by_claim, number_new(write->claim), write);
}

/* A host that has just started may make the claim before it knows the rules. */
static gboolean hides_a_commit(const Engine *engine, const Write *write, const Claim *claim)
{
    if (value_field(claim->terms, CLAIM_COMMIT) != NULL)
        return FALSE;
    g_autoptr(Value) commit =
        commit_describe(write->submission, claim->rules, engine->runtime.host.zone);
    return commit != NULL;
}

/* An earlier host's claim for the write came first, so it has ended by the time of this grant. */
static void recall_first_try(const Engine *engine, const Write *write)
{
    const Outcome *earlier = outcomes_find(engine->writes->outcomes, write->id);
    if (earlier == NULL || write->submission->first_try != 0)
        return;
    write->submission->first_try = earlier->claim;
    write->submission->first_change = image_ref(earlier->change);
    write->submission->changed_under = earlier->changed_under;
}

Submission *writes_on_claim_granted(Engine *engine, const Claim *claim)
{
    Write *write = write_of(engine, claim->position);
    if (write->phase != WRITE_WAITING)
        return NULL;
    recall_first_try(engine, write);
    if (engine_refusal_reason(engine) != NULL) {
        write_give_up(engine, write, LASTING, engine_refusal_reason(engine));
        return NULL;
    }
    /* The writers may have changed since the write was routed. */
    g_autoptr(GError) error = NULL;
    if (!route_check_writer(write->submission->request, claim->rules, claim->zone, &error)) {
        claims_end(engine, write->claim, NULL);
        write_answer_error(engine, write, SKEP_INVALID, LASTING, error->message);
        return NULL;
    }
    if (hides_a_commit(engine, write, claim) ||
        inventory_requests_is_unasked(engine, claim, write->submission->request)) {
        write_claim_again(engine, write);
        return NULL;
    }
    write_enter(engine, write, WRITE_GRANTED, BEHIND_WAIT_MS);
    write->deadline_ms = MAX(write->deadline_ms, write->phase_deadline_ms);
    return write->submission;
}

Submission *writes_on_job_begun(Engine *engine, guint64 position, Value **late_terms)
{
    Write *write = write_of(engine, position);
    const Claim *claim = g_tree_lookup(engine->replicated->claims, &position);
    if (write == NULL || claim == NULL)
        return NULL;
    Submission *joined = write_join(engine, write);
    *late_terms = write_late_terms(write, claim);
    return joined;
}

void writes_recall(Engine *engine, const Value *terms, guint64 claim, GBytes *change)
{
    Outcomes *outcomes = engine->writes->outcomes;
    Outcome outcome = {value_field_u64(terms, CLAIM_WRITE_ID), .claim = claim, .change = change};
    outcomes_add(outcomes, outcome);
    FOR_EACH_VALUE (id, value_field(terms, CLAIM_WRITE_IDS)) {
        outcome.write_id = (guint64)value_integer(id);
        outcomes_add(outcomes, outcome);
    }
}

void writes_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state, GBytes *change)
{
    if (engine_is_own_zone(engine, claim->zone) &&
        claim->incarnation != engine->runtime.host.incarnation)
        writes_recall(engine, claim->terms, claim->position, change);
    Write *write = write_of(engine, claim->position);
    if (write == NULL)
        return;
    if (state != CLAIM_CHANGED)
        write_on_claim_lost(engine, write);
    else if (write->reply != NULL && write->followers->len > 0)
        write_answer_joined(engine, write, change);
    else if (write->reply != NULL)
        write_answer(engine, write, SKEP_OK, write->reply);
    else if (write->submission->first_try != 0)
        write_answer_error(
            engine, write, SKEP_UNKNOWN, TRANSIENT,
            "the zone's host stopped in mid-write, and a second try did not succeed");
    else
        write_answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                           "the metastore did not answer; read the object to see what it did");
}

static void note_sent(Engine *engine, const Work *work, GBytes *reply, gsize change_size)
{
    Write *write = write_of(engine, work->claim);
    if (write == NULL)
        return;
    gboolean is_metastore_back = write->awaits_metastore && !work->is_unreachable;
    if (write->phase != WRITE_SENT || change_size > 0 || is_metastore_back)
        write_enter(engine, write, WRITE_SENT,
                    engine->runtime.options.order_timeout_ms *
                        (1 + change_size / BYTES_PER_ORDER_TIMEOUT));
    g_bytes_unref(write->reply);
    write->reply = image_ref(reply);
    write->awaits_metastore = work->is_unreachable;
    if (g_tree_lookup(engine->replicated->claims, &write->claim) == NULL)
        write_on_claim_lost(engine, write);
}

/* Whether the lookup's answer is put off for another zone's reservation. */
static gboolean yield_to_reservation(Engine *engine, const LookupWork *work)
{
    Write *write = write_of(engine, work->base.claim);
    Reserved reserved = reservations_find(engine, work->missing);
    if (write == NULL || reserved == RESERVED_BY_NONE)
        return FALSE;
    guint64 now = engine_now(engine);
    if (write->yields_until_ms == 0)
        write->yields_until_ms =
            now + MAX_LEASES_YIELDED * (guint64)engine->runtime.options.claim_lease_ms;
    if (now >= write->yields_until_ms && reserved != RESERVED_BY_LOCK)
        return FALSE;
    if (now >= write->yields_until_ms + LOCK_WAIT_MS) {
        write_give_up(engine, write, TRANSIENT,
                      "another zone is still inserting into that partition");
        return TRUE;
    }
    claims_end(engine, write->claim, NULL);
    g_tree_remove(engine->writes->by_claim, &write->claim);
    write->claim = 0;
    write->deadline_ms = now + engine->runtime.options.claim_wait_ms;
    write_enter(engine, write, WRITE_YIELDING,
                reserved == RESERVED_BY_LOCK ? LOCK_POLL_MS : TICK_MS);
    return TRUE;
}

void writes_on_looked_up(Engine *engine, const LookupWork *work)
{
    if (yield_to_reservation(engine, work))
        return;
    reservations_follow(engine, work);
    claims_publish(engine, work->base.claim, (ClaimResult){.reserved = work->missing});
    note_sent(engine, &work->base, work->reply, 0);
}

void writes_on_published(Engine *engine, const WriteWork *work)
{
    inventory_requests_on_published(engine, work);
    const Write *write = write_of(engine, work->base.claim);
    gboolean asks_for_lease = write != NULL && write_has_plain_claim(engine, write) &&
                              leases_is_worthwhile(engine, write->claim);
    guint64 ticket =
        claims_publish(engine, work->base.claim,
                       (ClaimResult){work->change, work->commit.has_landed, NULL, work->gaps,
                                     work->conflicts, work->base.progress.terms, asks_for_lease});
    if (asks_for_lease)
        leases_on_asked(engine, write->scope, ticket);
    note_sent(engine, &work->base, work->reply,
              work->change != NULL ? g_bytes_get_size(work->change) : 0);
}

void writes_on_stalled(Engine *engine, const WriteWork *work)
{
    note_sent(engine, &work->base, work->reply, 0);
}

void writes_on_refused(Engine *engine, const Work *work, gboolean is_stale_commit)
{
    claims_end(engine, work->claim, NULL);
    Write *write = write_of(engine, work->claim);
    if (write == NULL)
        return;
    if (is_stale_commit) { /* No try of it has landed or can, in any zone. */
        write_answer_error(engine, write, SKEP_CONFLICT, LASTING, work->error->message);
        return;
    }
    if (work->wider_scope == NULL && write->followers->len > 0 && !work->is_unreachable) {
        write_claim_again(engine, write); /* The cause may concern only one of them. */
        write_disband(engine, write);
        return;
    }
    if (work->wider_scope == NULL) {
        write_give_up(engine, write, transient_if(work->is_unreachable), work->error->message);
        return;
    }
    scope_add_all(write->scope, work->wider_scope);
    write_claim_again(engine, write);
}

gboolean writes_await(const Engine *engine, guint64 claim)
{
    return write_of(engine, claim) != NULL;
}

void writes_tick(Engine *engine)
{
    write_deadlines_tick(engine);
}

void writes_free(Engine *engine)
{
    g_autoptr(GPtrArray) writes = tree_values(engine->writes->leaders);
    FOR_EACH (Write, write, writes)
        write_end_early(engine, write, TRANSIENT, "the zone's host is stopping");
    g_tree_unref(engine->writes->leaders);
    g_hash_table_unref(engine->writes->joinable);
    g_tree_unref(engine->writes->by_ticket);
    g_tree_unref(engine->writes->by_claim);
    g_tree_unref(engine->writes->by_id);
    outcomes_free(engine->writes->outcomes);
    g_free(engine->writes);
}
