/*
 * Decides when recurring work is due: scheduled checks, policies, and polls of Ranger and Atlas.
 * The caller gives the time, in milliseconds. An interval takes any clock; `text` needs Unix time.
 */
#pragma once

#include <glib.h>

#define SCHEDULE_NEVER G_MAXINT64

typedef struct {
    gint64 interval_ms; /* Used if there is no `text`. */
    const char *text;   /* As for schedule_next. */
    const char *time_zone;
    gboolean skips_if_running; /* Otherwise work that falls due meanwhile waits for the end. */
    gint64 due_ms;             /* 0 is at once. */
} Schedule;

/* Makes it due at its first time after `now_ms`. */
void schedule_plan(Schedule *schedule, gint64 now_ms);
/*
 * Whether to start the work now. It never starts while `is_running`, and only once however many
 * times were missed, as the next time is planned from `now_ms`.
 */
gboolean schedule_fire(Schedule *schedule, gint64 now_ms, gboolean is_running);

/*
 * The first time after `after` that `schedule` names, in seconds since 1970; or -1, with an error
 * that names the field. It is an interval such as "15m", or the five fields of cron. `time_zone`
 * may be NULL for UTC.
 */
gint64 schedule_next(const char *schedule, const char *time_zone, gint64 after, GError **error);
