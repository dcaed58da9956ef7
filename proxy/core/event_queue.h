/*
 * The events of writes that went straight to the metastore, until the host has stored them. No
 * write waits for that.
 */
#pragma once

#include <glib.h>

typedef struct EventQueue EventQueue;

EventQueue *event_queue_new(void);
void event_queue_free(EventQueue *event_queue);

/* Copies a list from skep_call.events. A full queue is replaced by one "invalidate all" event. */
void event_queue_add(EventQueue *event_queue, const char *events);
/* Lends all the waiting events as one list. NULL if there are none, or the last is not settled. */
const char *event_queue_take(EventQueue *event_queue);
/* Ends the loan of the taken list, if any. Unless it `is_stored`, it will be taken again. */
void event_queue_settle(EventQueue *event_queue, gboolean is_stored);
gboolean event_queue_is_idle(const EventQueue *event_queue);
