/* Virtual time, the events that wait for it, the run's only randomness, and its trace. */
#pragma once

#include <glib.h>

/* Holds back the events of a process that hangs, and drops those of one that died. */
typedef struct {
    guint64 held_until;
    gboolean closed;
} Gate;

typedef struct {
    guint64 now; /* Milliseconds. */
    guint64 random_state;
    guint64 serial;
    GSequence *events;
    GString *trace; /* NULL unless it is wanted. */
    char *failure;  /* The first broken promise. It stops the run. */
} Scheduler;

typedef void (*Action)(void *data);

void scheduler_init(Scheduler *scheduler, guint64 seed, gboolean traced);
void scheduler_clear(Scheduler *scheduler);

/* Events of one instant run in the order in which they were added. `gate` may be NULL. */
void scheduler_add(Scheduler *scheduler, guint64 delay, const Gate *gate, Action action, void *data,
                   GDestroyNotify release);
/* Runs the next event that is due by `deadline`. With none, moves time there and returns FALSE. */
gboolean scheduler_step(Scheduler *scheduler, guint64 deadline);
void scheduler_run(Scheduler *scheduler, guint64 duration);

guint64 scheduler_random(Scheduler *scheduler);
/* From `low` to `high`, both included. */
guint scheduler_between(Scheduler *scheduler, guint low, guint high);
gboolean scheduler_chance(Scheduler *scheduler, guint per_thousand);

void scheduler_note(Scheduler *scheduler, const char *who, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void scheduler_fail(Scheduler *scheduler, const char *format, ...) G_GNUC_PRINTF(2, 3);
