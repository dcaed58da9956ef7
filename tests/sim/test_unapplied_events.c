/* Scripted runs in which a zone cannot apply a change, and so must not announce it. */
#include "script.h"

/* In zone2, `a` has a column that zone1 knows nothing of. */
static World *start_apart(void)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = TRUE;
    plan.options.patience_ms = 2000;
    World *world = sim_new(&plan, 1, TRUE);
    run(world->zones, "create sales.a +partitioned; create sales.b +partitioned");
    sim_settle(world);
    sim_bypass(&world->zones[1], "alter sales.a +column");
    return world;
}

/* Whether zone2 has announced that text since the trace was so long. */
static gboolean has_announced(const World *world, gsize since, const char *text)
{
    g_autofree char *pattern = g_strconcat("zone2  announces .*", text, NULL);
    return g_regex_match_simple(pattern, world->scheduler.trace->str + since, 0, 0);
}

static void a_change_that_does_not_fit_is_not_announced(G_GNUC_UNUSED void **state)
{
    static const char *const SCRIPTS[] = {
        "alter sales.a +column", "rename sales.a sales.c",
        "alter sales.a; add-partitions sales.a 1; add-partitions sales.a 2"};
    for (guint i = 0; i < G_N_ELEMENTS(SCRIPTS); i++) {
        g_autoptr(World) world = start_apart();
        gsize since = world->scheduler.trace->len;
        run(world->zones, SCRIPTS[i]);
        sim_settle(world);
        EXPECT(world, count_in_status(&world->zones[1], "diverged") > 0);
        EXPECT(world, !has_announced(world, since, ""));
    }
}

static void other_tables_are_announced_all_the_same(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_apart();
    Zone *replica = &world->zones[1];
    sim_bypass(replica, "create sales.c");
    gsize since = world->scheduler.trace->len;
    run(world->zones, "create sales.c +partitioned; drop sales.b");
    sim_settle(world);
    EXPECT(world, has_announced(world, since, "\"b\"") && !has_announced(world, since, "\"c\""));
}

static void a_refused_change_or_repair_is_not_announced(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_apart();
    Zone *replica = &world->zones[1];
    gsize since = world->scheduler.trace->len;
    replica->refuses_until = G_MAXUINT64;
    run(world->zones, "create sales.c; drop sales.b");
    scheduler_run(&world->scheduler, 30000);
    EXPECT(world, count_in_status(replica, "diverged") == 2);
    json_decref(sim_command(world->zones, "repair.start", "{\"truthZone\":\"zone1\"}"));
    scheduler_run(&world->scheduler, 60000);
    EXPECT(world, strstr(world->scheduler.trace->str + since, "REJECTS: alter_table") != NULL);
    EXPECT(world, !has_announced(world, since, ""));

    sim_settle(world);
    json_decref(sim_command(world->zones, "repair.start", "{\"truthZone\":\"zone1\"}"));
    sim_settle(world);
    EXPECT(world, has_announced(world, since, "\"a\"") && has_announced(world, since, "\"c\""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_that_does_not_fit_is_not_announced),
        cmocka_unit_test(other_tables_are_announced_all_the_same),
        cmocka_unit_test(a_refused_change_or_repair_is_not_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
