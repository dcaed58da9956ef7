/*
 * The events of writes that went straight to the metastore, until the host has stored them. No
 * write waits for that.
 */
#pragma once

#include <glib.h>

typedef struct EventQueue EventQueue;

EventQueue *event_queue_new(void);
void event_queue_free(EventQueue *event_queue);

/* Copies a list from skep_call.events. Past a bound, all that wait become one invalidation. */
void event_queue_add(EventQueue *event_queue, const char *events);
/* All that wait, as one list, borrowed. NULL if there are none, or the last list is still out. */
const char *event_queue_take(EventQueue *event_queue);
/* Says what became of the list that is out, if one is. */
void event_queue_settle(EventQueue *event_queue, gboolean is_stored);
gboolean event_queue_is_idle(const EventQueue *event_queue);
