/* What all of a proxy's clients share. */
#pragma once

#include "proxy/core/call_counts.h"
#include "proxy/core/config.h"
#include "proxy/core/outage.h"
#include "proxy/core/recent_errors.h"
#include "proxy/core/rule_store.h"
#include "proxy/core/throttle.h"
#include "proxy/core/uplink.h"
#include "proxy/core/watchdog.h"
#include "proxy/io/stream.h"
#include "proxy/secure/token_service.h"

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
    RecentErrors errors;
    skep_read_log *reads; /* NULL without a host. */
    guint64 connections;  /* How many there have been. */
    Streams *streams;
    guint64 held_bytes; /* Of messages that are kept whole. */
    CallCounts counts;
    GQueue clients;
    GQueue unauthenticated; /* The clients that are still in their handshake, the oldest first. */
    gboolean draining;
} Proxy;
