/* Detects an entry that was not delivered, and rebuilds the replicated state with it. */
#include "engine/missed_entries.h"

#include "engine/outbox.h"
#include "state/snapshot.h"

enum { KEPT_ENTRIES = 2048, MAX_TRIES = 5, QUIET_MS = 10000, IDLE_MS = 60000 };

#define MISSED "its host has failed to deliver an entry of the order"

typedef struct {
    guint64 position, count;
} EntryCount;

/* A grant or an expiry that the zone may have acted on, and that a missed entry may void. */
typedef struct {
    guint64 position, claim, rules_version;
    ClaimState state;
    gboolean is_confirmed;
} ClaimTransition;

typedef struct {
    guint64 claim;
    ClaimState state;
    GBytes *change;
} ClaimEnd;

/* A second replicated state, built from the order's oldest entry up to the engine's position. */
typedef struct {
    ReplicatedState *replicated;
    GArray *claim_ends; /* Of the claims that are still open in the engine's state. */
    guint64 first_missed, missed;
} Rebuild;

struct MissedEntries {
    StateRebuilt on_rebuilt;
    GArray *taken; /* The EntryCount of each of the latest entries. It is never empty. */
    GArray *transitions;
    guint64 confirmed; /* The last position at which another zone had the same count. */
    guint64 hint_ticket;
    guint64 quiet_ms;  /* When to look whether the last entry was missed, or 0. */
    gboolean is_short; /* The host has read again, and stopped short of its own head. */

    guint64 tried_at; /* The replicated state's position. */
    guint tries;
    Rebuild *rebuild;
};

static void claim_end_clear(void *end)
{
    g_bytes_unref(((ClaimEnd *)end)->change);
}

static void rebuild_free(Rebuild *rebuild)
{
    replicated_free(rebuild->replicated);
    g_array_unref(rebuild->claim_ends);
    g_free(rebuild);
}

struct MissedEntries *missed_entries_new(StateRebuilt on_rebuilt)
{
    struct MissedEntries *missed = g_new(struct MissedEntries, 1);
    *missed =
        (struct MissedEntries){.on_rebuilt = on_rebuilt,
                               .taken = g_array_new(FALSE, FALSE, sizeof(EntryCount)),
                               .transitions = g_array_new(FALSE, FALSE, sizeof(ClaimTransition))};
    return missed;
}

void missed_entries_free(struct MissedEntries *missed)
{
    g_array_unref(missed->taken);
    g_array_unref(missed->transitions);
    g_clear_pointer(&missed->rebuild, rebuild_free);
    g_free(missed);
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
    engine->missed->is_short = is_short;
    engine->missed->quiet_ms = engine_now(engine) + QUIET_MS;
    engine_wake_by(engine, engine->missed->quiet_ms);
}

void missed_entries_on_taken(Engine *engine)
{
    const ReplicatedState *replicated = engine->replicated;
    append_recent(engine->missed->taken,
                  &(EntryCount){replicated->last.position, replicated->count});
    await_quiet(engine, FALSE);
}

void missed_entries_on_snapshot(Engine *engine)
{
    struct MissedEntries *missed = engine->missed;
    engine->is_reading_again = FALSE;
    g_clear_pointer(&missed->rebuild, rebuild_free);
    g_array_set_size(missed->taken, 0);
    g_array_set_size(missed->transitions, 0);
    missed_entries_on_taken(engine);
}

void missed_entries_on_transition(Engine *engine, const Claim *claim, ClaimState state)
{
    if (engine->has_joined && !engine->is_reading_again)
        append_recent(engine->missed->transitions,
                      &(ClaimTransition){engine->replicated->last.position, claim->position,
                                         claim->rules->version, state, FALSE});
}

static int compare_positions(gconstpointer a, gconstpointer b)
{
    guint64 left = ((const EntryCount *)a)->position, right = ((const EntryCount *)b)->position;
    return (left > right) - (left < right);
}

static const EntryCount *find_taken(const struct MissedEntries *missed, guint64 position)
{
    guint index = 0;
    return g_array_binary_search(missed->taken, &(EntryCount){position, 0}, compare_positions,
                                 &index)
               ? &g_array_index(missed->taken, EntryCount, index)
               : NULL;
}

static gboolean was_missed(const struct MissedEntries *missed, guint64 position)
{
    return position > g_array_index(missed->taken, EntryCount, 0).position &&
           find_taken(missed, position) == NULL;
}

/* ---- Reading again ---- */

static void confirm(const Engine *engine, const Claim *claim, ClaimState state)
{
    const struct MissedEntries *missed = engine->missed;
    for (guint i = 0; i < missed->transitions->len; i++) {
        ClaimTransition *transition = &g_array_index(missed->transitions, ClaimTransition, i);
        transition->is_confirmed |=
            transition->claim == claim->position && transition->state == state &&
            transition->rules_version == claim->rules->version &&
            transition->position >= missed->rebuild->replicated->last.position;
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
        g_array_append_vals(engine->missed->rebuild->claim_ends,
                            &(ClaimEnd){claim->position, state, image_ref(change)}, 1);
}

static Rebuild *begin_rebuild(Engine *engine)
{
    g_clear_pointer(&engine->missed->rebuild, rebuild_free);
    Rebuild *rebuild = g_new0(Rebuild, 1);
    rebuild->replicated = replicated_new(
        (StateListener){engine, .claim_granted = on_granted_again, .claim_ended = on_ended_again});
    rebuild->claim_ends = g_array_new(FALSE, FALSE, sizeof(ClaimEnd));
    g_array_set_clear_func(rebuild->claim_ends, claim_end_clear);
    return engine->missed->rebuild = rebuild;
}

/* The replicated state is still good if it has taken no entry since the missed one. */
static void read_again(Engine *engine, gboolean is_replicated_state_good)
{
    struct MissedEntries *missed = engine->missed;
    guint64 position = engine->replicated->last.position;
    missed->tries = missed->tried_at == position ? missed->tries + 1 : 1;
    missed->tried_at = position;
    if (missed->tries > MAX_TRIES) {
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

gboolean missed_entries_admit(Engine *engine, const Entry *entry)
{
    struct MissedEntries *missed = engine->missed;
    gboolean is_missed = was_missed(missed, entry->read_position);
    const EntryCount *own = find_taken(missed, entry->read_position);
    gboolean has_counts = own != NULL && own->count != 0 && entry->read_count != 0;
    if (is_missed || (has_counts && own->count < entry->read_count)) {
        read_again(engine, entry->read_position > engine->replicated->last.position);
        return FALSE;
    }
    if (!has_counts || engine_is_own_zone(engine, entry->zone))
        return TRUE;
    if (own->count == entry->read_count)
        missed->confirmed = MAX(missed->confirmed, own->position);
    else if (engine->has_joined && !outbox_is_pending(engine, missed->hint_ticket))
        missed->hint_ticket = outbox_propose_nothing(engine); /* For that zone to find out by. */
    return TRUE;
}

static gboolean has_acted_wrongly_after(const struct MissedEntries *missed, guint64 position)
{
    for (guint i = 0; i < missed->transitions->len; i++) {
        const ClaimTransition *transition = &g_array_index(missed->transitions, ClaimTransition, i);
        if (transition->position > position && !transition->is_confirmed)
            return TRUE;
    }
    return FALSE;
}

/* Whether those were all the changes that the engine had missed. */
static gboolean pass_on_claim_ends(Engine *engine, const Rebuild *rebuild)
{
    const ReplicatedState *replicated = engine->replicated;
    guint64 changes = replicated->changes;
    for (guint i = 0; i < rebuild->claim_ends->len; i++) {
        const ClaimEnd *end = &g_array_index(rebuild->claim_ends, ClaimEnd, i);
        changes += end->change != NULL ? 1 : 0;
        replicated->listener.claim_ended(engine, g_tree_lookup(replicated->claims, &end->claim),
                                         end->state, end->change);
    }
    return changes == rebuild->replicated->changes;
}

static void finish_rebuild(Engine *engine)
{
    const struct MissedEntries *missed = engine->missed;
    const Rebuild *rebuild = missed->rebuild;
    guint64 count = rebuild->replicated->count;
    guint64 expected = engine->replicated->count + (count != 0 ? rebuild->missed : 0);
    if (count < expected || (count == expected && rebuild->missed == 0)) {
        read_again(engine, FALSE);
        return;
    }
    gboolean has_seen_all = count == expected; /* Else a snapshot has stood in for some. */
    if (has_acted_wrongly_after(missed, has_seen_all ? rebuild->first_missed : missed->confirmed)) {
        engine_halt(engine, MISSED ", and the zone may have written out of turn; restart its "
                                   "host, and run a check");
        return;
    }
    gboolean is_whole = has_seen_all && pass_on_claim_ends(engine, rebuild);
    g_autoptr(GBytes) snapshot = replicated_snapshot(rebuild->replicated);
    missed->on_rebuilt(engine, bytes_view(snapshot), is_whole);
}

static void rebuild_with(Engine *engine, guint64 position, skep_bytes entry)
{
    Rebuild *rebuild = engine->missed->rebuild;
    guint64 end = engine->replicated->last.position;
    if (position > end || !replicated_take(rebuild->replicated, position, entry, NULL)) {
        read_again(engine, FALSE);
        return;
    }
    if (was_missed(engine->missed, position) && rebuild->missed++ == 0)
        rebuild->first_missed = position;
    if (position == end)
        finish_rebuild(engine);
}

gboolean missed_entries_take_entry(Engine *engine, guint64 position, skep_bytes entry)
{
    const Rebuild *rebuild = engine->missed->rebuild;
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

gboolean missed_entries_take_snapshot(Engine *engine, skep_bytes snapshot)
{
    if (engine->missed->rebuild == NULL)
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

/* No later entry can show that the last one was missed. So when all is quiet, it reads again. */
void missed_entries_tick(Engine *engine)
{
    struct MissedEntries *missed = engine->missed;
    if (missed->quiet_ms == 0 || !engine_is_due(engine, missed->quiet_ms))
        return;
    missed->quiet_ms = 0;
    if (engine->is_paused || engine->is_reading_again)
        return;
    if (missed->is_short) {
        read_again(engine, TRUE);
        return;
    }
    missed->quiet_ms = engine_now(engine) + IDLE_MS;
    engine_wake_by(engine, missed->quiet_ms);
    engine_read_on(engine);
}
