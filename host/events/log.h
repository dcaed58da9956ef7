/*
 * The zone's latest events, numbered from 1, and each sink's cursor among them. They are records
 * of the zone's state, so a standby host carries on with them. Any thread.
 */
#pragma once

#include <jansson.h>

#include "host/state/state.h"

typedef struct EventLog EventLog;

/* Borrows `state` and `zone` for its life. */
EventLog *event_log_open(State *state, const char *zone, guint retention, GError **error);
void event_log_free(EventLog *log);

/* Takes a list as skep_host.announce does. Blocks until they are durable. */
gboolean event_log_append(EventLog *log, const char *events, GError **error);

/*
 * A list of at most `limit` events from the id `*from` on, which it moves past them; 0 means the
 * oldest that is kept. If some are gone, one event that invalidates everything stands for all so
 * far. While there are none it waits, at most for `wait_us`.
 */
json_t *event_log_read(EventLog *log, guint64 *from, guint limit, gint64 wait_us);
/* Ends every wait, now and later. */
void event_log_close(EventLog *log);
gboolean event_log_is_closed(EventLog *log);
/* Waits that long, or until it is closed. */
void event_log_sleep(EventLog *log, gint64 duration_us);

typedef struct {
    guint64 first; /* The oldest that is kept. */
    guint64 next;  /* The id that the next one will get. */
} EventRange;

EventRange event_log_range(EventLog *log);

/* The first id that the sink had not been sent, when this host started. 0 for a new sink. */
guint64 event_log_load_cursor(const EventLog *log, const char *sink);
gboolean event_log_save_cursor(EventLog *log, const char *sink, guint64 next, GError **error);
