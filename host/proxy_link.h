/* The host's end of one proxy's link (common/link/link.h). Use it on the loop's thread. */
#pragma once

#include "common/audit.h"
#include "common/secure/tls.h"
#include "host/zone.h"

typedef struct ProxyLink ProxyLink;

/* What all proxy links share. It outlives them. */
typedef struct ProxyLinkContext {
    Zone *zone;
    Loop *loop;
    const char *zone_name;
    TlsContext *tls;
    Audit *audit;
    guint open_writes;
    void (*greeted)(struct ProxyLinkContext *context);
} ProxyLinkContext;

/* Takes the socket. */
ProxyLink *proxy_link_new(ProxyLinkContext *context, int fd);
/* Closes the link. Writes under way go on, and their replies are dropped. */
void proxy_link_free(ProxyLink *proxy);

/* Call it every LINK_TICK_MS. Returns whether the link is still open. */
gboolean proxy_link_tick(ProxyLink *proxy);
void proxy_link_rules_changed(ProxyLink *proxy, guint64 version, const char *document);
gboolean proxy_link_is_greeted(const ProxyLink *proxy);
/* The proxy's name, from its greeting until the link closes. Otherwise NULL. */
const char *proxy_link_linked_name(const ProxyLink *proxy);
/* Whether it is linked, and says that it reaches no metastore. */
gboolean proxy_link_has_outage(const ProxyLink *proxy);
gboolean proxy_link_has_output(const ProxyLink *proxy);
