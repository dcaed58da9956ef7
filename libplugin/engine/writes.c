/* Claims for a client's write, watches its deadlines, and gives the client its answer. */
#include "engine/writes.h"

#include "classify/reply.h"
#include "classify/route.h"
#include "engine/claims.h"
#include "engine/inventory_requests.h"
#include "engine/job_kinds.h"
#include "engine/jobs.h"
#include "engine/outbox.h"
#include "engine/outcomes.h"
#include "engine/reservations.h"
#include "work/origin/iceberg_commit.h"
#include "work/write_set.h"

enum {
    BEHIND_WAIT_MS = 2000,  /* How long a zone that lags may keep a claim that others wait for. */
    MAX_LEASES_YIELDED = 3, /* A zone that keeps asking for a partition is not adding it. */
    LOCK_WAIT_MS = 5 * 60 * 1000, /* Well within the 10 minutes that Hive's client waits. */
    LOCK_POLL_MS = 1000,
    BYTES_PER_ORDER_TIMEOUT = 1 << 20,
};

typedef enum {
    WRITE_CLAIMING, /* Its claim is proposed. */
    WRITE_WAITING,  /* Its claim is in the order. */
    WRITE_GRANTED,  /* Its job is queued or running. */
    WRITE_SENT,     /* The metastore may have it. Its change is not agreed yet. */
    WRITE_YIELDING, /* A lookup has met another zone's reservation, and will be made again. */
} Phase;

/* Whether an error's cause is one that a client should wait out. */
typedef enum { LASTING, TRANSIENT } Cause;

typedef struct {
    skep_result_fn done;
    void *argument;
} Waiter;

typedef struct {
    Submission *submission;
    guint64 id;      /* As in its session, or 0. */
    GArray *waiters; /* One for each time that it was submitted. */
    Scope *scope;
    Phase phase;
    guint64 ticket;
    guint64 claim;
    guint64 deadline_ms; /* For getting as far as the metastore. */
    guint64 latest_ms;   /* A copy of files for its objects puts that deadline off until then. */
    guint64 phase_deadline_ms;
    guint64 yields_until_ms; /* Or 0, if it has not begun to. */
    GBytes *reply;
    gboolean awaits_metastore; /* It was sent, and the metastore is away. */
    gboolean may_be_inherited; /* Then another zone can make it, whatever happens here. */
} Write;

struct Writes {
    GTree *by_ticket; /* Owns them. */
    GTree *by_claim;
    GTree *by_id;
    Outcomes *outcomes;
};

static void write_free(Write *write)
{
    submission_unref(write->submission);
    g_array_unref(write->waiters);
    g_tree_unref(write->scope);
    g_bytes_unref(write->reply);
    g_free(write);
}

struct Writes *writes_new(void)
{
    struct Writes *writes = g_new(struct Writes, 1);
    *writes = (struct Writes){number_tree_new(NULL), number_tree_new(NULL), number_tree_new(NULL),
                              outcomes_new()};
    return writes;
}

static Write *write_of(const Engine *engine, guint64 claim)
{
    return g_tree_lookup(engine->writes->by_claim, &claim);
}

/* Lets go of the write's claim, whether it is in the order or still on its way. */
static void detach(Engine *engine, Write *write)
{
    outbox_abandon(engine, write->ticket);
    g_tree_remove(engine->writes->by_ticket, &write->ticket);
    g_tree_remove(engine->writes->by_claim, &write->claim);
    write->claim = 0;
}

static void answer(Engine *engine, Write *write, skep_status status, GBytes *message)
{
    detach(engine, write);
    g_tree_remove(engine->writes->by_id, &write->id);
    if (status == SKEP_OK || status == SKEP_UNKNOWN)
        outcomes_add(engine->writes->outcomes, (Outcome){write->id, status, .answer = message});
    for (guint i = 0; i < write->waiters->len; i++) {
        const Waiter *waiter = &g_array_index(write->waiters, Waiter, i);
        waiter->done(waiter->argument, status, bytes_view(message));
    }
    write_free(write);
}

static GBytes *error_message(const Message *request, skep_status status, const char *why)
{
    g_autofree char *text =
        g_strconcat(status == SKEP_UNKNOWN ? "Skep: the outcome of the write is unknown: "
                                           : "Skep: the write failed and changed nothing: ",
                    why, NULL);
    return reply_error(request, text);
}

static void answer_error(Engine *engine, Write *write, skep_status status, Cause cause,
                         const char *why)
{
    if (status != SKEP_CONFLICT && (write->may_be_inherited || write->submission->first_try != 0))
        status = SKEP_UNKNOWN;
    runtime_log_write(&engine->runtime, SKEP_LOG_WARNING, write->claim, "%s %s: %s",
                      write->submission->request->message->method,
                      status == SKEP_UNKNOWN ? "has an unknown outcome" : "failed", why);
    g_autoptr(GString) text = g_string_new(why);
    if (write->claim != 0)
        g_string_append_printf(text, " (write %" G_GUINT64_FORMAT ")", write->claim);
    if (cause == TRANSIENT)
        g_string_append(text, SKEP_TRANSIENT_SUFFIX);
    g_autoptr(GBytes) message =
        error_message(write->submission->request->message, status, text->str);
    answer(engine, write, status, message);
}

/* For a write that has not begun, and now never will in this zone. */
static void give_up(Engine *engine, Write *write, Cause cause, const char *why)
{
    claims_end(engine, write->claim, NULL);
    answer_error(engine, write, SKEP_UNAVAILABLE, cause, why);
}

static Cause transient_if(gboolean is_transient)
{
    return is_transient ? TRANSIENT : LASTING;
}

static void enter(Engine *engine, Write *write, Phase phase, guint64 allowed_ms)
{
    write->phase = phase;
    write->phase_deadline_ms = engine_now(engine) + allowed_ms;
    engine_wake_soon(engine);
}

static void claim(Engine *engine, Write *write)
{
    const Submission *submission = write->submission;
    Value *terms = fields("vssub", scope_encode(write->scope), submission->session.user,
                          submission->request->message->method,
                          (guint64)engine->runtime.options.claim_lease_ms,
                          request_removes_folders(submission->request));
    Value *commit =
        commit_describe(submission, engine->replicated->rules, engine->runtime.host.zone);
    write->may_be_inherited |= commit != NULL;
    value_set(terms, CLAIM_COMMIT, commit);
    value_set(terms, CLAIM_QUESTION, inventory_requests_question(engine, submission->request));
    if (write->id != 0)
        value_set_u64(terms, CLAIM_WRITE_ID, write->id);
    write->ticket = outbox_propose(engine, PROPOSAL_CLAIM, terms, NULL, NULL);
    g_tree_insert(engine->writes->by_ticket, number_new(write->ticket), write);
    enter(engine, write, WRITE_CLAIMING, engine->runtime.options.order_timeout_ms);
}

static void claim_again(Engine *engine, Write *write)
{
    claims_end(engine, write->claim, NULL);
    detach(engine, write);
    claim(engine, write);
}

static GBytes *find_refusal(const Engine *engine, const Request *request, skep_status *status)
{
    g_autofree char *reason = NULL;
    *status = SKEP_INVALID;
    if (request->method->kind != SKEP_KIND_WRITE &&
        !(request->method->is_lookup && request->subjects->len > 0))
        return error_message(request->message, *status, "this call does not replicate");
    if (route_request(request, engine->replicated->rules, engine->runtime.host.zone,
                      engine->runtime.options.flags, &reason) == SKEP_ROUTE_REFUSE)
        return reply_error(request->message, reason);
    if (request->message->protocol != engine->runtime.host.connector->protocol)
        return error_message(request->message, *status, "it is not in the metastore's protocol");
    *status = SKEP_UNAVAILABLE;
    const char *refusal_reason = engine_refusal_reason(engine);
    return refusal_reason != NULL ? error_message(request->message, *status, refusal_reason) : NULL;
}

static void refuse_malformed(skep_bytes bytes, const GError *error, skep_result_fn done,
                             void *argument)
{
    g_autoptr(Message) header = message_decode_header(bytes, NULL);
    g_autoptr(GBytes) message =
        header != NULL ? error_message(header, SKEP_INVALID, error->message) : g_bytes_new(NULL, 0);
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

void writes_submit(Engine *engine, const skep_session *session, skep_bytes bytes,
                   skep_result_fn done, void *argument)
{
    const Waiter waiter = {done, argument};
    if (join_first_try(engine, session->write_id, waiter))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(Request) request = request_parse(bytes, &error);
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
    *write = (Write){.id = is_lookup ? 0 : session->write_id,
                     .waiters =
                         g_array_append_vals(g_array_new(FALSE, FALSE, sizeof waiter), &waiter, 1),
                     .scope = request_scope(request),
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
    claim(engine, write);
    /* A drop or rename may read a whole table, and would keep other zones' changes waiting. */
    if (!is_lookup && !request_removes_folders(write->submission->request)) {
        g_autoptr(Scope) scope = request_scope(write->submission->request);
        job_read_ahead_start(engine, scope, write->submission);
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
}

Submission *writes_on_claim_granted(Engine *engine, const Claim *claim)
{
    Write *write = write_of(engine, claim->position);
    if (write->phase != WRITE_WAITING)
        return NULL;
    recall_first_try(engine, write);
    if (engine_refusal_reason(engine) != NULL) {
        give_up(engine, write, LASTING, engine_refusal_reason(engine));
        return NULL;
    }
    /* The writers may have changed since the write was routed. */
    g_autoptr(GError) error = NULL;
    if (!route_check_writer(write->submission->request, claim->rules, claim->zone, &error)) {
        claims_end(engine, write->claim, NULL);
        answer_error(engine, write, SKEP_INVALID, LASTING, error->message);
        return NULL;
    }
    if (hides_a_commit(engine, write, claim) ||
        inventory_requests_is_unasked(engine, claim, write->submission->request)) {
        claim_again(engine, write);
        return NULL;
    }
    enter(engine, write, WRITE_GRANTED, BEHIND_WAIT_MS);
    return write->submission;
}

static void on_claim_lost(Engine *engine, Write *write)
{
    if (write->phase == WRITE_SENT)
        answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                     "it outlasted its claim, and may be undone");
    else if (write->phase == WRITE_WAITING ||
             jobs_state_of(engine, write->claim) != OWN_JOB_WORKING)
        claim_again(engine, write);
    /* Otherwise its job is running, and will say how far it got. */
}

void writes_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state, GBytes *change)
{
    if (engine_is_own_zone(engine, claim->zone) &&
        claim->incarnation != engine->runtime.host.incarnation)
        outcomes_add(engine->writes->outcomes,
                     (Outcome){value_field_u64(claim->terms, CLAIM_WRITE_ID),
                               .claim = claim->position, .change = change});
    Write *write = write_of(engine, claim->position);
    if (write == NULL)
        return;
    if (state != CLAIM_CHANGED)
        on_claim_lost(engine, write);
    else if (write->reply != NULL)
        answer(engine, write, SKEP_OK, write->reply);
    else if (write->submission->first_try != 0)
        answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                     "the zone's host stopped in mid-write, and a second try did not succeed");
    else
        answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                     "the metastore did not answer; read the object to see what it did");
}

static void note_sent(Engine *engine, const Work *work, GBytes *reply, gsize change_size)
{
    Write *write = write_of(engine, work->claim);
    if (write == NULL)
        return;
    gboolean is_metastore_back = write->awaits_metastore && !work->is_unreachable;
    if (write->phase != WRITE_SENT || change_size > 0 || is_metastore_back)
        enter(engine, write, WRITE_SENT,
              engine->runtime.options.order_timeout_ms *
                  (1 + change_size / BYTES_PER_ORDER_TIMEOUT));
    g_bytes_unref(write->reply);
    write->reply = image_ref(reply);
    write->awaits_metastore = work->is_unreachable;
    if (g_tree_lookup(engine->replicated->claims, &write->claim) == NULL)
        on_claim_lost(engine, write);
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
        give_up(engine, write, TRANSIENT, "another zone is still inserting into that partition");
        return TRUE;
    }
    claims_end(engine, write->claim, NULL);
    g_tree_remove(engine->writes->by_claim, &write->claim);
    write->claim = 0;
    write->deadline_ms = now + engine->runtime.options.claim_wait_ms;
    enter(engine, write, WRITE_YIELDING, reserved == RESERVED_BY_LOCK ? LOCK_POLL_MS : TICK_MS);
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
    claims_publish(
        engine, work->base.claim,
        (ClaimResult){work->change, work->commit.has_landed, NULL, work->gaps, work->conflicts});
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
        answer_error(engine, write, SKEP_CONFLICT, LASTING, work->error->message);
        return;
    }
    if (work->wider_scope == NULL) {
        give_up(engine, write, transient_if(work->is_unreachable), work->error->message);
        return;
    }
    scope_add_all(write->scope, work->wider_scope);
    claim_again(engine, write);
}

gboolean writes_await(const Engine *engine, guint64 claim)
{
    return write_of(engine, claim) != NULL;
}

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
        give_up(engine, write, transient_if(engine->stale_reason == NULL && engine->is_unreachable),
                why);
    else
        claim_again(engine, write);
}

static void check_claiming(Engine *engine, Write *write)
{
    if (engine_now(engine) < write->phase_deadline_ms)
        return;
    if (engine->is_paused || engine->replicated->last.position < engine->head)
        give_up(engine, write, TRANSIENT, "this zone is catching up with the others");
    else
        give_up(engine, write, LASTING, "the zones' order did not take its claim in time");
}

static void check_waiting(Engine *engine, Write *write, const Claim *held)
{
    guint64 now = engine_now(engine);
    /* A claim is renewed well within its lease, so silence means that the order is away. */
    guint64 silence =
        engine->runtime.options.claim_lease_ms + engine->runtime.options.order_timeout_ms;
    if (now >= write->deadline_ms)
        give_up(engine, write, transient_if(engine->is_unreachable),
                "other writes to the same objects did not finish in time");
    else if (now - held->leased_ms >= silence)
        give_up(engine, write, LASTING, "the zones' order does not answer");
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
        answer_error(engine, write, SKEP_UNKNOWN, TRANSIENT,
                     "it was sent to the metastore, which has stopped answering");
    else
        answer_error(engine, write, SKEP_UNKNOWN, LASTING,
                     "it was sent to the metastore, but its result was not agreed in time");
}

static void check_yielding(Engine *engine, Write *write)
{
    if (engine_now(engine) >= write->phase_deadline_ms)
        claim_again(engine, write);
}

/* A copy ends by itself, so it is worth a longer wait than a fault is. FALSE if that is over. */
static gboolean wait_for_copy(Engine *engine, Write *write)
{
    guint64 now = engine_now(engine);
    if ((write->phase != WRITE_WAITING && write->phase != WRITE_GRANTED) ||
        now < write->deadline_ms || !jobs_are_copying_for(engine, write->scope))
        return TRUE;
    write->deadline_ms = now + BEHIND_WAIT_MS;
    if (now < write->latest_ms || !jobs_cancel(engine, write->claim))
        return TRUE;
    give_up(engine, write, TRANSIENT, "this zone is still copying the files of an earlier change");
    return FALSE;
}

static void check_deadlines(Engine *engine, Write *write)
{
    if (!wait_for_copy(engine, write))
        return;
    const Claim *held = g_tree_lookup(engine->replicated->claims, &write->claim);
    if (write->phase == WRITE_CLAIMING)
        check_claiming(engine, write);
    else if (write->phase == WRITE_YIELDING)
        check_yielding(engine, write);
    else if (held == NULL)
        on_claim_lost(engine, write);
    else if (write->phase == WRITE_WAITING)
        check_waiting(engine, write, held);
    else if (write->phase == WRITE_GRANTED)
        check_queued(engine, write, held);
    else
        check_sent(engine, write);
}

static void end_early(Engine *engine, Write *write, Cause cause, const char *why)
{
    gboolean may_land = write->phase == WRITE_SENT ||
                        (write->phase == WRITE_GRANTED && !jobs_cancel(engine, write->claim));
    answer_error(engine, write, may_land ? SKEP_UNKNOWN : SKEP_UNAVAILABLE, cause, why);
}

void writes_tick(Engine *engine)
{
    g_autoptr(GPtrArray) writes = tree_values(engine->writes->by_ticket);
    FOR_EACH (Write, write, writes) {
        if (engine->halt_reason != NULL)
            end_early(engine, write, LASTING, engine->halt_reason);
        else
            check_deadlines(engine, write);
    }
    if (g_tree_nnodes(engine->writes->by_ticket) > 0)
        engine_wake_soon(engine);
}

void writes_free(Engine *engine)
{
    g_autoptr(GPtrArray) writes = tree_values(engine->writes->by_ticket);
    FOR_EACH (Write, write, writes)
        end_early(engine, write, TRANSIENT, "the zone's host is stopping");
    g_tree_unref(engine->writes->by_ticket);
    g_tree_unref(engine->writes->by_claim);
    g_tree_unref(engine->writes->by_id);
    outcomes_free(engine->writes->outcomes);
    g_free(engine->writes);
}
