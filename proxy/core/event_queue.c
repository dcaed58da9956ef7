/* A bounded queue of the events that wait for the host. */
#include "proxy/core/event_queue.h"

#include "skep.h"

enum { MAX_WAITING_BYTES = 1 << 20 };

struct EventQueue {
    GString *waiting; /* A JSON list, or empty. */
    char *taken;
    gboolean is_out;
};

EventQueue *event_queue_new(void)
{
    EventQueue *event_queue = g_new0(EventQueue, 1);
    event_queue->waiting = g_string_new(NULL);
    return event_queue;
}

void event_queue_free(EventQueue *event_queue)
{
    g_string_free(event_queue->waiting, TRUE);
    g_free(event_queue->taken);
    g_free(event_queue);
}

void event_queue_add(EventQueue *event_queue, const char *events)
{
    GString *waiting = event_queue->waiting;
    if (waiting->len + strlen(events) > MAX_WAITING_BYTES) {
        g_string_assign(waiting, SKEP_EVENTS_INVALIDATE_ALL);
    } else if (waiting->len == 0) {
        g_string_assign(waiting, events);
    } else {
        waiting->str[waiting->len - 1] = ',';
        g_string_append(waiting, events + 1);
    }
}

const char *event_queue_take(EventQueue *event_queue)
{
    if (event_queue->is_out)
        return NULL;
    if (event_queue->taken == NULL && event_queue->waiting->len > 0) {
        event_queue->taken = g_strdup(event_queue->waiting->str);
        g_string_truncate(event_queue->waiting, 0);
    }
    event_queue->is_out = event_queue->taken != NULL;
    return event_queue->taken;
}

void event_queue_settle(EventQueue *event_queue, gboolean is_stored)
{
    if (event_queue->is_out && is_stored)
        g_clear_pointer(&event_queue->taken, g_free);
    event_queue->is_out = FALSE;
}

gboolean event_queue_is_idle(const EventQueue *event_queue)
{
    return event_queue->taken == NULL && event_queue->waiting->len == 0;
}
