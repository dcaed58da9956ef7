/* One watch, for watches.c, which starts its hints, and watch_jobs.c, which sees them through. */
#pragma once

#include "follow/follower_state.h"

/* Events of Skep's own writes are compared this much later, many at once. */
enum { OWN_EVENTS_WAIT_MS = 5000 };

typedef struct {
    Key *holder;
    Hint *waiting, *running; /* Either may be NULL. */
    GTree *balance;          /* For each object, its events less those that Skep expects. */
    guint unexplained;       /* The objects for which that is above 0, */
    guint64 unexplained_ms;  /* and since when there have been any. */
    guint64 due_ms;          /* Of `waiting`. With no hints, when the watch ends. */
    guint64 retry_ms;
    Backoff backoff;
    guint failures;
    guint64 wanted_ms, began_ms, checked_ms; /* For a write that waits. */
    BlockTest is_blocked;
    guint64 look;          /* The id of its job, if that has no claim; or 0. */
    gboolean is_concluded; /* Its job has left nothing of `running` to try again. */
} Watch;

/* Lends its waiting hint, which it makes if there is none. */
Hint *watch_hint(Engine *engine, Watch *watch);
/* Has `running` compared. */
void watch_start(Engine *engine, Watch *watch);
/* Takes that back, if it is a look that has not begun. */
void watch_yield(Engine *engine, Watch *watch);
