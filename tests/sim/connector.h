/* The way from an engine to its model metastore, with all that can go wrong on it. */
#pragma once

#include "world.h"

/* The `call` of a skep_connector whose context is a Process. */
void model_connector_call(void *context, const skep_session *session, skep_bytes request,
                          uint32_t timeout_ms, skep_result_fn result, void *argument);
/* Runs a call in the zone's metastore now, under the checkers' eyes, and gives the reply. */
GBytes *model_connector_land(Zone *zone, Message *request, ClientWrite *write, gboolean late);
/* Whether a client's write is under way there, or was sent and has an unknown outcome. */
gboolean zone_has_unpublished_write(const Zone *zone);
