/* Implements skep_host for one simulated host, and crashes it. */
#include "process.h"

#include <inttypes.h>

#include "bypass_history.h"
#include "connector.h"
#include "excuses.h"
#include "store.h"

struct Worker {
    Process *process;
    skep_task *task;
    Fibre *fibre; /* NULL until it starts. */
};

static guint latency(const Process *process)
{
    return scheduler_between(scheduler_of(process->zone), 0, process->zone->world->plan.latency);
}

static void later(Process *process, guint64 delay, Action action, void *data)
{
    scheduler_add(scheduler_of(process->zone), delay, &process->gate, action, data, NULL);
}

gboolean process_step(Process *process)
{
    Zone *zone = process->zone;
    if (process->gate.closed) {
        if (++process->futile_steps == 10000)
            g_error("a task of %s retries without end, so its host cannot stop", zone->name);
        return FALSE;
    }
    gboolean due = zone->crash_countdown > 0 && --zone->crash_countdown == 0;
    if (due || scheduler_chance(scheduler_of(zone), zone->world->plan.faults.crash))
        process_crash(zone);
    return !process->gate.closed;
}

/* ---- Tasks ---- */

static void run_task(void *data)
{
    const Worker *worker = data;
    worker->process->zone->world->api->task_run(worker->task);
}

static gboolean switch_to(Worker *worker)
{
    worker->process->running = worker;
    gboolean ended = fibre_resume(worker->fibre);
    worker->process->running = NULL;
    if (ended)
        g_ptr_array_add(worker->process->zone->world->idle_fibres, g_steal_pointer(&worker->fibre));
    return ended;
}

static void hand_back(void *data)
{
    const Worker *worker = data;
    Process *process = worker->process;
    skep_task *task = worker->task;
    g_ptr_array_remove(process->workers, data);
    if (process_step(process))
        process->zone->world->api->engine_task_done(process->engine, task);
}

static void resume(void *data)
{
    Worker *worker = data;
    if (switch_to(worker))
        later(worker->process, latency(worker->process) / 2, hand_back, worker);
}

static void begin_task(void *data)
{
    Worker *worker = data;
    GPtrArray *idle = worker->process->zone->world->idle_fibres;
    worker->fibre = idle->len > 0 ? g_ptr_array_steal_index(idle, idle->len - 1) : fibre_new();
    fibre_load(worker->fibre, run_task, worker);
    resume(worker);
}

gboolean process_sleep(Process *process, guint duration)
{
    if (process->running == NULL)
        g_error("%s blocks on the engine thread", process->zone->name);
    if (!process->gate.closed) {
        later(process, duration, resume, process->running);
        fibre_yield(process->running->fibre);
    }
    return process_step(process);
}

static void run(void *context, skep_task *task)
{
    Process *process = context;
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){process, task, NULL};
    g_ptr_array_add(process->workers, worker);
    later(process, latency(process) / 2, begin_task, worker);
}

/* ---- The order and the clock ---- */

static void propose(void *context, uint64_t id, skep_bytes entry)
{
    Process *process = context;
    if (process_step(process))
        order_propose(&process->reader, id, entry);
    process_step(process);
}

static void read_from(void *context, uint64_t position)
{
    order_read_from(&((Process *)context)->reader, position);
}

static void pause_reading(void *context)
{
    order_pause(&((Process *)context)->reader);
}

static uint64_t now_ms(void *context)
{
    const Zone *zone = ((Process *)context)->zone;
    return scheduler_of(zone)->now + zone->clock_offset;
}

static uint64_t unix_ms(void *context)
{
    return 1700000000000 + scheduler_of(((Process *)context)->zone)->now;
}

static void wake(void *data)
{
    Process *process = data;
    if (process->wake_time == 0 || process->wake_time > now_ms(process))
        return;
    process->wake_time = 0;
    process->zone->world->api->engine_tick(process->engine);
}

static void wake_at(void *context, uint64_t time)
{
    Process *process = context;
    guint64 now = now_ms(process);
    if (process->wake_time == MAX(time, now))
        return;
    process->wake_time = MAX(time, now);
    if (time != G_MAXUINT64)
        later(process, process->wake_time - now, wake, process);
}

static uint64_t random_bits(void *context)
{
    return scheduler_random(scheduler_of(((Process *)context)->zone));
}

static void log_line(void *context, skep_log_level level, uint64_t write, const char *message)
{
    const Process *process = context;
    if (process->gate.closed)
        return;
    scheduler_note(scheduler_of(process->zone), process->zone->name,
                   "logs: [%" G_GUINT64_FORMAT "] %s", write, message);
    if (process->zone->applied_at == 0 && g_str_equal(message, "applied") &&
        scheduler_of(process->zone)->now >
            process->zone->copied_at + process->zone->world->plan.latency)
        process->zone->applied_at = scheduler_of(process->zone)->now;
    if (strstr(message, "so it may have missed changes") != NULL)
        process->zone->must_notice = FALSE;
    if (strstr(message, "its files could not be moved there") != NULL)
        process->zone->stranding = write;
    else if (write == process->zone->stranding && g_str_has_prefix(message, "applied"))
        process->zone->stranding = 0;
    process->zone->has_told_of_fork |= strstr(message, "its history forked") != NULL;
    process->zone->has_told_of_files |= g_str_has_prefix(message, "the files of ");
    process->zone->has_told_of_files |= strstr(message, " is restored: ") != NULL;
    process->zone->has_told_stale &= strstr(message, " is up to date again") == NULL;
    if (level == SKEP_LOG_WARNING && process->zone->world->bypass_history != NULL)
        bypass_history_hear(process->zone->world->bypass_history, process->zone, message);
    if (level == SKEP_LOG_WARNING || level == SKEP_LOG_ERROR)
        excuses_hear(process->zone, write, message);
}

/* ---- State ---- */

static skep_status load(void *context, skep_record_fn record, void *argument)
{
    const Zone *zone = ((Process *)context)->zone;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH_NODE (node, zone->saved)
        g_ptr_array_insert(nodes, (int)scheduler_between(scheduler_of(zone), 0, nodes->len), node);
    for (guint i = 0; i < nodes->len; i++)
        record(argument, g_tree_node_key(nodes->pdata[i]),
               bytes_view(g_tree_node_value(nodes->pdata[i])));
    return SKEP_OK;
}

static void store(Zone *zone, const char *const *keys, const skep_bytes *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        gboolean erases = values[i].data == NULL;
        scheduler_note(scheduler_of(zone), zone->name, "%s %s", erases ? "erases" : "saves",
                       keys[i]);
        if (erases)
            g_tree_remove(zone->saved, keys[i]);
        else
            g_tree_replace(zone->saved, g_strdup(keys[i]),
                           g_bytes_new(values[i].data, values[i].size));
    }
}

static gboolean take_unheard_save(Zone *zone, const char *const *keys, size_t count)
{
    for (size_t i = 0; zone->unheard_save != NULL && i < count; i++) {
        if (g_str_has_prefix(keys[i], zone->unheard_save))
            return g_steal_pointer(&zone->unheard_save) != NULL;
    }
    return FALSE;
}

static skep_status save(void *context, const char *const *keys, const skep_bytes *values,
                        size_t count)
{
    Process *process = context;
    Zone *zone = process->zone;
    Scheduler *scheduler = scheduler_of(zone);
    if (process->engine == NULL) { /* Within engine_new, where no time passes. */
        store(zone, keys, values, count);
        return SKEP_OK;
    }
    if (!process_sleep(process, latency(process)))
        return SKEP_UNKNOWN;
    gboolean full = zone->disk_full_until > scheduler->now;
    gboolean failed = full || scheduler_chance(scheduler, zone->world->plan.faults.save_failed);
    if (!failed || (!full && scheduler_chance(scheduler, 500)))
        store(zone, keys, values, count);
    failed |= take_unheard_save(zone, keys, count);
    if (failed)
        scheduler_note(scheduler, zone->name, "hears that a save failed");
    if (!process_sleep(process, latency(process)) || failed)
        return full ? SKEP_UNAVAILABLE : SKEP_UNKNOWN;
    return SKEP_OK;
}

/* It takes as long as a save, and fails as one does. */
static skep_status announce(void *context, const char *events)
{
    Zone *zone = ((Process *)context)->zone;
    g_autofree char *untrue =
        zone->world->plan.unchecked ? NULL : query_engines_find_false(zone->query_engines, events);
    if (untrue != NULL && !((Process *)context)->gate.closed)
        scheduler_fail(scheduler_of(zone), "notifications: %s announces a %s that it has not made",
                       zone->name, untrue);
    skep_status status = save(context, NULL, NULL, 0);
    if (status == SKEP_OK) {
        scheduler_note(scheduler_of(zone), zone->name, "announces %s", events);
        query_engines_hear(zone->query_engines, events);
    }
    return status;
}

static skep_status save_snapshot(void *context, uint64_t position, skep_bytes snapshot,
                                 uint64_t trim_before)
{
    Process *process = context;
    if (!process_sleep(process, latency(process)) || !order_is_reachable(&process->reader))
        return SKEP_UNAVAILABLE;
    order_save_snapshot(process->reader.order, position, snapshot, trim_before);
    return process_sleep(process, latency(process)) ? SKEP_OK : SKEP_UNKNOWN;
}

static skep_status exchange_heartbeats(void *context, skep_bytes heartbeat, skep_record_fn record,
                                       void *argument)
{
    Process *process = context;
    const World *world = process->zone->world;
    if (!process_sleep(process, latency(process)))
        return SKEP_UNKNOWN;
    if (!order_is_reachable(&process->reader)) {
        process_sleep(process, world->plan.options.order_timeout_ms);
        return SKEP_UNKNOWN;
    }
    FOR_EACH_NODE (node, world->order->heartbeats)
        record(argument, g_tree_node_key(node), bytes_view(g_tree_node_value(node)));
    g_tree_insert(world->order->heartbeats, process->zone->name,
                  g_bytes_new(heartbeat.data, heartbeat.size));
    return process_sleep(process, latency(process)) ? SKEP_OK : SKEP_UNKNOWN;
}

/* ---- The zone's proxy, which registers, stores rules and confirms them ---- */

static void tell_host(void *data);

static void store_rules(Process *process, skep_bytes document)
{
    Zone *zone = process->zone;
    const skep_api *api = zone->world->api;
    skep_rules *rules = NULL;
    if (api->rules_parse(document, &rules, NULL) != SKEP_OK) {
        scheduler_fail(scheduler_of(zone), "contract: %s's proxy cannot read its rules",
                       zone->name);
        return;
    }
    if (zone->rules != NULL)
        api->rules_free(zone->rules);
    zone->rules = rules;
    later(process, latency(process), tell_host, process);
}

static void heard_from_host(void *data, skep_status status, skep_bytes answer)
{
    Process *process = data;
    if (status != SKEP_OK) {
        later(process, 2000, tell_host, process);
    } else if (!process->registered) {
        process->registered = TRUE;
        store_rules(process, answer);
    }
}

static void tell_host(void *data)
{
    Process *process = data;
    const Zone *zone = process->zone;
    const skep_api *api = zone->world->api;
    g_autofree char *arguments =
        process->registered ? g_strdup_printf("{\"name\":\"proxy\",\"rulesVersion\":%" PRIu64 "}",
                                              api->rules_version(zone->rules))
                            : g_strdup("{\"name\":\"proxy\"}");
    api->engine_command(process->engine, process->registered ? "proxy.stored" : "proxy.register",
                        arguments, heard_from_host, process);
}

static void rules_changed(void *context, G_GNUC_UNUSED uint64_t version, const char *document)
{
    Process *process = context;
    if (process->registered && !process->gate.closed)
        store_rules(process, (skep_bytes){document, strlen(document)});
}

/* ---- Life and death ---- */

static skep_host describe_host(Process *process)
{
    const Plan *plan = &process->zone->world->plan;
    gboolean has_storage = plan->mirrors || plan->follows;
    return (skep_host){
        .size = sizeof(skep_host),
        .context = process,
        .zone = process->zone->name,
        .incarnation = process->zone->incarnation,
        .log_identity = "model",
        .head = process->zone->world->order->head,
        .max_entry_size = plan->max_entry_size,
        .connector = &process->connector,
        .propose = propose,
        .read_from = read_from,
        .pause = pause_reading,
        .now_ms = now_ms,
        .wake_at = wake_at,
        .random = random_bits,
        .run = run,
        .rules_changed = rules_changed,
        .load = load,
        .save = save,
        .announce = announce,
        .save_snapshot = save_snapshot,
        .log = log_line,
        .exchange_heartbeats =
            plan->heartbeats && !process->zone->lacks_heartbeats ? exchange_heartbeats : NULL,
        .unix_ms = has_storage ? unix_ms : NULL,
        .storage = has_storage ? &process->storage : NULL,
    };
}

void process_start(Zone *zone)
{
    World *world = zone->world;
    if (zone->process != NULL)
        return;
    Process *process = g_new(Process, 1);
    *process = (Process){
        .zone = zone,
        .reader = {world->order, zone->name, &process->gate, &zone->outage, &zone->skips,
                   world->api},
        .connector = {sizeof(skep_connector), process, world->plan.protocol,
                      .call = model_connector_call},
        .storage = store_describe(process),
        .workers = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(world->processes, process);
    zone->process = process;
    zone->incarnation++;
    scheduler_note(&world->scheduler, zone->name, "STARTS");
    skep_host host = describe_host(process);
    char *error = NULL;
    if (world->api->engine_new(&host, &world->plan.options, &process->engine, &error) != SKEP_OK)
        scheduler_fail(&world->scheduler, "progress: %s does not start: %s", zone->name, error);
    world->api->release(error);
    process->reader.engine = process->engine;
    later(process, latency(process), tell_host, process);
}

void process_bury(Process *process)
{
    process->gate.closed = TRUE;
    for (guint i = 0; i < process->workers->len; i++) {
        Worker *worker = process->workers->pdata[i];
        if (worker->fibre != NULL)
            switch_to(worker);
    }
    g_ptr_array_set_size(process->workers, 0);
    if (process->engine != NULL)
        process->zone->world->api->engine_free(g_steal_pointer(&process->engine));
}

static void restart(void *zone)
{
    if (((Zone *)zone)->downtime != G_MAXUINT)
        process_start(zone);
}

static void bury(void *process)
{
    process_bury(process);
}

void process_crash(Zone *zone)
{
    zone->world->met_unmovable |= zone->world->plan.mirrors && zone->stranding != 0;
    Process *process = g_steal_pointer(&zone->process);
    if (process == NULL)
        return;
    scheduler_note(scheduler_of(zone), zone->name, "CRASHES");
    process->gate.closed = TRUE;
    scheduler_add(scheduler_of(zone), 0, NULL, bury, process, NULL);
    scheduler_add(scheduler_of(zone), zone->downtime, NULL, restart, zone, NULL);
}

GTree *process_copy_state(const Zone *zone)
{
    scheduler_note(scheduler_of(zone), zone->name, "HAS ITS STATE COPIED");
    GTree *copy = text_tree_new((GDestroyNotify)g_bytes_unref);
    FOR_EACH_NODE (node, zone->saved)
        g_tree_insert(copy, g_strdup(g_tree_node_key(node)), g_bytes_ref(g_tree_node_value(node)));
    return copy;
}

void process_restore_state(Zone *zone, GTree *saved)
{
    process_crash(zone);
    scheduler_note(scheduler_of(zone), zone->name, "HAS ITS STATE RESTORED");
    g_tree_unref(zone->saved);
    zone->saved = saved;
    zone->was_restored = TRUE;
    zone->restored_after = zone->world->order->head;
}

void process_hang(Zone *zone, guint duration)
{
    if (zone->process == NULL)
        return;
    scheduler_note(scheduler_of(zone), zone->name, "HANGS for %u ms", duration);
    Gate *gate = &zone->process->gate;
    gate->held_until = MAX(gate->held_until, scheduler_of(zone)->now + duration);
}

void process_free(Process *process)
{
    g_ptr_array_unref(process->workers);
    g_free(process);
}
