/* A watch holds the hints about one database, function or table, until they have been compared. */
#pragma once

#include "follow/follower_state.h"

GTree *watches_new(void);
/* Lends the hint that waits there, to be added to. Unless it is due, it waits some seconds. */
Hint *watches_hint(Engine *engine, const Key *holder);
void watches_add_event(Engine *engine, const Event *event);
/* Expects the events of a change that Skep has made in this zone. */
void watches_expect(Engine *engine, const Change *change);
/* Whether the holder has been compared since then. If it has not, it soon will be. */
gboolean watches_check_since(Engine *engine, const Key *holder, guint64 since_ms);

gboolean watches_is_busy(const Engine *engine, const Key *holder);
/* Whether the holder's database is not agreed, and has yet to be compared. */
gboolean watches_await_database(Engine *engine, const Key *holder, guint64 since_ms);
/* Whether an event that is not Skep's own has dropped or renamed the partition. */
gboolean watches_has_direct_removal(const Engine *engine, const Key *partition);
gboolean watches_is_running(const Engine *engine, const Key *holder);

typedef struct {
    guint64 first_event; /* That any hint has, or 0. */
    guint64 count;       /* Of those that are due, or being compared; */
    guint64 since_ms;    /* and when the oldest of them began, or 0. */
} WatchTotals;
WatchTotals watches_count(const Engine *engine);

void watches_pump(Engine *engine, BlockTest is_blocked);
/* Forgets what has not begun. */
void watches_clear(Engine *engine);
