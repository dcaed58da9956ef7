/* Exchanges heartbeats on a worker, and judges from them whether a zone is alive. */
#include "engine/heartbeats.h"

#include "wire/pack.h"

enum { SILENT_INTERVALS = 5 };
/* After a host has started, so that it and the others soon know of each other. */
enum { STARTUP_MS = 1500, STARTUP_INTERVAL_MS = 150 };

/* Stored. The first two tell one heartbeat from another. The report is JSON. */
enum { BEAT_INCARNATION = 1, BEAT_SERIAL, BEAT_INTERVAL_MS, BEAT_REPORT };

/* A zone's last heartbeat. */
typedef struct {
    guint64 incarnation, serial, interval_ms;
    json_t *report;
    guint64 seen_ms;       /* It was sent before this, */
    guint64 sent_after_ms; /* and after this, */
    gboolean is_dated;     /* unless the first exchange found it. Then it may be of any age. */
} Heartbeat;

struct Heartbeats {
    skep_task task; /* The exchange, which has the next five fields while it runs. */
    const skep_host *host;
    guint64 began_ms;
    Value *own;   /* NULL between exchanges. */
    GTree *found; /* Zone to Value. */
    skep_status outcome;

    GTree *latest; /* By zone. */
    guint64 serial;
    guint64 next_ms;
    guint64 startup_end_ms;
    gboolean has_read, has_failed;
    guint64 first_read_ms; /* When the first exchange that succeeded ended, */
    guint64 last_read_ms;  /* and when the last began. */
    gboolean is_replaced;  /* A later host of this zone sends them now. */
};

static void heartbeat_free(Heartbeat *heartbeat)
{
    json_decref(heartbeat->report);
    g_free(heartbeat);
}

struct Heartbeats *heartbeats_new(void)
{
    struct Heartbeats *heartbeats = g_new0(struct Heartbeats, 1);
    heartbeats->found = g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)value_free);
    heartbeats->latest =
        g_tree_new_full(compare_strings, NULL, g_free, (GDestroyNotify)heartbeat_free);
    return heartbeats;
}

void heartbeats_free(struct Heartbeats *heartbeats)
{
    value_free(heartbeats->own);
    g_tree_unref(heartbeats->found);
    g_tree_unref(heartbeats->latest);
    g_free(heartbeats);
}

/* ---- Exchanging ---- */

static void collect(void *found, const char *zone, skep_bytes bytes)
{
    Value *heartbeat = unpack(bytes, NULL);
    if (heartbeat != NULL)
        g_tree_insert(found, g_strdup(zone), heartbeat);
}

static void run_exchange(skep_task *task)
{
    struct Heartbeats *heartbeats = (struct Heartbeats *)task;
    const skep_host *host = heartbeats->host;
    g_autoptr(GBytes) own = pack(heartbeats->own);
    heartbeats->outcome =
        host->exchange_heartbeats(host->context, bytes_view(own), collect, heartbeats->found);
}

static void take_heartbeat(Engine *engine, const char *zone, const Value *value)
{
    struct Heartbeats *heartbeats = engine->heartbeats;
    const Member *member = g_tree_lookup(engine->replicated->members, zone);
    const Heartbeat *last = g_tree_lookup(heartbeats->latest, zone);
    Heartbeat heartbeat = {.incarnation = value_field_u64(value, BEAT_INCARNATION),
                           .serial = value_field_u64(value, BEAT_SERIAL),
                           .interval_ms = (guint32)value_field_u64(value, BEAT_INTERVAL_MS),
                           .seen_ms = engine_now(engine),
                           .sent_after_ms = heartbeats->last_read_ms,
                           .is_dated = heartbeats->has_read};
    if ((member != NULL && heartbeat.incarnation < member->incarnation) ||
        (last != NULL && last->incarnation == heartbeat.incarnation &&
         last->serial == heartbeat.serial))
        return;
    heartbeat.report = value_field_json(value, BEAT_REPORT);
    g_tree_insert(heartbeats->latest, g_strdup(zone), g_memdup2(&heartbeat, sizeof heartbeat));
}

static void take_heartbeats(Engine *engine)
{
    struct Heartbeats *heartbeats = engine->heartbeats;
    FOR_EACH_NODE (node, heartbeats->found) {
        const Value *heartbeat = g_tree_node_value(node);
        if (!engine_is_own_zone(engine, g_tree_node_key(node)))
            take_heartbeat(engine, g_tree_node_key(node), heartbeat);
        else if (heartbeats->has_read) /* What the first finds may be left from another log. */
            heartbeats->is_replaced =
                value_field_u64(heartbeat, BEAT_INCARNATION) > engine->runtime.host.incarnation;
    }
    if (!heartbeats->has_read)
        heartbeats->first_read_ms = engine_now(engine);
    heartbeats->has_read = TRUE;
    heartbeats->last_read_ms = heartbeats->began_ms;
}

static void finish_exchange(Engine *engine, skep_task *task)
{
    struct Heartbeats *heartbeats = (struct Heartbeats *)task;
    heartbeats->has_failed = heartbeats->outcome != SKEP_OK;
    if (!heartbeats->has_failed)
        take_heartbeats(engine);
    g_tree_remove_all(heartbeats->found);
    g_clear_pointer(&heartbeats->own, value_free);
}

static void start_exchange(Engine *engine, guint64 now, HeartbeatReport make_report)
{
    struct Heartbeats *heartbeats = engine->heartbeats;
    const skep_host *host = &engine->runtime.host;
    guint64 interval_ms = engine->runtime.options.heartbeat_ms;
    g_autoptr(json_t) report = make_report(engine);
    heartbeats->task = (skep_task){run_exchange, finish_exchange};
    heartbeats->host = host;
    heartbeats->began_ms = now;
    heartbeats->own = fields("uuuv", host->incarnation, ++heartbeats->serial, interval_ms,
                             value_new_json(report));
    heartbeats->next_ms =
        now + (now < heartbeats->startup_end_ms ? STARTUP_INTERVAL_MS : interval_ms);
    host->run(host->context, &heartbeats->task);
}

void heartbeats_hurry(Engine *engine)
{
    engine->heartbeats->next_ms = 0;
}

void heartbeats_on_zone_joined(Engine *engine, const char *zone)
{
    struct Heartbeats *heartbeats = engine->heartbeats;
    heartbeats->startup_end_ms = engine_now(engine) + STARTUP_MS;
    heartbeats_hurry(engine);
    /* A new zone has not been silent for all the time that this one has listened. */
    if (g_tree_lookup(heartbeats->latest, zone) == NULL)
        g_tree_insert(heartbeats->latest, g_strdup(zone),
                      g_memdup2(&(Heartbeat){.seen_ms = engine_now(engine)}, sizeof(Heartbeat)));
}

void heartbeats_pump(Engine *engine, HeartbeatReport make_report)
{
    const struct Heartbeats *heartbeats = engine->heartbeats;
    if (engine->runtime.host.exchange_heartbeats == NULL || heartbeats->own != NULL ||
        heartbeats->is_replaced)
        return;
    if (engine_is_due(engine, heartbeats->next_ms))
        start_exchange(engine, engine_now(engine), make_report);
}

/* ---- Judging ---- */

static LivenessKind judge_heartbeat(const Engine *engine, const Heartbeat *heartbeat,
                                    const Member *member)
{
    const struct Heartbeats *heartbeats = engine->heartbeats;
    guint64 now = engine_now(engine);
    guint64 own_interval_ms = engine->runtime.options.heartbeat_ms;
    guint64 limit_ms = SILENT_INTERVALS * MAX(own_interval_ms, heartbeat->interval_ms);
    /* A snapshot that an earlier release stored has lost the member's flag. */
    gboolean is_of_its_host = heartbeat->incarnation >= MAX(member->incarnation, 1);
    if (engine->runtime.host.exchange_heartbeats == NULL ||
        !(member->sends_heartbeats || is_of_its_host))
        return LIVENESS_UNSUPPORTED;
    if (!heartbeats->has_read && !heartbeats->has_failed)
        return LIVENESS_NOT_YET;
    if (heartbeats->has_failed ||
        now > heartbeats->last_read_ms + SILENT_INTERVALS * own_interval_ms)
        return LIVENESS_CUT_OFF;
    guint64 seen_ms = MAX(heartbeat->seen_ms, heartbeats->first_read_ms);
    if (now <= (heartbeat->is_dated ? heartbeat->sent_after_ms : seen_ms) + limit_ms)
        return heartbeat->is_dated && is_of_its_host ? LIVENESS_ALIVE : LIVENESS_NOT_YET;
    /* Only a later reading proves silence. Time alone may be this host's own delay. */
    return heartbeats->last_read_ms >= seen_ms + limit_ms / 2 ? LIVENESS_SILENT : LIVENESS_NOT_YET;
}

Liveness heartbeats_judge(const Engine *engine, const char *zone, const Member *member)
{
    const struct Heartbeats *heartbeats = engine->heartbeats;
    const Heartbeat none = {.seen_ms = heartbeats->first_read_ms};
    const Heartbeat *heartbeat = g_tree_lookup(heartbeats->latest, zone) ?: &none;
    return (Liveness){judge_heartbeat(engine, heartbeat, member), heartbeat->report,
                      engine_now(engine) - heartbeat->seen_ms};
}
