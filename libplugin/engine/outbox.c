/* Cuts proposals into chunks, sends them to the order, and retries with a backoff. */
#include "engine/outbox.h"

#include "common/backoff.h"

enum { FIRST_RETRY_MS = 50, LONGEST_RETRY_MS = 800, CHUNKS_IN_FLIGHT = 4 };

typedef enum { CHUNK_DUE, CHUNK_SENT, CHUNK_AGREED } ChunkState;

typedef struct {
    guint64 ticket;
    GBytes *bytes;
    guint32 chunks;
    guint8 *states;
    guint in_flight;
    guint64 retry_ms; /* While it backs off after a failure, or 0. */
    Backoff backoff;
    ProposalTaken taken;
    void *argument;
} Proposal;

typedef struct {
    guint64 ticket;
    guint32 chunk;
    guint64 generation;
} Attempt;

struct Outbox {
    GTree *proposals; /* By ticket. */
    GTree *attempts;  /* By the id that the host has. */
    guint64 last_ticket;
    guint64 last_id;
    guint64 join_ticket;
};

static void proposal_free(Proposal *proposal)
{
    g_bytes_unref(proposal->bytes);
    g_free(proposal->states);
    g_free(proposal);
}

struct Outbox *outbox_new(void)
{
    struct Outbox *outbox = g_new0(struct Outbox, 1);
    outbox->proposals = number_tree_new((GDestroyNotify)proposal_free);
    outbox->attempts = number_tree_new(g_free);
    return outbox;
}

void outbox_free(struct Outbox *outbox)
{
    g_tree_unref(outbox->proposals);
    g_tree_unref(outbox->attempts);
    g_free(outbox);
}

static gsize chunk_size(const Engine *engine)
{
    return engine->runtime.host.max_entry_size - ENTRY_OVERHEAD;
}

/* Until it has seen its own join, a zone may not know of every member. */
static Format format_to_write(const Engine *engine)
{
    return engine->has_joined ? replicated_common_format(engine->replicated)
                              : engine->replicated->rules->format;
}

static void send_chunk(Engine *engine, Proposal *proposal, guint32 chunk)
{
    struct Outbox *outbox = engine->outbox;
    const skep_host *host = &engine->runtime.host;
    skep_bytes whole = bytes_view(proposal->bytes);
    gsize start = chunk * chunk_size(engine);
    Entry entry = {
        .format = format_to_write(engine),
        .zone = host->zone,
        .incarnation = host->incarnation,
        .ticket = proposal->ticket,
        .floor = number_key(g_tree_node_first(outbox->proposals)),
        .generation = engine->identity.generation,
        .read_position = engine->replicated->last.position,
        .read_count = engine->replicated->count,
        .chunk = chunk,
        .chunks = proposal->chunks,
        .payload = {(const char *)whole.data + start, MIN(chunk_size(engine), whole.size - start)}};
    g_autoptr(GBytes) bytes = entry_encode(&entry);
    Attempt attempt = {proposal->ticket, chunk, entry.generation};
    g_tree_insert(outbox->attempts, number_new(++outbox->last_id),
                  g_memdup2(&attempt, sizeof attempt));
    proposal->states[chunk] = CHUNK_SENT;
    proposal->in_flight++;
    host->propose(host->context, outbox->last_id, bytes_view(bytes));
}

/* A few at a time, so that a large change holds up no other table's entries. */
static void send_due_chunks(Engine *engine, Proposal *proposal)
{
    if (engine->halt_reason != NULL || proposal->retry_ms != 0)
        return;
    for (guint32 i = 0; i < proposal->chunks && proposal->in_flight < CHUNKS_IN_FLIGHT; i++) {
        if (proposal->states[i] == CHUNK_DUE)
            send_chunk(engine, proposal, i);
    }
}

guint64 outbox_propose(Engine *engine, ProposalKind kind, Value *body, ProposalTaken taken,
                       void *argument)
{
    g_autoptr(Value) wrapped = value_new_struct();
    value_set(wrapped, (int)kind, body);
    Proposal *proposal = g_new(Proposal, 1);
    *proposal = (Proposal){.ticket = ++engine->outbox->last_ticket,
                           .bytes = struct_encode(SKEP_PROTOCOL_COMPACT, wrapped),
                           .backoff = {.first = FIRST_RETRY_MS, .longest = LONGEST_RETRY_MS},
                           .taken = taken,
                           .argument = argument};
    proposal->chunks = (guint32)((g_bytes_get_size(proposal->bytes) - 1) / chunk_size(engine) + 1);
    proposal->states = g_new0(guint8, proposal->chunks);
    g_tree_insert(engine->outbox->proposals, number_new(proposal->ticket), proposal);
    send_due_chunks(engine, proposal);
    return proposal->ticket;
}

guint64 outbox_propose_nothing(Engine *engine)
{
    return outbox_propose(engine, PROPOSAL_RENEW, fields("v", value_new_list(T_I64)), NULL, NULL);
}

void outbox_join(Engine *engine)
{
    Value *join = fields("ib", ORDER_FORMAT, engine->runtime.host.exchange_heartbeats != NULL);
    engine->outbox->join_ticket = outbox_propose(engine, PROPOSAL_JOIN, join, NULL, NULL);
}

/* Any entry would start it, and a second join changes nothing else. */
void outbox_start_format(Engine *engine)
{
    if (engine->halt_reason == NULL &&
        format_to_write(engine) > engine->replicated->rules->format &&
        !outbox_is_pending(engine, engine->outbox->join_ticket))
        outbox_join(engine);
}

gboolean outbox_check_format(const Engine *engine, Format format, const char *feature,
                             GError **error)
{
    if (format_to_write(engine) >= format)
        return TRUE;
    g_autoptr(json_t) zones = replicated_zones_before(engine->replicated, format);
    if (!engine->has_joined)
        return error_set(error, SKEP_UNAVAILABLE, "%s: the zone has not joined yet", feature);
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH_ITEM (zone, zones)
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", json_string_value(zone));
    return error_set(error, SKEP_CONFLICT,
                     "%s: this needs format %d, which starts once every zone reads it; upgrade "
                     "Skep in %s",
                     feature, format, names->str);
}

void outbox_abandon(Engine *engine, guint64 ticket)
{
    g_tree_remove(engine->outbox->proposals, &ticket);
}

gboolean outbox_is_pending(const Engine *engine, guint64 ticket)
{
    return g_tree_lookup(engine->outbox->proposals, &ticket) != NULL;
}

gboolean outbox_is_failing(const Engine *engine)
{
    GTreeNode *oldest = g_tree_node_first(engine->outbox->proposals);
    return oldest != NULL && ((const Proposal *)g_tree_node_value(oldest))->backoff.last != 0;
}

guint64 outbox_last_ticket(const Engine *engine)
{
    return engine->outbox->last_ticket;
}

static void back_off(Engine *engine, Proposal *proposal)
{
    if (proposal->retry_ms != 0)
        return;
    guint64 delay_ms = backoff_next(&proposal->backoff);
    /* Zones that failed together should not try again together. */
    guint64 jitter = engine->runtime.host.random(engine->runtime.host.context) % delay_ms;
    proposal->retry_ms = engine_now(engine) + (delay_ms + jitter) / 2;
    engine_wake_by(engine, proposal->retry_ms);
}

guint64 outbox_generation_of(const Engine *engine, guint64 id)
{
    const Attempt *attempt = g_tree_lookup(engine->outbox->attempts, &id);
    return attempt != NULL ? attempt->generation : 0;
}

void outbox_on_outcome(Engine *engine, guint64 id, skep_status outcome)
{
    const Attempt *found = g_tree_lookup(engine->outbox->attempts, &id);
    if (found == NULL)
        return;
    Attempt attempt = *found;
    g_tree_remove(engine->outbox->attempts, &id);
    Proposal *proposal = g_tree_lookup(engine->outbox->proposals, &attempt.ticket);
    if (proposal == NULL)
        return;
    proposal->in_flight--;
    proposal->states[attempt.chunk] = outcome == SKEP_OK ? CHUNK_AGREED : CHUNK_DUE;
    if (outcome != SKEP_OK)
        back_off(engine, proposal);
    send_due_chunks(engine, proposal);
}

void outbox_on_taken(Engine *engine, guint64 ticket, const GError *error)
{
    const Proposal *proposal = g_tree_lookup(engine->outbox->proposals, &ticket);
    if (proposal == NULL)
        return;
    ProposalTaken taken = proposal->taken;
    void *argument = proposal->argument;
    outbox_abandon(engine, ticket);
    if (taken != NULL)
        taken(engine, argument, error);
}

void outbox_on_snapshot(Engine *engine)
{
    Member *member = g_tree_lookup(engine->replicated->members, engine->runtime.host.zone);
    if (member == NULL || member->incarnation != engine->runtime.host.incarnation)
        return;
    g_autoptr(GPtrArray) proposals = tree_values(engine->outbox->proposals);
    FOR_EACH (const Proposal, proposal, proposals) {
        if (member_is_done_with(member, proposal->ticket))
            outbox_abandon(engine, proposal->ticket);
    }
}

void outbox_tick(Engine *engine)
{
    FOR_EACH_NODE (node, engine->outbox->proposals) {
        Proposal *proposal = g_tree_node_value(node);
        if (proposal->retry_ms != 0 && engine_is_due(engine, proposal->retry_ms)) {
            proposal->retry_ms = 0;
            send_due_chunks(engine, proposal);
        }
    }
}
