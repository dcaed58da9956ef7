/* The partition filter, through the ABI. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "abi/functions.h"
#include "filter/filter.h"

#define NOW_MS G_GUINT64_CONSTANT(1714606200000) /* 2024-05-01 23:30 UTC */

/* Single quotes in `options` stand for double ones, and backquotes for single ones. */
static skep_choice choose(const char *options, const char *partition)
{
    g_autofree char *json = g_strdelimit(g_strdelimit(g_strdup(options), "'", '"'), "`", '\'');
    g_autoptr(Filter) filter = NULL;
    assert_int_equal(abi_filter_new(json, NOW_MS, &filter, NULL), SKEP_OK);
    return filter_choose(filter, partition);
}

static void partitions_are_chosen(void **state G_GNUC_UNUSED)
{
#define DAY "{'datePatterns': 'd=yyyy-MM-dd', "
    static const struct {
        const char *options, *partition;
        skep_choice choice;
    } CASES[] = {
        {"{'partitionValues': ' R = eu | a%7Cb/c ;'}", "r=a|b%2Fc/d=1", SKEP_CHOSEN},
        {"{'partitionValues': 'r=eu;d=2'}", "r=eu/d=1", SKEP_NOT_CHOSEN},
        {"{'partitionValues': 'r=eu'}", "other=1", SKEP_CHOSEN},
        {DAY "'from': '2024/5/1', 'to': '20240501'}", "d=2024-05-01", SKEP_CHOSEN},
        {DAY "'to': '2024-04'}", "d=2024-04-30", SKEP_CHOSEN},
        {DAY "'to': '2024-04'}", "d=2024-05-01", SKEP_NOT_CHOSEN},
        {DAY "'from': '2024-05-01T13:30'}", "d=2024-05-01", SKEP_CHOSEN},
        {DAY "'from': 'today-7d'}", "d=2024-04-24", SKEP_CHOSEN},
        {DAY "'from': 'Today - 1W'}", "d=2024-04-23", SKEP_NOT_CHOSEN},
        {DAY "'from': 'now-1mo'}", "d=2024-04-01", SKEP_CHOSEN},
        {DAY "'from': 'today'}", "d=2024-05-01", SKEP_CHOSEN},
        {DAY "'from': 'today', 'timeZone': 'Europe/Berlin'}", "d=2024-05-01", SKEP_NOT_CHOSEN},
        {DAY "'from': '2024'}", "d=2024-02-30", SKEP_UNPARSED},
        {DAY "'from': '2024'}", "d=2024-05-01x", SKEP_UNPARSED},
        {DAY "'from': '2024'}", "d=__HIVE_DEFAULT_PARTITION__", SKEP_UNPARSED},
        {"{'datePatterns': 'y=yyyy;m=M', 'from': '2024-05-20'}", "y=2024/m=5", SKEP_CHOSEN},
        {"{'datePatterns': 'y=yyyy;m=M', 'from': '2024-05-20'}", "y=2024/m=04", SKEP_NOT_CHOSEN},
        {"{'datePatterns': 't=yyyy-MM-dd`T`HH:mm', 'from': 'now-1h'}", "t=2024-05-01T22%3A29",
         SKEP_NOT_CHOSEN},
        {"{'datePatterns': 't=yyyy-MM-dd`T`HH:mm', 'from': 'now-1h'}", "t=2024-05-01T22%3A30",
         SKEP_CHOSEN},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(CASES); i++) {
        if (choose(CASES[i].options, CASES[i].partition) != CASES[i].choice)
            fail_msg("%s on %s", CASES[i].options, CASES[i].partition);
    }
}

/* GLib writes the dates, so the two share no code. */
static void every_spelling_of_a_day_is_chosen_by_that_day_alone(void **state G_GNUC_UNUSED)
{
    static const char *const SPELLINGS[][2] = {
        {"yyyyMMdd", "%Y%m%d"}, {"d.M.yy", "%-d.%-m.%y"},       {"dd-MMM-yyyy", "%d-%b-%Y"},
        {"yyyyDDD", "%Y%j"},    {"MMMM d, uuuu", "%B %-d, %Y"}, {"yyyyMMddHHmmss", "%Y%m%d%H%M%S"},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < 600; i++) {
        const char *const *spelling = SPELLINGS[i % G_N_ELEMENTS(SPELLINGS)];
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_utc(g_rand_int_range(random, 86400, G_MAXINT32));
        g_autofree char *day = g_date_time_format(time, "%F");
        g_autofree char *options = g_strdup_printf(
            "{'datePatterns': 'k=%s', 'from': '%s', 'to': '%s'}", spelling[0], day, day);
        for (int shift = -1; shift <= 1; shift++) {
            g_autoptr(GDateTime) other = g_date_time_add_days(time, shift);
            g_autofree char *value = g_date_time_format(other, spelling[1]);
            g_autofree char *name = g_strconcat("k=", value, NULL);
            assert_int_equal(choose(options, name), shift == 0 ? SKEP_CHOSEN : SKEP_NOT_CHOSEN);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partitions_are_chosen),
        cmocka_unit_test(every_spelling_of_a_day_is_chosen_by_that_day_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
