/* Scripted drops of an external table that came from Hive 4, whose files are to go. */
#include "script.h"

static gboolean is_external(const Zone *zone)
{
    const Stored *table = model_table(zone->model, "sales", "t");
    return table != NULL &&
           g_strcmp0(value_field_text(table->value, TBL_TYPE), "EXTERNAL_TABLE") == 0;
}

static World *start_with_table(void)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = TRUE; /* The history has no write that the interim's table would show. */
    World *world = sim_new(&plan, 1, TRUE);
    run(world->zones, "create sales.t +external +purged +partitioned; add-partitions sales.t a b");
    sim_settle(world);
    return world;
}

static void each_zone_deletes_its_files(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_table();
    run(world->zones, "drop-partitions sales.t a; drop-partitions sales.t b +keep");
    sim_settle(world);
    for (Zone *zone = world->zones; zone < world->zones + 2; zone++)
        EXPECT(world, is_external(zone) && !has_path(zone, "t/p=a") && has_path(zone, "t/p=b"));
    run(&world->zones[1], "drop sales.t");
    finish(world);
    EXPECT(world, !has_path(&world->zones[0], "t") && !has_path(&world->zones[1], "t"));
}

static void no_crash_leaves_the_table_managed(G_GNUC_UNUSED void **state)
{
    guint interrupted[2] = {0};
    for (guint turn = 0; turn < 2 * 80; turn++) {
        g_autoptr(World) world = start_with_table();
        Zone *victim = &world->zones[turn % 2];
        sim_submit(world->zones, "drop-partitions sales.t a");
        for (guint step = 0; step < turn / 2; step++)
            scheduler_step(&world->scheduler, world->scheduler.now + 1000);
        interrupted[turn % 2] += !is_external(victim);
        process_crash(victim);
        finish(world);
        EXPECT(world, is_external(&world->zones[0]) && is_external(&world->zones[1]));
        EXPECT(world, has_path(&world->zones[0], "t/p=a") == has_path(&world->zones[1], "t/p=a"));
    }
    assert_true(interrupted[0] > 0 && interrupted[1] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_zone_deletes_its_files),
        cmocka_unit_test(no_crash_leaves_the_table_managed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
