/* The host's end of one proxy's link (common/link/link.h). Use it on the loop's thread. */
#pragma once

#include "common/audit.h"
#include "common/secure/tls.h"
#include "host/zone.h"

typedef struct Peer Peer;

/* What all peers share. It outlives them. */
typedef struct PeerContext {
    Zone *zone;
    Loop *loop;
    const char *zone_name;
    TlsContext *tls;
    Audit *audit;
    guint open_writes;
    void (*greeted)(struct PeerContext *context);
} PeerContext;

/* Takes the socket. */
Peer *peer_new(PeerContext *context, int fd);
/* Closes the link. Writes under way go on, and their replies are dropped. */
void peer_free(Peer *peer);

/* Call it every LINK_TICK_MS. Returns whether the link is still open. */
gboolean peer_tick(Peer *peer);
void peer_rules_changed(Peer *peer, guint64 version, const char *document);
gboolean peer_is_greeted(const Peer *peer);
/* The proxy's name, from its greeting until the link closes. Otherwise NULL. */
const char *peer_linked_name(const Peer *peer);
/* Whether it is linked, and says that it reaches no metastore. */
gboolean peer_has_outage(const Peer *peer);
gboolean peer_has_output(const Peer *peer);
