/* What all of a proxy's clients share. */
#pragma once

#include "proxy/call_counts.h"
#include "proxy/config.h"
#include "proxy/io/stream.h"
#include "proxy/outage.h"
#include "proxy/recent_errors.h"
#include "proxy/rule_store.h"
#include "proxy/secure/token_service.h"
#include "proxy/throttle.h"
#include "proxy/uplink.h"
#include "proxy/watchdog.h"

typedef struct {
    const skep_api *api;
    Config *config;
    Authenticator *authenticator;
    Loop *loop;
    TokenService *tokens;
    Watchdog *watchdog;
    Outage *outage;
    RuleStore *rules;
    Uplink *uplink;
    Throttle *warnings;
    RecentErrors *errors;
    skep_read_log *reads; /* NULL without a host. */
    guint64 connections;  /* How many there have been. */
    Streams *streams;
    guint64 held_bytes; /* Of messages that are kept whole. */
    CallCounts counts;
    GQueue clients;
    GQueue strangers; /* The clients that are still in their handshake, the oldest first. */
    gboolean draining;
} Proxy;
