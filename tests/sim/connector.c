/* Delays, loses or fails each call on its way to the model metastore. */
#include "connector.h"

#include <string.h>

#include "bypass_history.h"
#include "classify/method.h"
#include "crowd.h"
#include "process.h"
#include "stale_reads.h"
#include "wire/select.h"

/* Outlives its caller when that stops waiting. */
typedef struct {
    Process *process;
    Message *request;
    ClientWrite *write; /* NULL if the call is the engine's own. */
    GPtrArray *joined;  /* Or the writes that it is made of. */
    gboolean late;
    GBytes *reply;
} Flight;

static void clear_flight(void *data)
{
    Flight *flight = data;
    message_free(flight->request);
    g_bytes_unref(flight->reply);
    g_clear_pointer(&flight->joined, g_ptr_array_unref);
}

static void release_flight(void *data)
{
    g_rc_box_release_full(data, clear_flight);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flight, release_flight)

static void note_call(const Zone *zone, const Message *request, const ClientWrite *write,
                      const char *what)
{
    /* An idle zone polls its event log without end. */
    if (scheduler_of(zone)->trace == NULL || strstr(request->method, "_notification") != NULL)
        return;
    g_autoptr(GString) line = g_string_new(request->method);
    for (guint i = 0; i < value_count(request->body); i++) {
        if (value_text(value_at(request->body, i)) != NULL)
            g_string_append_printf(line, " %s", value_text(value_at(request->body, i)));
    }
    if (write != NULL)
        g_string_append_printf(line, " (w%u)", write->id);
    scheduler_note(scheduler_of(zone), zone->name, "%s: %s", what, line->str);
}

static void note_exception(const Zone *zone, GBytes *bytes)
{
    if (scheduler_of(zone)->trace == NULL || zone->world->api->reply_succeeded(bytes_view(bytes)))
        return;
    g_autoptr(Message) reply = message_decode(bytes_view(bytes), NULL);
    const Value *exception = reply->type == T_EXCEPTION ? reply->body : value_at(reply->body, 0);
    scheduler_note(scheduler_of(zone), zone->name, "    throws: %s",
                   value_field_text(exception, 1));
}

gboolean zone_has_unpublished_write(const Zone *zone)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, zone->world->writes);
    for (ClientWrite *write = NULL; g_hash_table_iter_next(&each, NULL, (void **)&write);) {
        if (write->zone == zone->index &&
            (!write->ended || (write->sent && write->status == SKEP_UNKNOWN)))
            return TRUE;
    }
    return FALSE;
}

static GBytes *call_model(const Zone *zone, Message *request)
{
    Scheduler *scheduler = scheduler_of(zone);
    const Plan *plan = &zone->world->plan;
    gboolean is_stuck = plan->mirrors && model_is_write(request->method) &&
                        (zone->files_stuck_until > scheduler->now ||
                         scheduler_chance(scheduler, plan->faults.files_stuck));
    if (is_stuck)
        scheduler_note(scheduler, zone->name, "    CANNOT MOVE OR DELETE FILES");
    /* The zones' clocks disagree. */
    gint32 seconds = (gint32)(1700000000 + 100 * zone->index + scheduler->now / 1000);
    files_set_stuck(zone->model->files, is_stuck);
    GBytes *reply = model_call(zone->model, request, seconds);
    files_set_stuck(zone->model->files, FALSE);
    return reply;
}

GBytes *model_connector_land(Zone *zone, Message *request, ClientWrite *write, gboolean late)
{
    World *world = zone->world;
    Landing landing = {zone->index,
                       zone->name,
                       zone->model,
                       write,
                       late && write == NULL && zone_has_unpublished_write(zone),
                       late};
    gboolean watched = !world->plan.unchecked && model_is_write(request->method);
    note_call(zone, request, write, late ? "metastore runs, LATE" : "metastore runs");
    if (write != NULL && write->ended && write->status != SKEP_UNKNOWN)
        scheduler_fail(&world->scheduler, "promise 3: w%u lands after its client got a verdict",
                       write->id);
    if (write != NULL)
        write->landed_at = world->scheduler.now;
    if (watched && write != NULL && !late)
        stale_reads_check(zone, request);
    gboolean follows_files = watched && world->file_history != NULL;
    if (follows_files)
        file_history_begin(world->file_history, &landing, request);
    /* Rows are judged by their object's tag, which an alter from a stale read would replace. */
    ClientWrite *fresh = world->watch != NULL && write != NULL && client_write_sends_back(write)
                             ? client_write_new(write->id, write->statement, zone->model)
                             : NULL;
    if (fresh != NULL)
        fresh->request->protocol = request->protocol;
    GBytes *reply = call_model(zone, fresh != NULL ? fresh->request : request);
    g_clear_pointer(&fresh, client_write_free);
    note_exception(zone, reply);
    if (follows_files)
        file_history_end(world->file_history);
    if (watched)
        history_landed(world->history, &landing);
    if (world->bypass_history != NULL)
        bypass_history_landed(world->bypass_history, zone, request, write);
    zone->landing = write;
    if (model_is_write(request->method))
        zone_has_changed(zone);
    zone->landing = NULL;
    return reply;
}

/* The history judges each write by itself, so they land one by one unless the call is refused. */
static GBytes *land_joined(const Flight *flight, gboolean late)
{
    Zone *zone = flight->process->zone;
    if (crowd_is_refused(zone->model, flight->request))
        return model_connector_land(zone, flight->request, NULL, late);
    g_autoptr(GPtrArray) replies = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    FOR_EACH (ClientWrite, write, flight->joined) {
        g_autoptr(GBytes) bytes = message_encode(write->request);
        g_autoptr(Message) own = message_decode(bytes_view(bytes), NULL);
        g_bytes_unref(write->reply);
        write->reply = model_connector_land(zone, own, write, late);
        g_ptr_array_add(replies, g_bytes_ref(write->reply));
    }
    return crowd_join_replies(flight->request, replies);
}

static void land(void *data)
{
    Flight *flight = data;
    Zone *zone = flight->process->zone;
    gint64 start = g_get_monotonic_time();
    gboolean late = flight->late || flight->process->gate.closed;
    flight->reply = flight->joined != NULL
                        ? land_joined(flight, late)
                        : model_connector_land(zone, flight->request, flight->write, late);
    if (!zone->world->plan.unchecked && model_is_write(flight->request->method))
        query_engines_look(zone->query_engines, zone->model, TRUE);
    zone->world->model_microseconds += g_get_monotonic_time() - start;
}

static void land_after(Flight *flight, guint delay)
{
    World *world = flight->process->zone->world;
    if (!world->plan.follows || model_is_write(flight->request->method))
        world->calm_from = MAX(world->calm_from, world->scheduler.now + delay);
    scheduler_add(&world->scheduler, delay, NULL, land, g_rc_box_acquire(flight), release_flight);
}

static gboolean has_another_zone_diverged(const Zone *zone)
{
    for (guint i = 0; i < zone->world->plan.zones; i++) {
        if (i != zone->index && zone->world->zones[i].has_diverged)
            return TRUE;
    }
    return FALSE;
}

/*
 * On shared storage a drop may go without deleteData: that of a database, whose folders the engine
 * then deletes, and any other once a zone has a diverged table, whose files it must not take.
 */
static gboolean has_same_arguments(const Zone *zone, const Message *asked, const Message *sent)
{
    if (value_compare(asked->body, sent->body) == 0)
        return TRUE;
    if (!zone->world->plan.shared_storage ||
        (strcmp(sent->method, "drop_database") != 0 && !has_another_zone_diverged(zone)))
        return FALSE;
    g_autoptr(Value) body = value_copy(asked->body);
    Value *flag = (Value *)value_select_first(body, method_named(sent->method)->delete_data);
    if (flag != NULL)
        flag->integer = FALSE;
    return value_compare(body, sent->body) == 0;
}

/* The client's write of which this is the request, made as its user. An alter may be rebased. */
static ClientWrite *recognize(const Zone *zone, const skep_session *session, const Message *request)
{
    const Plan *plan = &zone->world->plan;
    if ((plan->unchecked && !plan->mirrors && !plan->follows) || session == NULL ||
        session->user == NULL || !model_is_write(request->method))
        return NULL;
    guint id = g_str_equal(session->user, CROWD_USER)
                   ? (guint)request->sequence
                   : (guint)g_ascii_strtoull(session->user + 1, NULL, 10);
    ClientWrite *write = g_hash_table_lookup(zone->world->writes, GUINT_TO_POINTER(id));
    if (write == NULL || write->zone != zone->index || request->sequence != (gint32)id ||
        strcmp(write->request->method, request->method) != 0)
        return NULL;
    return method_named(request->method)->replacement != NULL ||
                   has_same_arguments(zone, write->request, request)
               ? write
               : NULL;
}

/* Often short, because what follows a call closely is the most likely to clash with it. */
static guint up_to(Scheduler *scheduler, guint most)
{
    return scheduler_between(scheduler, 0, scheduler_chance(scheduler, 500) ? MIN(most, 60) : most);
}

static skep_status go_unanswered(Flight *flight, guint timeout, gboolean late)
{
    Zone *zone = flight->process->zone;
    Scheduler *scheduler = scheduler_of(zone);
    guint wait = scheduler_chance(scheduler, 500) ? timeout : up_to(scheduler, timeout);
    flight->late = late;
    if (late)
        land_after(flight, wait + up_to(scheduler, zone->world->plan.options.settle_ms - 1 - wait));
    else if (scheduler_chance(scheduler, 700))
        land_after(flight, MIN(wait, zone->world->plan.latency));
    if (process_sleep(flight->process, wait))
        scheduler_note(scheduler, zone->name, "gets NO ANSWER to %s", flight->request->method);
    return SKEP_UNKNOWN;
}

static void replace_with_failure(Flight *flight, const char *what)
{
    note_call(flight->process->zone, flight->request, flight->write, what);
    g_bytes_unref(flight->reply);
    flight->reply = model_failure(flight->request, "The metastore's database is away");
}

static gboolean refuses(const Zone *zone, const char *method)
{
    return zone->refuses_until > scheduler_of(zone)->now &&
           (zone->refused_calls != NULL ? g_str_has_prefix(method, zone->refused_calls)
                                        : model_is_write(method));
}

/* A repair, or a full backlog, rightly ends a longer run of them with the objects diverged. */
static gboolean throws_for_no_reason(Zone *zone, guint chance)
{
    enum { MOST = 3 };
    gboolean throws =
        zone->random_exceptions < MOST && scheduler_chance(scheduler_of(zone), chance);
    zone->random_exceptions += throws ? 1 : 0;
    return throws;
}

static skep_status get_answer(Flight *flight, guint timeout)
{
    Zone *zone = flight->process->zone;
    Scheduler *scheduler = scheduler_of(zone);
    const Plan *plan = &zone->world->plan;
    guint there = scheduler_between(
        scheduler, 0,
        scheduler_chance(scheduler, plan->faults.call_slow) ? timeout / 4 * 3 : plan->latency);
    there += zone->call_delay;
    gboolean rejected = zone->metastore_down_until > scheduler->now ||
                        refuses(zone, flight->request->method) ||
                        throws_for_no_reason(zone, plan->faults.call_rejected);
    if (!rejected)
        land_after(flight, there);
    if (!process_step(flight->process) ||
        !process_sleep(flight->process, there + scheduler_between(scheduler, 0, plan->latency)))
        return SKEP_UNKNOWN;
    if (rejected)
        replace_with_failure(flight, "metastore REJECTS");
    else if (model_is_write(flight->request->method) &&
             throws_for_no_reason(zone, plan->faults.call_throws))
        replace_with_failure(flight, "metastore THROWS after");
    if (flight->write != NULL) {
        g_bytes_unref(flight->write->reply);
        flight->write->reply = g_bytes_ref(flight->reply);
    }
    /* Those that a refused call has left undone may be sent again, each by itself. */
    for (guint i = 0; flight->joined != NULL && i < flight->joined->len; i++) {
        ClientWrite *write = flight->joined->pdata[i];
        write->sent =
            zone->world->api->reply_succeeded(bytes_view(flight->reply)) || crowd_has_stored(write);
        write->landed_at = write->sent ? write->landed_at : 0;
    }
    return SKEP_OK;
}

static void note_sent(Scheduler *scheduler, ClientWrite *write)
{
    if (write->sent)
        scheduler_fail(scheduler, "promise 2: w%u is sent twice", write->id);
    write->sent = TRUE;
}

static skep_status fly(Flight *flight, guint timeout)
{
    Zone *zone = flight->process->zone;
    Scheduler *scheduler = scheduler_of(zone);
    const Faults *faults = &zone->world->plan.faults;
    if (!process_sleep(flight->process, 0))
        return SKEP_UNAVAILABLE;
    gboolean away = zone->metastore_down_until > scheduler->now && !zone->metastore_throws;
    if (away || scheduler_chance(scheduler, faults->call_unsent)) {
        note_call(zone, flight->request, flight->write, "CANNOT SEND");
        return SKEP_UNAVAILABLE;
    }
    if (flight->write != NULL)
        note_sent(scheduler, flight->write);
    for (guint i = 0; flight->joined != NULL && i < flight->joined->len; i++)
        note_sent(scheduler, flight->joined->pdata[i]);
    if (zone->late_delay > 0 && model_is_write(flight->request->method)) {
        flight->late = TRUE;
        land_after(flight, zone->late_delay);
        zone->late_delay = 0;
        return SKEP_UNKNOWN;
    }
    gboolean late =
        model_is_write(flight->request->method) && scheduler_chance(scheduler, faults->call_late);
    if (late || scheduler_chance(scheduler, faults->call_unanswered))
        return go_unanswered(flight, timeout, late);
    return get_answer(flight, timeout);
}

/* The reading that tests the metastore comes without end, so it meets only outages. */
static skep_status answer_health_reading(Flight *flight, guint timeout)
{
    Zone *zone = flight->process->zone;
    guint64 now = scheduler_of(zone)->now;
    gboolean hangs = zone->metastore_hangs_until > now;
    gboolean is_down = zone->metastore_down_until > now;
    if (!process_sleep(flight->process, hangs ? timeout : 1) || hangs)
        return SKEP_UNKNOWN;
    if (is_down && !zone->metastore_throws)
        return SKEP_UNAVAILABLE;
    flight->reply = is_down ? model_failure(flight->request, "The metastore's database is away")
                            : model_call(zone->model, flight->request, 0);
    return SKEP_OK;
}

void model_connector_call(void *context, const skep_session *session, skep_bytes request,
                          uint32_t timeout_ms, skep_result_fn result, void *argument)
{
    static const char reason[] = "the model's network failed";
    g_autoptr(Flight) flight = g_rc_box_new0(Flight);
    flight->process = context;
    flight->request = message_decode(request, NULL);
    Zone *zone = flight->process->zone;
    zone->calls++;
    if (flight->request == NULL || flight->request->protocol != zone->world->plan.protocol)
        g_error("%s sends what its metastore cannot read", zone->name);
    flight->write = recognize(zone, session, flight->request);
    if (flight->write == NULL && session != NULL && g_strcmp0(session->user, CROWD_USER) == 0)
        flight->joined = crowd_find_writes(zone, flight->request);
    skep_status status = strcmp(flight->request->method, "get_databases") == 0
                             ? answer_health_reading(flight, timeout_ms)
                             : fly(flight, timeout_ms);
    result(argument, status,
           status == SKEP_OK ? bytes_view(flight->reply) : (skep_bytes){reason, sizeof reason - 1});
}
