/*
 * Decides which of a zone's hosts is active. The lease only keeps a standby from taking over too
 * soon. The fencing token is the incarnation, a number that rises whenever a host takes the zone.
 */
#pragma once

#include "host/base/loop.h"
#include "host/etcd/kv.h"

typedef struct Lease Lease;

/* UNAVAILABLE while another host has the zone. */
Lease *lease_acquire(const Keyspace *space, const char *zone, GError **error);
/* Renews it from now on, on a thread. Fails `loop` once the zone has a later incarnation. */
void lease_start_renewing(Lease *lease, guint64 incarnation, Loop *loop);
/* FALSE while it has gone unrenewed for so long that a standby may have taken over. */
gboolean lease_is_held(Lease *lease);
/* Gives the zone up at once. */
void lease_free(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_free)
