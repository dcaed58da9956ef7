/* Seeded properties of the repair plan. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "change/plan.h"
#include "repair/report.h"

enum { NAMES = 12, SEEDS = 50 };

/* Its creation time is random, and must make no difference. */
static void put_table(ObjectSet *objects, GRand *random, guint name, gint32 version)
{
    g_autofree char *text = g_strdup_printf("t%u", name);
    g_autoptr(Value) table = fields("---i-i", g_rand_int_range(random, 1, 1000), version);
    if (version != 0)
        object_set_add(objects, (Key){SKEP_OBJECT_TABLE, "db", .table = text}, table);
}

static guint flag_for(gint32 truth, gint32 found)
{
    if (truth == found)
        return 0;
    return found == 0   ? SKEP_REPAIR_ADD_MISSING
           : truth == 0 ? SKEP_REPAIR_REMOVE_EXTRA
                        : SKEP_REPAIR_UPDATE_DIFFERENT;
}

static void check_plan(guint32 seed, guint flags)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(ObjectSet) truth = object_set_new();
    g_autoptr(ObjectSet) found = object_set_new();
    g_autoptr(ObjectSet) expected = object_set_new();
    guint steps = 0;
    for (guint name = 0; name < NAMES; name++) {
        gint32 right = g_rand_int_range(random, 0, 3);
        gint32 present = g_rand_int_range(random, 0, 3);
        gboolean is_mended = (flags & flag_for(right, present)) != 0;
        put_table(truth, random, name, right);
        put_table(found, random, name, present);
        put_table(expected, random, name, is_mended ? right : present);
        steps += is_mended ? 1 : 0;
    }
    g_autoptr(Change) plan = plan_repair(truth, found, flags);
    assert_int_equal(plan->len, steps);
    FOR_EACH (const Step, step, plan) {
        assert_int_equal(step->files, FILES_KEPT);
        object_set_put(found, *step_key(step), step->after.image);
    }
    g_autoptr(Change) rest = plan_repair(expected, found, REPAIR_EVERYTHING);
    assert_int_equal(rest->len, 0);
}

static void a_plan_leaves_what_its_flags_say(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        for (guint flags = 0; flags <= REPAIR_EVERYTHING; flags++)
            check_plan(seed, flags);
    }
}

static void a_full_report_still_counts_and_keeps_failures(void **state G_GNUC_UNUSED)
{
    g_auto(Report) report = report_new();
    for (int i = 0; i < 10001; i++)
        report_add(&report, json_pack("{s:s, s:s}", "state", "missing", "action", "add"));
    report_add(&report,
               report_row(&(Key){SKEP_OBJECT_DATABASE, .database = "db"}, "failed", "why"));

    assert_true(report.is_truncated);
    assert_int_equal(json_integer_value(json_object_get(report.counts, "missing")), 10001);
    assert_string_equal(
        json_string_value(json_object_get(json_array_get(report.rows, 10000), "reason")), "why");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_leaves_what_its_flags_say),
        cmocka_unit_test(a_full_report_still_counts_and_keeps_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
