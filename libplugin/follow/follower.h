/*
 * The follower publishes what clients write past the proxy. Start here.
 *
 *   1. polling       reads the metastore's event log, if it keeps one
 *   2. catalog_scan  goes through all objects now and then, for what no event names
 *   3. watches       collect the hints that those two give, and have each compared with the agreed
 *                    catalog (agreed/). comparison is their work
 *   4. table_events  publish drops and renames of tables in their order. table_event is their work
 *
 * Skep's own writes show no difference, so they need no marker. Counting their events only spares
 * a claim. report has the status and the commands.
 */
#pragma once

#include "engine/core.h"

/* Sets `engine->follower`, unless only Skep writes to the metastore. Blocks. */
gboolean follower_begin(Engine *engine, GError **error);
void follower_free(Engine *engine);

/* These do nothing without a follower. */
void follower_on_claim_ended(Engine *engine, const Claim *claim, GBytes *change);
/* A write that is held back needs the follower at once. */
void follower_on_write(Engine *engine);
void follower_pump(Engine *engine);
