/*
 * Tells the other zones how this one is, and judges what they tell. The order keeps each zone's
 * last heartbeat beside the log, so an idle log does not grow, and a zone that has halted or reads
 * no entries still sends and hears them. Only this host's own clock dates a heartbeat.
 */
#pragma once

#include "engine/core.h"

typedef enum {
    LIVENESS_ALIVE,
    LIVENESS_SILENT,
    LIVENESS_NOT_YET,     /* This zone has not listened for long enough to tell. */
    LIVENESS_CUT_OFF,     /* This zone cannot read heartbeats. */
    LIVENESS_UNSUPPORTED, /* That zone's host, or this one's, exchanges none. */
} LivenessKind;

typedef struct {
    LivenessKind kind;
    const json_t *report; /* From its last heartbeat, however old that is; or NULL. */
    guint64 silent_ms;    /* For at least this long, it has sent no heartbeat. */
} Liveness;

/* Makes the JSON that a heartbeat carries. */
typedef json_t *(*HeartbeatReport)(const Engine *engine);

struct Heartbeats *heartbeats_new(void);
void heartbeats_free(struct Heartbeats *heartbeats);

/* Sends the next one now, as there is news. */
void heartbeats_hurry(Engine *engine);
void heartbeats_on_zone_joined(Engine *engine, const char *zone);
void heartbeats_pump(Engine *engine, HeartbeatReport make_report);

/* Whether another zone is alive, by its last heartbeat. */
Liveness heartbeats_judge(const Engine *engine, const char *zone, const Member *member);
