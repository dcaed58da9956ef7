/* Reads intervals and cron expressions, and finds the next time that one names. */
#include "common/schedule.h"

#include <string.h>

#include "common/error.h"

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELD_COUNT };
enum { LONGEST_WAIT_DAYS = 8 * 366 }; /* From one 29 February to the next. */

typedef struct {
    const char *name;
    guint first, last;
    const char *words; /* Three letters for each value, from `first` on. */
} Range;

static const Range RANGES[FIELD_COUNT] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

typedef struct {
    guint64 allowed[FIELD_COUNT]; /* A bit for each value. */
    gboolean either_day;          /* Both kinds of day are given, and then one is enough. */
} Cron;

static gboolean read_value(const Range *range, const char *text, guint64 *value)
{
    for (gsize i = 0; range->words[i] != '\0'; i += 3) {
        *value = range->first + i / 3;
        if (strlen(text) == 3 && strncmp(text, range->words + i, 3) == 0)
            return TRUE;
    }
    return g_ascii_string_to_unsigned(text, 10, range->first, range->last, value, NULL);
}

/* One of *, N and N-M, each with /STEP or without. */
static gboolean read_term(const Range *range, char *term, guint64 *allowed)
{
    guint64 step = 1;
    guint64 first = range->first;
    guint64 last = range->last;
    char *slash = strchr(term, '/');
    if (slash != NULL)
        *slash = '\0';
    char *dash = strchr(term, '-');
    if (dash != NULL)
        *dash = '\0';
    gboolean is_any = dash == NULL && (g_str_equal(term, "*") || g_str_equal(term, "?"));
    if ((slash != NULL &&
         !g_ascii_string_to_unsigned(slash + 1, 10, 1, range->last, &step, NULL)) ||
        (!is_any && !read_value(range, term, &first)) ||
        (dash != NULL && !read_value(range, dash + 1, &last)))
        return FALSE;
    if (!is_any && dash == NULL && slash == NULL)
        last = first;
    if (range == &RANGES[WEEKDAY] && last == 0 && first > 0)
        last = 7;
    for (guint64 value = first; value <= last; value += step)
        *allowed |= (guint64)1 << value;
    return first <= last;
}

static gboolean read_cron(const char *text, Cron *cron, GError **error)
{
    g_auto(GStrv) fields = g_regex_split_simple("\\s+", text, 0, 0);
    if (g_strv_length(fields) != FIELD_COUNT)
        return FAIL(error, "schedule: expected an interval such as 15m, or cron's five fields "
                           "(minute, hour, day, month, day of the week) such as 30 2 * * *");
    for (guint i = 0; i < FIELD_COUNT; i++) {
        g_auto(GStrv) terms = g_strsplit(fields[i], ",", -1);
        for (char **term = terms; *term != NULL; term++) {
            if (!read_term(&RANGES[i], *term, &cron->allowed[i]))
                return FAIL(error,
                            "schedule: '%s' is no %s: expected %u to %u, *, a rising range, "
                            "a list or a /step",
                            fields[i], RANGES[i].name, RANGES[i].first, RANGES[i].last);
        }
    }
    cron->allowed[WEEKDAY] |= (cron->allowed[WEEKDAY] & 1) << 7;
    cron->either_day =
        strchr("*?", fields[DAY][0]) == NULL && strchr("*?", fields[WEEKDAY][0]) == NULL;
    return TRUE;
}

static gboolean allows(const Cron *cron, guint field, guint value)
{
    return (cron->allowed[field] >> value & 1) != 0;
}

static gboolean allows_date(const Cron *cron, const GDate *date)
{
    gboolean by_day = allows(cron, DAY, g_date_get_day(date));
    gboolean by_weekday = allows(cron, WEEKDAY, g_date_get_weekday(date));
    return allows(cron, MONTH, g_date_get_month(date)) &&
           (cron->either_day ? by_day || by_weekday : by_day && by_weekday);
}

/* GLib gives each time on the wall one instant, also one that the clocks skip or repeat. */
static gint64 first_within(const Cron *cron, GTimeZone *zone, const GDate *date, gint64 after)
{
    for (int minutes = 0; minutes < 24 * 60; minutes++) {
        if (!allows(cron, HOUR, minutes / 60) || !allows(cron, MINUTE, minutes % 60))
            continue;
        g_autoptr(GDateTime) time =
            g_date_time_new(zone, g_date_get_year(date), g_date_get_month(date),
                            g_date_get_day(date), minutes / 60, minutes % 60, 0);
        if (time != NULL && g_date_time_to_unix(time) > after)
            return g_date_time_to_unix(time);
    }
    return -1;
}

static gint64 next_of_cron(const Cron *cron, GTimeZone *zone, gint64 after, GError **error)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(after);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
    g_autoptr(GDate) date =
        g_date_new_dmy(g_date_time_get_day_of_month(local), g_date_time_get_month(local),
                       g_date_time_get_year(local));
    for (int days = 0; days <= LONGEST_WAIT_DAYS; days++, g_date_add_days(date, 1)) {
        gint64 next = allows_date(cron, date) ? first_within(cron, zone, date, after) : -1;
        if (next >= 0)
            return next;
    }
    (void)FAIL(error, "schedule: those months have no such day");
    return -1;
}

/* In seconds, or 0 if the text is no interval. */
static gint64 read_interval(const char *text)
{
    g_autoptr(GRegex) form = g_regex_new(
        "^(?:@?every\\s+)?([0-9]{1,6})\\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)$", 0,
        0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return 0;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    char unit = parts[2][0];
    return g_ascii_strtoll(parts[1], NULL, 10) * (unit == 's'   ? 1
                                                  : unit == 'm' ? 60
                                                  : unit == 'h' ? 3600
                                                                : 86400);
}

gint64 schedule_next(const char *schedule, const char *time_zone, gint64 after, GError **error)
{
    static const char *const NICKNAMES[][2] = {{"@hourly", "0 * * * *"},
                                               {"@daily", "0 0 * * *"},
                                               {"@weekly", "0 0 * * 0"},
                                               {"@monthly", "0 0 1 * *"}};
    g_autofree char *lower = g_strstrip(g_ascii_strdown(schedule, -1));
    const char *text = lower;
    for (guint i = 0; i < G_N_ELEMENTS(NICKNAMES); i++)
        text = g_str_equal(text, NICKNAMES[i][0]) ? NICKNAMES[i][1] : text;
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(time_zone != NULL ? time_zone : "UTC");
    if (zone == NULL) {
        (void)FAIL(error, "timeZone: expected a name such as Europe/Berlin or UTC, or +02:00");
        return -1;
    }
    gint64 interval = read_interval(text);
    if (interval > 0)
        return after + interval;
    Cron cron = {0};
    return read_cron(text, &cron, error) ? next_of_cron(&cron, zone, after, error) : -1;
}

void schedule_plan(Schedule *schedule, gint64 now_ms)
{
    if (schedule->text == NULL) {
        schedule->due_ms = now_ms + schedule->interval_ms;
        return;
    }
    gint64 next = schedule_next(schedule->text, schedule->time_zone, now_ms / 1000, NULL);
    schedule->due_ms = next >= 0 ? next * 1000 : SCHEDULE_NEVER;
}

gboolean schedule_fire(Schedule *schedule, gint64 now_ms, gboolean is_running)
{
    if (now_ms < schedule->due_ms || (is_running && !schedule->skips_if_running))
        return FALSE;
    schedule_plan(schedule, now_ms);
    return !is_running;
}
