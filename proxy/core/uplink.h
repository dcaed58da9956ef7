/* The proxy's end of the link to its host. It reconnects, receives rules and sends writes. */
#pragma once

#include "proxy/core/config.h"
#include "proxy/core/outage.h"
#include "proxy/core/rule_store.h"

typedef struct Uplink Uplink;
typedef struct HostWrite HostWrite;

typedef struct {
    skep_bytes reply;  /* The host's, or empty. */
    const char *error; /* Skep's own, whether or not it is in the reply; or NULL. */
    gboolean hangs_up; /* The client is to lose its connection instead, and so try again. */
} HostAnswer;

/* The HostWrite is freed once this returns. */
typedef void (*HostReplyFn)(void *owner, const HostAnswer *answer);

Uplink *uplink_new(const skep_api *api, Loop *loop, Config *config, RuleStore *rules,
                   Outage *outage);
/* Cancel its writes first. */
void uplink_free(Uplink *uplink);
gboolean uplink_is_up(const Uplink *uplink);
/* Every LINK_TICK_MS. */
void uplink_tick(Uplink *uplink);

/*
 * Waits out a restart of the host, and any other fault that the host says may pass. Borrows its
 * arguments until `done` is called, on a later turn.
 */
HostWrite *uplink_write(Uplink *uplink, const char *client, skep_session session,
                        const skep_call *call, skep_bytes request, HostReplyFn done, void *owner);
/* Passes skep_call.events on to the host, now or once it is back. */
void uplink_announce(Uplink *uplink, const char *events);
/* Whether it is passing events on, which is worth waiting for before an exit. */
gboolean uplink_is_announcing(const Uplink *uplink);
/* Stops waiting. The write may still be made. */
void uplink_cancel(Uplink *uplink, HostWrite *write);
