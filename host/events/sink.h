/* A sink is a destination for events. Each has a thread of its own, so it may block. */
#pragma once

#include "common/settings.h"
#include "host/base/external.h"
#include "host/events/log.h"

typedef struct Sink Sink;

/* An implementation's own struct begins with this one. */
struct Sink {
    char *name;    /* Names its cursor too, so it must not change between starts. No secret. */
    EventLog *log; /* Set before the first send. Once it is closed, a send gives up. */
    /* TRUE once the other side has taken the whole list. The error holds no secret. */
    gboolean (*send)(Sink *sink, const json_t *events, GError **error);
    void (*free)(Sink *sink);
};

/* An HTTP client with the sinks' timeout and trusted issuers. It drops the answers' bodies. */
HttpClient *sink_client_new(Sink *sink, const Settings *settings);

/* These add to an array of Sink those that the settings ask for. They connect to nothing. */
gboolean webhooks_configure(const Settings *settings, GPtrArray *sinks, GError **error);
gboolean activemq_configure(const Settings *settings, GPtrArray *sinks, GError **error);
