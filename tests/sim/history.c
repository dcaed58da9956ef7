/* Records what each call changed, and checks it against what clients were told. */
#include "history.h"

#include <string.h>

#include "object_digests.h"
#include "plan.h"

/* What a client's call found in one object at its origin, and what it left there. */
typedef struct {
    const ClientWrite *write;
    guint object;
    guint64 before;
    guint64 after;
} Effect;

struct History {
    Scheduler *scheduler;
    Register objects;
    ObjectDigests zones[MAX_ZONES];
    guint8 came_late[MAX_OBJECTS]; /* These three are masks of zones. */
    guint8 tainted_in[MAX_OBJECTS];
    guint8 excused_in[MAX_OBJECTS];
    GPtrArray
        *late_calls; /* Stand-ins, as ClientWrite, for the engine's calls that count as writes. */
    GArray *effects; /* In the order of landing, so those of one write are together. */
};

History *history_new(Scheduler *scheduler)
{
    History *history = g_new0(History, 1);
    history->scheduler = scheduler;
    history->late_calls = g_ptr_array_new_with_free_func(g_free);
    history->effects = g_array_new(FALSE, FALSE, sizeof(Effect));
    register_init(&history->objects, scheduler->trace != NULL);
    return history;
}

void history_free(History *history)
{
    register_clear(&history->objects);
    g_array_unref(history->effects);
    g_ptr_array_unref(history->late_calls);
    g_free(history);
}

static const char *name_of(const History *history, guint object)
{
    return history->objects.names->pdata[object];
}

static const char *describe(const History *history, guint64 digest)
{
    return register_describe(&history->objects, digest);
}

static const Effect *effect_at(const History *history, guint index)
{
    return &g_array_index(history->effects, Effect, index);
}

static gboolean is_replicated(const History *history, guint object)
{
    return strstr(name_of(history, object), " " HOME_DATABASE) == NULL;
}

static gboolean changes(const Effect *effect, guint object)
{
    return effect->object == object && effect->before != effect->after;
}

/*
 * Promise 4. After a zone acknowledges a write, it shows that write or a later one. While it
 * applies a later one, an object may pass through forms that no client wrote.
 */
static void check_not_older(History *history, guint zone, guint object)
{
    guint64 shown = history->zones[zone].digests[object];
    const Effect *own = NULL;
    gboolean overwritten = FALSE;
    gboolean older = FALSE;
    for (guint i = history->effects->len; i > 0; i--) {
        const Effect *effect = effect_at(history, i - 1);
        if (!changes(effect, object))
            continue;
        if (own == NULL && effect->after == shown)
            return;
        if (own == NULL && effect->write->zone == zone &&
            client_write_is_acknowledged(effect->write))
            own = effect;
        overwritten |= own == NULL;
        older |= own != NULL && shown != 0 && effect->before == shown;
    }
    if (own != NULL && (older || !overwritten))
        scheduler_fail(history->scheduler,
                       "promise 4: zone%u acknowledged w%u, but then shows %s as: %s", zone + 1,
                       own->write->id, name_of(history, object), describe(history, shown));
}

static gboolean has_unacknowledged_change(const History *history, guint zone, guint object)
{
    for (guint i = 0; i < history->effects->len; i++) {
        const Effect *effect = effect_at(history, i);
        if (changes(effect, object) && effect->write->zone == zone &&
            !client_write_is_acknowledged(effect->write))
            return TRUE;
    }
    return FALSE;
}

/*
 * The engine may touch what no rule covers only to undo a write that was not acknowledged. An
 * object's statistics and grants, whose names differ from its own in the kind alone, go with it.
 */
static void check_undoes(History *history, guint zone, guint object)
{
    const char *path = strchr(name_of(history, object), ' ');
    for (guint owner = 0; owner < history->objects.names->len; owner++) {
        if (g_str_equal(path, strchr(name_of(history, owner), ' ')) &&
            has_unacknowledged_change(history, zone, owner))
            return;
    }
    scheduler_fail(history->scheduler,
                   "promise 5: zone%u's engine changed %s, which no rule covers", zone + 1,
                   name_of(history, object));
}

static gboolean is_named(const History *history, const ClientWrite *write, guint object)
{
    return write->named != NULL && g_ptr_array_find_with_equal_func(
                                       write->named, name_of(history, object), g_str_equal, NULL);
}

/*
 * A limit: an origin cannot tell its client's call from an unanswered one of its own that lands at
 * the same time, and publishes both. So that one counts as a write whose outcome is unknown.
 */
static const ClientWrite *author_of(History *history, const Landing *landing)
{
    if (!landing->amid_write)
        return landing->write;
    ClientWrite *late = g_new(ClientWrite, 1);
    *late = (ClientWrite){.zone = landing->zone, .ended = TRUE, .status = SKEP_UNKNOWN};
    g_ptr_array_add(history->late_calls, late);
    return late;
}

void history_landed(History *history, const Landing *landing)
{
    const ClientWrite *write = author_of(history, landing);
    ObjectDigests before = history->zones[landing->zone];
    ObjectDigests *after = &history->zones[landing->zone];
    object_digests_take(&history->objects, landing->model, after);
    for (guint i = 0; landing->write != NULL && i < write->named->len; i++)
        register_number(&history->objects, write->named->pdata[i]);

    for (guint object = 0; object < history->objects.names->len; object++) {
        Effect effect = {write, object, before.digests[object], after->digests[object]};
        gboolean changed = effect.before != effect.after;
        if (write != NULL && (changed || is_named(history, write, object)))
            g_array_append_val(history->effects, effect);
        if (!changed)
            continue;
        if (landing->late && landing->write == NULL)
            history->came_late[object] |= 1U << landing->zone;
        scheduler_note(history->scheduler, landing->zone_name, "    %s: %s",
                       name_of(history, object), describe(history, effect.after));
        if (write == NULL && !is_replicated(history, object))
            check_undoes(history, landing->zone, object);
        else if (write == NULL && !landing->late)
            check_not_older(history, landing->zone, object);
    }
}

/* ---- The final check. It follows every state that the zones may have agreed on. ---- */

static gsize state_size(const History *history)
{
    return history->objects.names->len * sizeof(guint64);
}

static const guint64 *digests_of(GBytes *state)
{
    return g_bytes_get_data(state, NULL);
}

/* The first effect from `start` to `end` that did not find what `state` holds, or NULL. */
static const Effect *find_mismatch(const History *history, GBytes *state, guint start, guint end)
{
    for (guint i = start; i < end; i++) {
        const Effect *effect = effect_at(history, i);
        if (is_replicated(history, effect->object) &&
            digests_of(state)[effect->object] != effect->before)
            return effect;
    }
    return NULL;
}

static GBytes *advance(const History *history, GBytes *state, guint start, guint end)
{
    guint64 *digests = g_memdup2(digests_of(state), state_size(history));
    for (guint i = start; i < end; i++) {
        if (is_replicated(history, effect_at(history, i)->object))
            digests[effect_at(history, i)->object] = effect_at(history, i)->after;
    }
    return g_bytes_new_take(digests, state_size(history));
}

static GTree *new_states(void)
{
    return g_tree_new_full((GCompareDataFunc)(void (*)(void))g_bytes_compare, NULL,
                           (GDestroyNotify)g_bytes_unref, NULL);
}

/* The states that can follow the write whose effects run from `start` to `end`. */
static GTree *follow(History *history, GTree *states, guint start, guint end)
{
    const ClientWrite *write = effect_at(history, start)->write;
    GTree *next = new_states();
    FOR_EACH_NODE (node, states) {
        GBytes *state = g_tree_node_key(node);
        if (!client_write_is_acknowledged(write))
            g_tree_insert(next, g_bytes_ref(state), NULL);
        if (find_mismatch(history, state, start, end) == NULL)
            g_tree_insert(next, advance(history, state, start, end), NULL);
    }
    if (g_tree_nnodes(next) == 0) {
        GBytes *state = g_tree_node_key(g_tree_node_first(states));
        const Effect *effect = find_mismatch(history, state, start, end);
        scheduler_fail(history->scheduler,
                       "promise 1: w%u was acknowledged, but ran on %s as: %s; not: %s", write->id,
                       name_of(history, effect->object), describe(history, effect->before),
                       describe(history, digests_of(state)[effect->object]));
    }
    return next;
}

/* How many replicated objects differ, and the last of them. */
static guint count_differences(const History *history, const guint64 *a, const guint64 *b,
                               guint *last)
{
    guint count = 0;
    for (guint object = 0; object < history->objects.names->len; object++) {
        if (a[object] != b[object] && is_replicated(history, object)) {
            count++;
            *last = object;
        }
    }
    return count;
}

static void check_explained(History *history, GTree *states, guint zone)
{
    const guint64 *held = history->zones[zone].digests;
    guint fewest = G_MAXUINT;
    guint object = 0;
    guint64 wanted = 0;
    FOR_EACH_NODE (node, states) {
        guint last = 0;
        guint count = count_differences(history, held, digests_of(g_tree_node_key(node)), &last);
        if (count < fewest) {
            fewest = count;
            object = last;
            wanted = digests_of(g_tree_node_key(node))[last];
        }
    }
    if (fewest > 0)
        scheduler_fail(history->scheduler, "promise 1: every zone ends with %s as: %s; not: %s",
                       name_of(history, object), describe(history, held[object]),
                       describe(history, wanted));
}

static void check_equal(History *history, guint zone, guint other)
{
    const guint64 *held = history->zones[zone].digests;
    const guint64 *other_held = history->zones[other].digests;
    guint object = 0;
    if (count_differences(history, held, other_held, &object) > 0)
        scheduler_fail(history->scheduler, "promise 1: zones differ in %s; zone%u: %s; zone%u: %s",
                       name_of(history, object), zone + 1, describe(history, held[object]),
                       other + 1, describe(history, other_held[object]));
}

void history_ended(History *history, const ClientWrite *write)
{
    for (guint i = 0; i < history->effects->len && client_write_is_acknowledged(write); i++) {
        const Effect *effect = effect_at(history, i);
        if (effect->write == write && effect->before != effect->after)
            check_not_older(history, write->zone, effect->object);
    }
}

gboolean history_has_unagreed_change(History *history, guint zone, const char *name)
{
    guint object = register_number(&history->objects, name);
    return (history->came_late[object] & (1U << zone)) != 0 ||
           has_unacknowledged_change(history, zone, object);
}

/* Sets the zone's bit for the object, and for all that it holds. */
static void flag_within(const History *history, guint8 *masks, guint zone, const char *name)
{
    for (guint object = 0; object < history->objects.names->len; object++) {
        const char *held = name_of(history, object);
        if (files_within(strchr(held, ' '), strchr(name, ' ')) &&
            !g_str_has_prefix(held, "function"))
            masks[object] |= 1U << zone;
    }
}

void history_taint(History *history, guint zone, const char *name)
{
    flag_within(history, history->tainted_in, zone, name);
}

static gboolean moves_objects(const ClientWrite *write)
{
    return write->statement != NULL && (g_str_has_prefix(write->statement, "rename") ||
                                        g_str_has_prefix(write->statement, "exchange"));
}

gboolean history_is_tainted(History *history, guint zone, const char *name)
{
    guint asked = register_number(&history->objects, name);
    guint count = history->effects->len;
    for (guint start = 0, end = 0; start < count; start = end) {
        const ClientWrite *write = effect_at(history, start)->write;
        guint zones = 0;
        for (; end < count && effect_at(history, end)->write == write; end++) {
            const Effect *effect = effect_at(history, end);
            zones |= changes(effect, effect->object) ? history->tainted_in[effect->object] : 0;
        }
        for (guint i = start; i < end && moves_objects(write); i++)
            history->tainted_in[effect_at(history, i)->object] |= zones;
    }
    return (history->tainted_in[asked] & (1U << zone)) != 0;
}

gboolean history_holds_tainted_table(History *history, guint zone, const char *database)
{
    g_autofree char *prefix = g_strconcat("table", strchr(database, ' '), ".", NULL);
    for (guint object = 0; object < history->objects.names->len; object++) {
        const char *name = name_of(history, object);
        if (g_str_has_prefix(name, prefix) && history->zones[zone].digests[object] != 0 &&
            history_is_tainted(history, zone, name))
            return TRUE;
    }
    return FALSE;
}

void history_excuse(History *history, guint zone, const char *name)
{
    flag_within(history, history->excused_in, zone, name);
}

/* For an excused object, a zone is taken to hold what another does, and that is still checked. */
static void stand_in_for_excused(History *history, guint zone_mask)
{
    for (guint object = 0; object < history->objects.names->len; object++) {
        int sound = g_bit_nth_lsf(zone_mask & ~(guint)history->excused_in[object], -1);
        for (guint zone = 0; zone < MAX_ZONES && sound >= 0; zone++) {
            if ((history->excused_in[object] & (1U << zone)) != 0)
                history->zones[zone].digests[object] = history->zones[sound].digests[object];
        }
    }
}

void history_verify(History *history, guint zone_mask)
{
    ObjectDigests held[MAX_ZONES];
    memcpy(held, history->zones, sizeof held);
    stand_in_for_excused(history, zone_mask);
    guint first = (guint)g_bit_nth_lsf(zone_mask, -1);
    for (guint zone = 0; zone < MAX_ZONES; zone++) {
        if (zone_mask & (1U << zone))
            check_equal(history, first, zone);
    }
    g_autoptr(GTree) states = new_states();
    g_tree_insert(states, g_bytes_new_take(g_malloc0(state_size(history)), state_size(history)),
                  NULL);
    guint count = history->effects->len;
    for (guint start = 0, end = 0; start < count && history->scheduler->failure == NULL;
         start = end) {
        while (end < count && effect_at(history, end)->write == effect_at(history, start)->write)
            end++;
        GTree *next = follow(history, states, start, end);
        g_tree_unref(states);
        states = next;
    }
    if (history->scheduler->failure == NULL)
        check_explained(history, states, first);
    memcpy(history->zones, held, sizeof held);
}
