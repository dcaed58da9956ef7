/* Cron, intervals, and when work is due. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/schedule.h"

static gint64 instant(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(time);
}

static void the_next_time_is_found(void **state G_GNUC_UNUSED)
{
    static const char *const CASES[][4] = {
        {" Every 15 Minutes ", NULL, "2024-05-01T10:07:09Z", "2024-05-01T10:22:09Z"},
        {"*/20 * * * *", NULL, "2024-05-01T10:40:00Z", "2024-05-01T11:00:00Z"},
        {"@DAILY", "Asia/Kolkata", "2024-05-01T18:29:59Z", "2024-05-01T18:30:00Z"},
        {"05\t9-17/4  * * MON-FRI", NULL, "2024-05-03T17:05:00Z", "2024-05-06T09:05:00Z"},
        {"0 0 * * 0", NULL, "2024-05-01T00:00:00Z", "2024-05-05T00:00:00Z"},
        {"0 0 * * sat-sun", NULL, "2024-05-04T00:00:00Z", "2024-05-05T00:00:00Z"},
        {"0 0 13 * fri", NULL, "2024-05-10T00:00:00Z", "2024-05-13T00:00:00Z"},
        {"0 0 29 feb *", NULL, "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_int_equal(schedule_next(CASES[i][0], CASES[i][1], instant(CASES[i][2]), NULL),
                         instant(CASES[i][3]));
}

static void a_daily_time_comes_once_a_day_when_clocks_skip_or_repeat_it(void **state G_GNUC_UNUSED)
{
    static const char *const ZONES[] = {"Europe/Berlin", "America/New_York", "Australia/Lord_Howe"};
    static const char *const TIMES[] = {"30 1 * * *", "0 2 * * *", "15 2 * * *"};
    for (gsize i = 0; i < G_N_ELEMENTS(ZONES) * G_N_ELEMENTS(TIMES); i++) {
        const char *zone = ZONES[i / G_N_ELEMENTS(TIMES)];
        const char *schedule = TIMES[i % G_N_ELEMENTS(TIMES)];
        gint64 time = schedule_next(schedule, zone, instant("2024-01-01T00:00:00Z"), NULL);
        for (int day = 0; day < 366; day++) {
            gint64 next = schedule_next(schedule, zone, time, NULL);
            assert_in_range(next - time, 22 * 3600, 26 * 3600);
            time = next;
        }
    }
}

static void a_wrong_schedule_is_refused(void **state G_GNUC_UNUSED)
{
    static const char *const WRONG[] = {"",           "15",           "0m",          "* * * * * *",
                                        "60 * * * *", "5-1 * * * *",  "*/0 * * * *", "1,,2 * * * *",
                                        "0 0 0 * *",  "0 0 31 4,6 *", "0 0 * * 8"};
    for (gsize i = 0; i < G_N_ELEMENTS(WRONG); i++) {
        g_autoptr(GError) error = NULL;
        assert_int_equal(schedule_next(WRONG[i], NULL, 0, &error), -1);
        assert_true(g_str_has_prefix(error->message, "schedule: "));
    }
}

static void missed_times_fire_once_and_never_overlap(void **state G_GNUC_UNUSED)
{
    Schedule waits = {100, .due_ms = 100};
    assert_false(schedule_fire(&waits, 99, FALSE));
    assert_false(schedule_fire(&waits, 550, TRUE));
    assert_true(schedule_fire(&waits, 560, FALSE));
    assert_int_equal(waits.due_ms, 660);

    Schedule skips = {100, .skips_if_running = TRUE};
    assert_false(schedule_fire(&skips, 550, TRUE));
    assert_false(schedule_fire(&skips, 560, FALSE));
    assert_true(schedule_fire(&skips, 650, FALSE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_time_is_found),
        cmocka_unit_test(a_daily_time_comes_once_a_day_when_clocks_skip_or_repeat_it),
        cmocka_unit_test(a_wrong_schedule_is_refused),
        cmocka_unit_test(missed_times_fire_once_and_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
