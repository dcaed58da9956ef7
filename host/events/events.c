/* Sets up the event log and its sinks, and answers commands about them. */
#include "host/events/events.h"

#include "common/containers.h"
#include "common/json.h"
#include "host/events/sink_worker.h"

struct Events {
    const Settings *settings;
    GPtrArray *sinks;
    GPtrArray *workers;
    EventLog *log;
};

static void sink_free(void *sink)
{
    g_free(((Sink *)sink)->name);
    ((Sink *)sink)->free(sink);
}

Events *events_new(const Settings *settings, GError **error)
{
    Events *events = g_new(Events, 1);
    *events = (Events){settings, g_ptr_array_new_with_free_func(sink_free),
                       g_ptr_array_new_with_free_func((GDestroyNotify)sink_worker_stop), NULL};
    if (activemq_configure(settings, events->sinks, error) &&
        webhooks_configure(settings, events->sinks, error))
        return events;
    events_free(events);
    return NULL;
}

gboolean events_open(Events *events, State *state, GError **error)
{
    const Settings *settings = events->settings;
    events->log = event_log_open(state, settings_text(settings, "skep.zone.name"),
                                 settings_number(settings, "skep.events.retention.count"), error);
    if (events->log == NULL)
        return FALSE;
    FOR_EACH (Sink, sink, events->sinks) {
        SinkWorker *worker = sink_worker_start(sink, events->log, error);
        if (worker == NULL)
            return FALSE;
        g_ptr_array_add(events->workers, worker);
    }
    return !settings_flag(settings, "skep.events.invalidate.on.restart") ||
           events_announce(events, SKEP_EVENTS_INVALIDATE_ALL, error);
}

void events_close(Events *events)
{
    event_log_close(events->log);
}

void events_free(Events *events)
{
    if (events->log != NULL)
        events_close(events);
    g_ptr_array_unref(events->workers);
    g_ptr_array_unref(events->sinks);
    g_clear_pointer(&events->log, event_log_free);
    g_free(events);
}

gboolean events_announce(Events *events, const char *list, GError **error)
{
    return settings_is(events->settings, "skep.events.tables", "none") ||
           event_log_append(events->log, list, error);
}

void events_describe(Events *events, json_t *status)
{
    json_t *sinks = json_array();
    FOR_EACH (SinkWorker, worker, events->workers)
        json_array_append_new(sinks, sink_worker_status(worker));
    EventRange range = event_log_range(events->log);
    json_object_set_new(status, "sinks", sinks);
    json_object_set_new(
        status, "events",
        json_pack("{sI sI}", "oldest", (json_int_t)range.first, "next", (json_int_t)range.next));
}

skep_status events_read(Events *events, const json_t *arguments, json_t **answer)
{
    if (event_log_is_closed(events->log)) {
        *answer = json_error_answer("This host is stopping");
        return SKEP_UNAVAILABLE;
    }
    const json_t *given = json_object_get(arguments, "from");
    guint64 from =
        given != NULL ? (guint64)json_integer_value(given) : event_log_range(events->log).next;
    json_t *list = event_log_read(events->log, &from, member_integer(arguments, "limit"),
                                  member_integer(arguments, "waitMs") * 1000);
    *answer = json_pack("{so sI}", "events", list, "next", (json_int_t)from);
    return SKEP_OK;
}
