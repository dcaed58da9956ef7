#include "engine/skips.h"

#include "engine/outbox.h"
#include "state/snapshot.h"

enum { KEPT_ENTRIES = 2048, MAX_TRIES = 5, QUIET_MS = 10000 };

#define MISSED "its host has failed to deliver an entry of the order"

typedef struct {
    guint64 position, count;
} Taken;

/* What the zone may have acted on, and a missed entry may have made wrong. */
typedef struct {
    guint64 position, claim, rules_version;
    ClaimState state;
    gboolean is_confirmed;
} Decision;

typedef struct {
    guint64 claim;
    ClaimState state;
    GBytes *change;
} Ending;

/* The replicated state, built anew from the oldest that the order keeps, up to where the engine's
 * is. */
typedef struct {
    ReplicatedState *replicated;
    GArray *endings; /* Of the claims that the engine's still has. */
    guint64 first_missed, missed;
} Rebuild;

struct Skips {
    ReplicatedStateMended mended;
    GArray *taken; /* The latest, and never none. */
    GArray *decisions;
    guint64 confirmed; /* The last position at which another zone had the same count. */
    guint64 hint_ticket;
    guint64 quiet_ms;  /* When to look whether the last entry was missed, or 0. */
    gboolean is_short; /* The host has read again, and stopped short of its own head. */

    guint64 tried_at; /* The replicated state's position. */
    guint tries;
    Rebuild *rebuild;
};

static void ending_clear(void *ending)
{
    g_bytes_unref(((Ending *)ending)->change);
}

static void rebuild_free(Rebuild *rebuild)
{
    replicated_free(rebuild->replicated);
    g_array_unref(rebuild->endings);
    g_free(rebuild);
}

struct Skips *skips_new(ReplicatedStateMended mended)
{
    struct Skips *skips = g_new(struct Skips, 1);
    *skips = (struct Skips){.mended = mended,
                            .taken = g_array_new(FALSE, FALSE, sizeof(Taken)),
                            .decisions = g_array_new(FALSE, FALSE, sizeof(Decision))};
    return skips;
}

void skips_free(struct Skips *skips)
{
    g_array_unref(skips->taken);
    g_array_unref(skips->decisions);
    g_clear_pointer(&skips->rebuild, rebuild_free);
    g_free(skips);
}

/* ---- What the engine has taken ---- */

static void append_recent(GArray *array, const void *item)
{
    if (array->len == 2 * KEPT_ENTRIES)
        g_array_remove_range(array, 0, KEPT_ENTRIES);
    g_array_append_vals(array, item, 1);
}

static void await_quiet(Engine *engine, gboolean is_short)
{
    engine->skips->is_short = is_short;
    engine->skips->quiet_ms = engine_now(engine) + QUIET_MS;
    engine_wake_by(engine, engine->skips->quiet_ms);
}

void skips_on_taken(Engine *engine)
{
    const ReplicatedState *replicated = engine->replicated;
    append_recent(engine->skips->taken, &(Taken){replicated->last.position, replicated->count});
    await_quiet(engine, FALSE);
}

void skips_on_jump(Engine *engine)
{
    struct Skips *skips = engine->skips;
    engine->is_reading_again = FALSE;
    g_clear_pointer(&skips->rebuild, rebuild_free);
    g_array_set_size(skips->taken, 0);
    g_array_set_size(skips->decisions, 0);
    skips_on_taken(engine);
}

void skips_on_decision(Engine *engine, const Claim *claim, ClaimState state)
{
    if (engine->has_joined && !engine->is_reading_again)
        append_recent(engine->skips->decisions,
                      &(Decision){engine->replicated->last.position, claim->position,
                                  claim->rules->version, state, FALSE});
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    guint64 left = ((const Taken *)a)->position, right = ((const Taken *)b)->position;
    return (left > right) - (left < right);
}

static const Taken *find_taken(const struct Skips *skips, guint64 position)
{
    guint index = 0;
    return g_array_binary_search(skips->taken, &(Taken){position, 0}, compare_positions, &index)
               ? &g_array_index(skips->taken, Taken, index)
               : NULL;
}

static gboolean was_missed(const struct Skips *skips, guint64 position)
{
    return position > g_array_index(skips->taken, Taken, 0).position &&
           find_taken(skips, position) == NULL;
}

/* ---- Reading again ---- */

static void confirm(const Engine *engine, const Claim *claim, ClaimState state)
{
    const struct Skips *skips = engine->skips;
    for (guint i = 0; i < skips->decisions->len; i++) {
        Decision *decision = &g_array_index(skips->decisions, Decision, i);
        decision->is_confirmed |= decision->claim == claim->position && decision->state == state &&
                                  decision->rules_version == claim->rules->version &&
                                  decision->position >= skips->rebuild->replicated->last.position;
    }
}

static void on_granted_again(void *context, Claim *claim)
{
    confirm(context, claim, CLAIM_OPEN);
}

static void on_ended_again(void *context, const Claim *claim, ClaimState state, GBytes *change)
{
    const Engine *engine = context;
    confirm(engine, claim, state);
    if (g_tree_lookup(engine->replicated->claims, &claim->position) != NULL)
        g_array_append_vals(engine->skips->rebuild->endings,
                            &(Ending){claim->position, state, image_ref(change)}, 1);
}

static Rebuild *begin_rebuild(Engine *engine)
{
    g_clear_pointer(&engine->skips->rebuild, rebuild_free);
    Rebuild *rebuild = g_new0(Rebuild, 1);
    rebuild->replicated = replicated_new(
        (StateListener){engine, .claim_granted = on_granted_again, .claim_ended = on_ended_again});
    rebuild->endings = g_array_new(FALSE, FALSE, sizeof(Ending));
    g_array_set_clear_func(rebuild->endings, ending_clear);
    return engine->skips->rebuild = rebuild;
}

/* If it has taken no entry since the one that it missed, the engine's replicated state is still
 * good. */
static void read_again(Engine *engine, gboolean is_replicated_state_good)
{
    struct Skips *skips = engine->skips;
    guint64 position = engine->replicated->last.position;
    skips->tries = skips->tried_at == position ? skips->tries + 1 : 1;
    skips->tried_at = position;
    if (skips->tries > MAX_TRIES) {
        engine_halt(engine, MISSED ", and reading again has not brought it");
        return;
    }
    runtime_log(&engine->runtime, SKEP_LOG_WARNING, "zone %s reads again: " MISSED,
                engine->runtime.host.zone);
    engine->is_reading_again = TRUE;
    if (is_replicated_state_good) {
        engine_read_on(engine);
    } else {
        begin_rebuild(engine);
        engine->runtime.host.read_from(engine->runtime.host.context, 1);
    }
}

gboolean skips_admit(Engine *engine, const Entry *entry)
{
    struct Skips *skips = engine->skips;
    gboolean is_missed = was_missed(skips, entry->read_position);
    const Taken *own = find_taken(skips, entry->read_position);
    gboolean has_counts = own != NULL && own->count != 0 && entry->read_count != 0;
    if (is_missed || (has_counts && own->count < entry->read_count)) {
        read_again(engine, entry->read_position > engine->replicated->last.position);
        return FALSE;
    }
    if (!has_counts || engine_is_own_zone(engine, entry->zone))
        return TRUE;
    if (own->count == entry->read_count)
        skips->confirmed = MAX(skips->confirmed, own->position);
    else if (engine->has_joined && !outbox_is_pending(engine, skips->hint_ticket))
        skips->hint_ticket = outbox_propose_nothing(engine); /* For that zone to find out by. */
    return TRUE;
}

static gboolean has_acted_wrongly_after(const struct Skips *skips, guint64 position)
{
    for (guint i = 0; i < skips->decisions->len; i++) {
        const Decision *decision = &g_array_index(skips->decisions, Decision, i);
        if (decision->position > position && !decision->is_confirmed)
            return TRUE;
    }
    return FALSE;
}

/* Whether those were all the changes that the engine had missed. */
static gboolean pass_on_endings(Engine *engine, const Rebuild *rebuild)
{
    const ReplicatedState *replicated = engine->replicated;
    guint64 changes = replicated->changes;
    for (guint i = 0; i < rebuild->endings->len; i++) {
        const Ending *ending = &g_array_index(rebuild->endings, Ending, i);
        changes += ending->change != NULL ? 1 : 0;
        replicated->listener.claim_ended(engine, g_tree_lookup(replicated->claims, &ending->claim),
                                         ending->state, ending->change);
    }
    return changes == rebuild->replicated->changes;
}

static void finish_rebuild(Engine *engine)
{
    const struct Skips *skips = engine->skips;
    const Rebuild *rebuild = skips->rebuild;
    guint64 count = rebuild->replicated->count;
    guint64 expected = engine->replicated->count + (count != 0 ? rebuild->missed : 0);
    if (count < expected || (count == expected && rebuild->missed == 0)) {
        read_again(engine, FALSE);
        return;
    }
    gboolean has_seen_all = count == expected; /* Else a snapshot has stood in for some. */
    if (has_acted_wrongly_after(skips, has_seen_all ? rebuild->first_missed : skips->confirmed)) {
        engine_halt(engine, MISSED ", and the zone may have written out of turn; restart its "
                                   "host, and run a check");
        return;
    }
    gboolean is_whole = has_seen_all && pass_on_endings(engine, rebuild);
    g_autoptr(GBytes) snapshot = ledger_snapshot(rebuild->replicated);
    skips->mended(engine, bytes_view(snapshot), is_whole);
}

static void rebuild_with(Engine *engine, guint64 position, skep_bytes entry)
{
    Rebuild *rebuild = engine->skips->rebuild;
    guint64 end = engine->replicated->last.position;
    if (position > end || !replicated_take(rebuild->replicated, position, entry, NULL)) {
        read_again(engine, FALSE);
        return;
    }
    if (was_missed(engine->skips, position) && rebuild->missed++ == 0)
        rebuild->first_missed = position;
    if (position == end)
        finish_rebuild(engine);
}

gboolean skips_take_entry(Engine *engine, guint64 position, skep_bytes entry)
{
    const Rebuild *rebuild = engine->skips->rebuild;
    if (rebuild != NULL) {
        if (position > rebuild->replicated->last.position)
            rebuild_with(engine, position, entry);
        return TRUE;
    }
    engine->is_reading_again = FALSE;
    if (engine->has_joined && position == engine->replicated->last.position &&
        position < engine->head)
        await_quiet(engine, TRUE);
    return FALSE;
}

gboolean skips_take_snapshot(Engine *engine, skep_bytes snapshot)
{
    if (engine->skips->rebuild == NULL)
        return FALSE;
    ReplicatedState *replicated = begin_rebuild(engine)->replicated;
    guint64 end = engine->replicated->last.position;
    if (!replicated_restore(replicated, snapshot, NULL) || replicated->last.position > end)
        return FALSE;
    if (replicated->last.position == end)
        finish_rebuild(engine);
    else
        engine->runtime.host.read_from(engine->runtime.host.context, replicated->last.position);
    return TRUE;
}

/* No entry tells of the order's last. So once all has gone quiet, the host is asked once more. */
void skips_tick(Engine *engine)
{
    struct Skips *skips = engine->skips;
    if (skips->quiet_ms > engine_now(engine)) {
        engine_wake_by(engine, skips->quiet_ms);
    } else if (skips->quiet_ms != 0) {
        skips->quiet_ms = 0;
        if (engine->is_paused || engine->is_reading_again)
            return;
        if (skips->is_short)
            read_again(engine, TRUE);
        else
            engine_read_on(engine);
    }
}
