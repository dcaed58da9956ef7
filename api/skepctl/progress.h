/* A task's progress on stderr: redrawn in place on a terminal, else a line now and then. */
#pragma once

#include "common/json.h"

/* Starts as zeroes. Times are the task's own elapsedMs. */
typedef struct {
    char *phase;
    gint64 phase_began_ms, done_then;
    gint64 shown_ms;
    gboolean is_drawn;
} Progress;

/* `counts` has the members of a task's "progress". */
void progress_show(Progress *progress, const json_t *counts, gint64 now_ms);
/* Also wipes the line. */
void progress_clear(Progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)
