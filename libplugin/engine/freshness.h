/*
 * Detects that the zone's saved state is lost, or is an old copy, as after a restore from backup.
 * It goes by what the zone's earlier hosts have told the order. A starting host does no work until
 * it has read all of that, up to its own first entry.
 */
#pragma once

#include "engine/core.h"

struct Freshness *freshness_new(void);
void freshness_free(struct Freshness *freshness);

/* Records this host in the saved state. It must come before the host proposes anything. */
gboolean freshness_begin(Engine *engine, GError **error);
/* Whether this host began with no state. */
gboolean freshness_is_new(const Engine *engine);

void freshness_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change);
/* When a host of this zone joins: what is wrong with the state that it began with, or NULL. */
const char *freshness_on_joined(Engine *engine, guint64 earlier_incarnation);
/* After a load of a snapshot in place of entries: whether the state may be an old copy, as far as
 * can be told. */
gboolean freshness_on_snapshot(Engine *engine);
/* Whether the order has entries of this very host that it does not remember. */
gboolean freshness_has_lost_memory(const Engine *engine);

/*
 * A full backlog would stop the engine before its own first entry. This then reads on with a second
 * replicated state, only to judge the saved state, and afterwards has the engine read on from where
 * it was. Returns TRUE if it has used the entry for that.
 */
gboolean freshness_scan_log(Engine *engine, guint64 position, skep_bytes entry);
