/* Implements the callbacks of skep_host, and drives the engine from the host's loop. */
#include "host/zone.h"

#include "common/bytes.h"
#include "common/connector_options.h"
#include "common/log.h"
#include "host/order/proposer.h"

enum { CATCH_UP_US = 2 * G_USEC_PER_SEC, SPARE_WORKERS = 32 };

struct Zone {
    const skep_api *api;
    Storage *storage;
    const char *name;
    Events *events;
    Loop *loop;
    skep_connector *connector;
    skep_engine *engine;
    Feed *feed;
    Proposer *proposer;
    Stores *stores;
    GThreadPool *workers;
    GThreadPool *announcers;
    GSource *alarm;
    guint running_tasks;
    gboolean draining, halting;
    gboolean heartbeats_fail; /* Only their one worker uses it. */
    GError *load_error;
    ZoneRulesFn rules_changed;
    void *rules_context;
    GMutex counts_lock;
    WriteCounts counts;
};

typedef struct {
    Zone *zone;
    skep_task *task;
} Job;

/* ---- To the engine ---- */

static void on_entry(void *context, const OrderEntry *entry, guint64 head)
{
    Zone *zone = context;
    if (!zone->halting)
        zone->api->engine_deliver(zone->engine, entry->position, bytes_view(entry->bytes), head);
}

static void on_compacted(void *context, GBytes *snapshot)
{
    Zone *zone = context;
    if (!zone->halting)
        zone->api->engine_compacted(zone->engine, bytes_view(snapshot));
}

static void on_proposed(void *context, guint64 id, skep_status outcome)
{
    Zone *zone = context;
    if (!zone->halting)
        zone->api->engine_proposed(zone->engine, id, outcome);
}

static void on_alarm(void *context)
{
    Zone *zone = context;
    if (!zone->halting)
        zone->api->engine_tick(zone->engine);
}

static void on_job_done(void *argument)
{
    g_autofree Job *job = argument;
    Zone *zone = job->zone;
    zone->running_tasks--;
    if (zone->halting)
        zone_halt(zone);
    else
        zone->api->engine_task_done(zone->engine, job->task);
}

static void run_job(void *argument, void *context)
{
    const Zone *zone = context;
    zone->api->task_run(((Job *)argument)->task);
    loop_post(zone->loop, on_job_done, argument);
}

/* ---- From the engine ---- */

static void propose(void *context, uint64_t id, skep_bytes entry)
{
    proposer_add(((Zone *)context)->proposer, id, entry);
}

static void read_from(void *context, uint64_t position)
{
    feed_read_from(((Zone *)context)->feed, position);
}

static void pause_delivery(void *context)
{
    feed_pause(((Zone *)context)->feed);
}

static uint64_t unix_ms(void *context G_GNUC_UNUSED)
{
    return (uint64_t)g_get_real_time() / 1000;
}

static uint64_t now_ms(void *context G_GNUC_UNUSED)
{
    return g_get_monotonic_time() / 1000;
}

static void wake_at(void *context, uint64_t time_ms)
{
    gint64 time = time_ms < G_MAXINT64 / 1000 ? (gint64)time_ms * 1000 : -1;
    g_source_set_ready_time(((Zone *)context)->alarm, time);
}

static uint64_t random_number(void *context G_GNUC_UNUSED)
{
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

static void run(void *context, skep_task *task)
{
    Zone *zone = context;
    if (zone->halting)
        return;
    zone->running_tasks++;
    g_thread_pool_push(zone->workers, g_memdup2(&(Job){zone, task}, sizeof(Job)), NULL);
}

static void rules_changed(void *context, uint64_t version, const char *document)
{
    const Zone *zone = context;
    if (zone->rules_changed != NULL)
        zone->rules_changed(zone->rules_context, version, document);
}

typedef struct {
    skep_record_fn record;
    void *argument;
} Loading;

static void load_if_engines(void *argument, const char *key, skep_bytes value)
{
    const Loading *loading = argument;
    if (!g_str_has_prefix(key, STATE_HOST_PREFIX))
        loading->record(loading->argument, key, value);
}

static skep_status load(void *context, skep_record_fn record, void *argument)
{
    Zone *zone = context;
    State *state = zone->storage->state;
    return state->load(state, "", load_if_engines, &(Loading){record, argument}, &zone->load_error)
               ? SKEP_OK
               : SKEP_UNAVAILABLE;
}

static skep_status report_failure(Zone *zone, const char *what, const GError *error)
{
    if (HOST_ERROR_IS(error, REPLACED))
        loop_fail(zone->loop, error);
    else
        log_warning("Cannot save %s: %s", what, error->message);
    return HOST_ERROR_IS(error, UNKNOWN) ? SKEP_UNKNOWN : SKEP_UNAVAILABLE;
}

static skep_status save(void *context, const char *const *keys, const skep_bytes *values,
                        size_t count)
{
    State *state = ((Zone *)context)->storage->state;
    g_autoptr(GError) error = NULL;
    if (!state->save(state, keys, values, count, &error))
        return report_failure(context, "the zone's state", error);
    return SKEP_OK;
}

static skep_status save_snapshot(void *context, uint64_t position, skep_bytes snapshot,
                                 uint64_t trim_before)
{
    Order *order = ((Zone *)context)->storage->order;
    g_autoptr(GBytes) bytes = g_bytes_new_static(snapshot.data, snapshot.size);
    g_autoptr(GError) error = NULL;
    if (!order->save_snapshot(order, position, bytes, trim_before, &error))
        return report_failure(context, "a snapshot", error);
    return SKEP_OK;
}

static skep_status exchange_heartbeats(void *context, skep_bytes heartbeat, skep_record_fn record,
                                       void *argument)
{
    Zone *zone = context;
    Order *order = zone->storage->order;
    g_autoptr(GError) error = NULL;
    gboolean ok =
        order->exchange_heartbeats(order, zone->name, heartbeat, record, argument, &error);
    if (!ok && !zone->heartbeats_fail)
        log_warning("Cannot exchange heartbeats, and will keep trying: %s", error->message);
    zone->heartbeats_fail = !ok;
    return ok ? SKEP_OK : SKEP_UNKNOWN;
}

static skep_status announce(void *context, const char *events)
{
    g_autoptr(GError) error = NULL;
    if (!events_announce(((Zone *)context)->events, events, &error))
        return report_failure(context, "events", error);
    return SKEP_OK;
}

static void write_log(void *context G_GNUC_UNUSED, skep_log_level level, uint64_t write,
                      const char *message)
{
    log_write(level, write, "%s", message);
}

/* ---- From the proxies ---- */

typedef struct {
    char *events;
    skep_status status;
    skep_result_fn done;
    void *argument;
} Announcement;

static void on_announced(void *argument)
{
    g_autofree Announcement *announcement = argument;
    g_free(announcement->events);
    announcement->done(announcement->argument, announcement->status, (skep_bytes){0});
}

static void run_announcement(void *argument, void *zone)
{
    Announcement *announcement = argument;
    announcement->status = announce(zone, announcement->events);
    loop_post(((Zone *)zone)->loop, on_announced, announcement);
}

void zone_announce(Zone *zone, const char *events, skep_result_fn done, void *argument)
{
    Announcement announcement = {g_strdup(events), SKEP_UNKNOWN, done, argument};
    g_thread_pool_push(zone->announcers, g_memdup2(&announcement, sizeof announcement), NULL);
}

/* ---- Starting ---- */

static gboolean fail_with(const Zone *zone, char *message, GError **error)
{
    const char *reason = zone->load_error != NULL ? zone->load_error->message : message;
    g_set_error_literal(error, HOST_ERROR, HOST_ERROR_FAILED, reason);
    zone->api->release(message);
    return FALSE;
}

Stores *zone_stores(const Zone *zone)
{
    return zone->stores;
}

const skep_connector *zone_connector(const Zone *zone)
{
    return zone->connector;
}

skep_engine_options zone_engine_options(const Settings *settings)
{
    return (skep_engine_options){
        .size = sizeof(skep_engine_options),
        .flags = (settings_flag(settings, "block.txn.services") ? 0 : SKEP_ALLOW_TRANSACTIONS) |
                 (settings_flag(settings, "skep.metastore.exclusive") ? SKEP_EXCLUSIVE : 0),
        .workers = settings_number(settings, "skep.engine.workers"),
        .order_timeout_ms = settings_number(settings, "skep.order.timeout.ms"),
        .claim_lease_ms = settings_number(settings, "skep.claim.lease.ms"),
        .claim_wait_ms = settings_number(settings, "skep.claim.wait.ms"),
        .read_timeout_ms = settings_number(settings, "skep.metastore.read.timeout.ms"),
        .write_timeout_ms = settings_number(settings, "skep.metastore.write.timeout.ms"),
        .settle_ms = settings_number(settings, "skep.doubt.settle.ms"),
        .batch_size = settings_number(settings, "skep.metastore.batch.size"),
        .checkpoint_entries = settings_number(settings, "skep.checkpoint.entries"),
        .max_backlog_bytes = settings_number(settings, "skep.backlog.max.bytes"),
        .patience_ms = settings_number(settings, "skep.apply.patience.ms"),
        .heartbeat_ms = settings_number(settings, "skep.heartbeat.interval.ms"),
        .file_scan_ms = settings_number(settings, "skep.copy.interval.ms"),
        .catalog_scan_ms = settings_number(settings, "skep.follow.scan.ms"),
    };
}

static gboolean make_engine(Zone *zone, const Settings *settings, GError **error)
{
    const skep_host host = {
        .size = sizeof host,
        .context = zone,
        .zone = zone->name,
        .incarnation = zone->storage->incarnation,
        .log_identity = zone->storage->order->identity,
        .head = zone->storage->first_head,
        .max_entry_size = ORDER_MAX_ENTRY_BYTES,
        .connector = zone->connector,
        .propose = propose,
        .read_from = read_from,
        .pause = pause_delivery,
        .now_ms = now_ms,
        .unix_ms = unix_ms,
        .wake_at = wake_at,
        .random = random_number,
        .run = run,
        .rules_changed = rules_changed,
        .load = load,
        .save = save,
        .save_snapshot = save_snapshot,
        .log = write_log,
        .announce = announce,
        .exchange_heartbeats = exchange_heartbeats,
        .storage = stores_interface(zone->stores),
    };
    const skep_engine_options options = zone_engine_options(settings);
    char *message = NULL;
    return zone->api->engine_new(&host, &options, &zone->engine, &message) == SKEP_OK ||
           fail_with(zone, message, error);
}

Zone *zone_new(const skep_api *api, const Settings *settings, Storage *storage, Events *events,
               Loop *loop, GError **error)
{
    Zone *zone = g_new0(Zone, 1);
    zone->api = api;
    zone->name = settings_text(settings, "skep.zone.name");
    zone->storage = storage;
    zone->events = events;
    zone->loop = loop;
    g_mutex_init(&zone->counts_lock);
    zone->feed = feed_new(storage->order, loop, &(FeedSink){zone, on_entry, on_compacted});
    zone->proposer = proposer_new(storage->order, loop, zone->feed, on_proposed, zone);
    zone->alarm = loop_add_alarm(loop, on_alarm, zone);
    g_thread_pool_set_max_unused_threads(SPARE_WORKERS);
    zone->workers = g_thread_pool_new(run_job, zone, -1, FALSE, NULL);
    zone->announcers = g_thread_pool_new(run_announcement, zone, -1, FALSE, NULL);
    const char *uris = settings_text(settings, "live.hive.proxy.remote.thrift.uris");
    zone->stores = stores_new(settings, storage->file_index, error);
    if (zone->stores != NULL && connector_open(api, settings, uris, &zone->connector, error) &&
        make_engine(zone, settings, error))
        return zone;
    zone_halt(zone);
    zone_free(zone);
    return NULL;
}

/* ---- Use ---- */

typedef struct {
    Zone *zone;
    gint64 began_us;
    skep_result_fn done;
    void *argument;
} TimedWrite;

static void on_write_done(void *argument, skep_status status, skep_bytes reply)
{
    g_autofree TimedWrite *write = argument;
    WriteCounts *counts = &write->zone->counts;
    g_mutex_lock(&write->zone->counts_lock);
    latencies_add(status == SKEP_OK        ? &counts->agreed
                  : status == SKEP_UNKNOWN ? &counts->unknown
                                           : &counts->failed,
                  g_get_monotonic_time() - write->began_us);
    g_mutex_unlock(&write->zone->counts_lock);
    write->done(write->argument, status, reply);
}

WriteCounts zone_counts(Zone *zone)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&zone->counts_lock);
    return zone->counts;
}

const skep_api *zone_api(const Zone *zone)
{
    return zone->api;
}

void zone_write(Zone *zone, const skep_session *session, skep_bytes request, skep_result_fn done,
                void *argument)
{
    if (!zone->draining) {
        TimedWrite write = {zone, g_get_monotonic_time(), done, argument};
        zone->api->engine_write(zone->engine, session, request, on_write_done,
                                g_memdup2(&write, sizeof write));
        return;
    }
    skep_bytes reply = {0};
    zone->api->error_reply(request,
                           "Skep: the write failed and changed nothing: the zone's host is "
                           "stopping" SKEP_TRANSIENT_SUFFIX,
                           &reply);
    done(argument, SKEP_UNAVAILABLE, reply);
    zone->api->release(reply.data);
}

void zone_command(Zone *zone, const char *command, const char *arguments, skep_result_fn done,
                  void *argument)
{
    static const char refusal[] = "{\"error\": \"This host is stopping\"}";
    if (zone->halting)
        done(argument, SKEP_UNAVAILABLE, bytes_of_text(refusal));
    else
        zone->api->engine_command(zone->engine, command, arguments, done, argument);
}

void zone_watch_rules(Zone *zone, ZoneRulesFn function, void *context)
{
    zone->rules_changed = function;
    zone->rules_context = context;
}

gboolean zone_reload(Zone *zone, GError **error)
{
    char *message = NULL;
    return zone->api->connector_reload(zone->connector, &message) == SKEP_OK ||
           fail_with(zone, message, error);
}

gboolean zone_may_be_taken(const Zone *zone)
{
    return zone->storage->lease != NULL && !lease_is_held(zone->storage->lease);
}

ZoneFreshness zone_catch_up(Zone *zone)
{
    Order *order = zone->storage->order;
    guint64 head = 0;
    if (!order->head(order, &head, NULL))
        return ZONE_CUT_OFF;
    gint64 deadline = g_get_monotonic_time() + CATCH_UP_US;
    return feed_wait(zone->feed, head, deadline) ? ZONE_CURRENT : ZONE_BEHIND;
}

/* ---- Stopping ---- */

void zone_drain(Zone *zone)
{
    zone->draining = TRUE;
    stores_stop_copying(zone->stores);
}

void zone_halt(Zone *zone)
{
    zone->draining = zone->halting = TRUE;
    feed_pause(zone->feed);
    if (zone->stores != NULL)
        stores_stop(zone->stores);
    if (zone->running_tasks == 0 && zone->engine != NULL)
        zone->api->engine_free(g_steal_pointer(&zone->engine));
}

gboolean zone_is_halted(const Zone *zone)
{
    return zone->engine == NULL;
}

void zone_free(Zone *zone)
{
    g_thread_pool_free(zone->workers, FALSE, TRUE);
    g_thread_pool_free(zone->announcers, FALSE, TRUE);
    g_clear_pointer(&zone->stores, stores_free);
    proposer_free(zone->proposer);
    loop_flush(zone->loop);
    feed_free(zone->feed);
    source_clear(&zone->alarm);
    if (zone->connector != NULL)
        zone->api->connector_free(zone->connector);
    g_clear_error(&zone->load_error);
    g_mutex_clear(&zone->counts_lock);
    g_free(zone);
}
