/* The engine thread's event loop. */
#pragma once

#include <glib.h>

typedef struct Loop Loop;
typedef void (*LoopFn)(void *argument);

Loop *loop_new(void);
/* First runs what is still posted. */
void loop_free(Loop *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, loop_free)

/* Runs `function` on the loop's thread, in the order posted, and never before this returns. */
void loop_post(Loop *loop, LoopFn function, void *argument);
/* Runs what is posted, now. Only on the loop's thread. */
void loop_flush(Loop *loop);
/* Waits for events, and handles them once. */
void loop_turn(Loop *loop);

/* Asks the program to stop because of `error`. Any thread. */
void loop_fail(Loop *loop, const GError *error);
/* The first such error, or NULL. */
const GError *loop_failure(Loop *loop);

/* These add a source to the loop. End it with source_clear. */
GSource *loop_add(Loop *loop, GSource *source, GSourceFunc function, void *argument);
/* Fires once for each g_source_set_ready_time. */
GSource *loop_add_alarm(Loop *loop, LoopFn function, void *argument);
void source_clear(GSource **source);
