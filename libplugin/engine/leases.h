/*
 * A lease is a claim that is made before its write. The entry that ends a write's claim opens it,
 * if the zone keeps writing that table, so the next write needs only the agreement on its change.
 * The zone ends an unused lease when another claim waits for it, or soon in any case.
 */
#pragma once

#include "engine/core.h"

struct Leases *leases_new(void);
void leases_free(struct Leases *leases);

/* Notes that a write is ending that claim. Whether it should ask for a lease. */
gboolean leases_is_worthwhile(Engine *engine, guint64 position);
void leases_on_asked(Engine *engine, Scope *scope, guint64 ticket);
/* For every zone's claims. */
void leases_on_claim_made(Engine *engine, const Claim *claim);
/* Whether the claim is a lease that this host has asked for. */
gboolean leases_on_claim_granted(Engine *engine, const Claim *claim);
gboolean leases_has(const Engine *engine, guint64 position);

/* The unused lease on just those names, or NULL. */
const Claim *leases_find(const Engine *engine, Scope *scope);
/* From now on a write answers for it. */
void leases_hand_over(Engine *engine, const Claim *lease);
/* Ends those for which a claim on these names would wait. */
void leases_make_way(Engine *engine, Scope *scope);
void leases_end_all(Engine *engine);
/* Ends those that are awaited, and those whose time is up. */
void leases_pump(Engine *engine);
