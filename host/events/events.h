/* A zone's notifications (docs/notifications.md): its event log, and the sinks that follow it. */
#pragma once

#include "common/settings.h"
#include "host/events/log.h"

typedef struct Events Events;

/* Checks the settings, which it borrows for its life, and touches nothing. */
Events *events_new(const Settings *settings, GError **error);
/* Loads the log, and starts the sinks. Borrows `state` for its life. */
gboolean events_open(Events *events, State *state, GError **error);
/* Ends streams and sinks. Events may still be added. */
void events_close(Events *events);
void events_free(Events *events);

/* Any thread may call the functions from here on. This one implements skep_host.announce. */
gboolean events_announce(Events *events, const char *list, GError **error);

/* Adds "events" and "sinks" to the zone's status. */
void events_describe(Events *events, json_t *status);
/* The command events.read: {"from", "limit", "waitMs"} gives {"events", "next"}. */
skep_status events_read(Events *events, const json_t *arguments, json_t **answer);
