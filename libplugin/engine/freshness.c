/* Compares the saved state's identity with what the zone's earlier hosts told the order. */
#include "engine/freshness.h"

#include "engine/jobs.h"
#include "engine/outbox.h"
#include "state/snapshot.h"

typedef enum { AHEAD_UNKNOWN, AHEAD_SOUND, AHEAD_SUSPECT } LookaheadResult;

struct Freshness {
    gboolean lacks_incarnations;
    gboolean lacks_own_write;
    ReplicatedState *ahead;
    LookaheadResult lookahead;
};

struct Freshness *freshness_new(void)
{
    return g_new0(struct Freshness, 1);
}

void freshness_free(struct Freshness *freshness)
{
    replicated_free(freshness->ahead);
    g_free(freshness);
}

static const Member *own_member(const Engine *engine, const ReplicatedState *replicated)
{
    return g_tree_lookup(replicated->members, engine->runtime.host.zone);
}

gboolean freshness_begin(Engine *engine, GError **error)
{
    struct Freshness *freshness = engine->freshness;
    const skep_host *host = &engine->runtime.host;
    const Member *member = own_member(engine, engine->replicated);
    guint64 oldest = member != NULL ? member->incarnation : 1;
    GTree *incarnations = engine->identity.incarnations;
    GTreeNode *first = NULL;
    while ((first = g_tree_node_first(incarnations)) != NULL && number_key(first) < oldest)
        g_tree_remove(incarnations, g_tree_node_key(first));
    g_autoptr(RecordBatch) batch = batch_new();
    engine_put_identity(engine, 0, batch);
    freshness->lacks_incarnations =
        engine->unproven.position == 0 ||
        oldest + (guint64)g_tree_nnodes(incarnations) <= host->incarnation;
    return batch_save(batch, host, error);
}

gboolean freshness_is_new(const Engine *engine)
{
    return engine->identity.first_incarnation == engine->runtime.host.incarnation;
}

/* A host saves its number, and each generation, before it tells them. */
static gboolean state_has(const Engine *engine, guint64 incarnation, guint64 generation)
{
    const guint64 *saved = g_tree_lookup(engine->identity.incarnations, &incarnation);
    return saved != NULL && *saved >= generation;
}

/* It also saves a write's progress before it sends it, and keeps that until a checkpoint. */
static gboolean is_unknown_write(const Engine *engine, const Claim *claim, GBytes *change)
{
    return engine->may_be_outdated && change != NULL && engine_is_own_zone(engine, claim->zone) &&
           value_field(claim->terms, CLAIM_TASK) == NULL && !claim_is_of_finding(claim) &&
           g_tree_lookup(jobs_saved_progress(engine), &claim->position) == NULL;
}

void freshness_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change)
{
    engine->freshness->lacks_own_write |= is_unknown_write(engine, claim, change);
}

const char *freshness_on_joined(Engine *engine, guint64 earlier_incarnation)
{
    struct Freshness *freshness = engine->freshness;
    const Member *member = own_member(engine, engine->replicated);
    if (earlier_incarnation == 0 || !state_has(engine, member->incarnation, 0) ||
        (state_has(engine, earlier_incarnation, member->generation) && !freshness->lacks_own_write))
        return NULL;
    freshness->lacks_own_write = FALSE;
    return earlier_incarnation < engine->identity.first_incarnation
               ? "has lost its saved state"
               : "has an older copy of its saved state";
}

gboolean freshness_on_snapshot(Engine *engine)
{
    struct Freshness *freshness = engine->freshness;
    const Member *member = own_member(engine, engine->replicated);
    g_clear_pointer(&freshness->ahead, replicated_free);
    return engine->may_be_outdated &&
           (freshness->lacks_incarnations || freshness->lacks_own_write || member == NULL ||
            member->incarnation == engine->runtime.host.incarnation ||
            !state_has(engine, member->incarnation, member->generation));
}

gboolean freshness_has_lost_memory(const Engine *engine)
{
    const Member *member = own_member(engine, engine->replicated);
    return member->generation > engine->identity.generation ||
           member_last_ticket(member) > outbox_last_ticket(engine);
}

static void on_claim_ended_ahead(void *context, const Claim *claim, ClaimState state G_GNUC_UNUSED,
                                 GBytes *change)
{
    const Engine *engine = context;
    if (is_unknown_write(engine, claim, change))
        engine->freshness->lookahead = AHEAD_SUSPECT;
}

static void on_joined_ahead(void *context, const char *zone, guint64 earlier_incarnation)
{
    const Engine *engine = context;
    struct Freshness *freshness = engine->freshness;
    const Member *member = own_member(engine, freshness->ahead);
    if (!engine_is_own_zone(engine, zone))
        return;
    if (freshness->lacks_own_write || member->incarnation > engine->runtime.host.incarnation ||
        (earlier_incarnation != 0 && !state_has(engine, earlier_incarnation, member->generation)))
        freshness->lookahead = AHEAD_SUSPECT;
    else if (member->incarnation == engine->runtime.host.incarnation)
        freshness->lookahead = AHEAD_SOUND;
}

static gboolean must_scan_log(const Engine *engine)
{
    return engine->may_be_outdated && engine->freshness->lookahead == AHEAD_UNKNOWN &&
           engine->unproven.position == 0 &&
           jobs_backlog_bytes(engine) > engine->runtime.options.max_backlog_bytes;
}

/* If the state looks suspect, the engine reads as far itself, and drops its backlog there. */
gboolean freshness_scan_log(Engine *engine, guint64 position, skep_bytes entry)
{
    struct Freshness *freshness = engine->freshness;
    if (!must_scan_log(engine))
        return FALSE;
    gboolean is_read = TRUE;
    if (freshness->ahead == NULL) {
        g_autoptr(GBytes) snapshot = replicated_snapshot(engine->replicated);
        freshness->ahead = replicated_new((StateListener){
            engine, .claim_ended = on_claim_ended_ahead, .zone_joined = on_joined_ahead});
        is_read = replicated_restore(freshness->ahead, bytes_view(snapshot), NULL);
    }
    if (!is_read || (position > freshness->ahead->last.position &&
                     !replicated_take(freshness->ahead, position, entry, NULL)))
        freshness->lookahead = AHEAD_SUSPECT;
    if (freshness->lookahead != AHEAD_UNKNOWN) {
        g_clear_pointer(&freshness->ahead, replicated_free);
        engine->may_be_outdated = freshness->lookahead == AHEAD_SUSPECT;
        engine_read_on(engine);
        engine_wake_by(engine, engine_now(engine));
    }
    return TRUE;
}
