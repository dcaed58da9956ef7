/* Publishes the events that drop or rename tables, each after the earlier ones of its names. */
#pragma once

#include "follow/watches.h"

GPtrArray *table_events_new(void);
void table_events_add(Engine *engine, const Event *logged);
/* Matches a change that this zone shows with its events, whether they have been read yet or not. */
void table_events_on_made(Engine *engine, const Change *change, gboolean has_events);
/* Whether one that is still to be published names the table, or one in the database. */
gboolean table_events_block(const Engine *engine, const Key *holder);
/* Adds its own to the totals. */
void table_events_count(const Engine *engine, WatchTotals *totals);
void table_events_pump(Engine *engine);
/* Forgets what has not begun. */
void table_events_clear(Engine *engine);

/* What must outlast a restart, so that no event counts twice. `cursor` is saved with it. */
Value *table_events_encode(Engine *engine, guint64 cursor);
void table_events_decode(Engine *engine, const Value *value);
