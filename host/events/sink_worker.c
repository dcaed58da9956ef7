/* Sends batches of events to a sink, backs off when it fails, and saves its cursor. */
#include "host/events/sink_worker.h"

#include "common/backoff.h"
#include "common/log.h"

enum {
    BATCH_EVENTS = 100,
    FIRST_BACKOFF_US = 50 * 1000,
    LONGEST_BACKOFF_US = 5 * G_USEC_PER_SEC,
    /* A cursor is saved no more often, since saves take turns with those of clients' writes. */
    CURSOR_INTERVAL_US = G_USEC_PER_SEC,
    IDLE_US = 60 * G_USEC_PER_SEC,
};

struct SinkWorker {
    Sink *sink;
    EventLog *log;
    GThread *thread;
    guint64 saved;
    gint64 saved_at;

    GMutex lock; /* Guards what follows, against readers. */
    guint64 next, delivered;
    char *failure;
};

static void save_cursor(SinkWorker *worker)
{
    g_autoptr(GError) error = NULL;
    if (worker->saved == worker->next)
        return;
    if (event_log_save_cursor(worker->log, worker->sink->name, worker->next, &error))
        worker->saved = worker->next;
    else
        log_warning("Cannot save the place of sink %s: %s", worker->sink->name, error->message);
    worker->saved_at = g_get_monotonic_time();
}

static void note_outcome(SinkWorker *worker, guint64 next, gsize count, const GError *error)
{
    if (error != NULL && worker->failure == NULL)
        log_warning("Events wait for sink %s: %s", worker->sink->name, error->message);
    if (error == NULL && worker->failure != NULL)
        log_info("Sink %s takes events again", worker->sink->name);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    g_free(worker->failure);
    worker->failure = error != NULL ? g_utf8_make_valid(error->message, -1) : NULL;
    if (error == NULL) {
        worker->next = next;
        worker->delivered += count;
    }
}

/* FALSE if the sink failed. */
static gboolean send_batch(SinkWorker *worker)
{
    guint64 next = worker->next;
    json_auto_t *events = event_log_read(worker->log, &next, BATCH_EVENTS,
                                         worker->saved == next ? IDLE_US : CURSOR_INTERVAL_US);
    if (json_array_size(events) == 0)
        return TRUE;
    g_autoptr(GError) error = NULL;
    gboolean is_sent = worker->sink->send(worker->sink, events, &error);
    if (is_sent || !event_log_is_closed(worker->log))
        note_outcome(worker, next, json_array_size(events), error);
    return is_sent;
}

static void *run_worker(void *argument)
{
    SinkWorker *worker = argument;
    Backoff backoff = {.first = FIRST_BACKOFF_US, .longest = LONGEST_BACKOFF_US};
    while (!event_log_is_closed(worker->log)) {
        if (send_batch(worker))
            backoff_reset(&backoff);
        else
            event_log_sleep(worker->log, (gint64)backoff_next(&backoff));
        if (g_get_monotonic_time() - worker->saved_at >= CURSOR_INTERVAL_US)
            save_cursor(worker);
    }
    save_cursor(worker);
    return NULL;
}

SinkWorker *sink_worker_start(Sink *sink, EventLog *log, GError **error)
{
    guint64 next = event_log_load_cursor(log, sink->name);
    if (next == 0) {
        next = event_log_range(log).next;
        if (!event_log_save_cursor(log, sink->name, next, error))
            return NULL;
    }
    SinkWorker *worker = g_new0(SinkWorker, 1);
    sink->log = worker->log = log;
    worker->sink = sink;
    worker->saved = worker->next = next;
    g_mutex_init(&worker->lock);
    worker->thread = g_thread_new("sink", run_worker, worker);
    return worker;
}

void sink_worker_stop(SinkWorker *worker)
{
    g_thread_join(worker->thread);
    g_mutex_clear(&worker->lock);
    g_free(worker->failure);
    g_free(worker);
}

json_t *sink_worker_status(SinkWorker *worker)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    guint64 end = event_log_range(worker->log).next;
    return json_pack("{ss sI sI ss*}", "name", worker->sink->name, "backlog",
                     (json_int_t)(end - MIN(end, worker->next)), "delivered",
                     (json_int_t)worker->delivered, "error", worker->failure);
}
