/* Scripted runs in which a host fails to deliver an entry. */
#include "script.h"

static World *start_settled(guint zones)
{
    World *world = start(zones, SEPARATE);
    sim_settle(world);
    return world;
}

static void expect_mended(World *world, Zone *zone)
{
    finish(world);
    EXPECT(world, zone->skips.has_skipped && !zone->left && is_in_state(zone, "running"));
}

/* Claims, changes, reports and the very last entry, while two zones write at once. */
static void any_one_entry_is_read_again(G_GNUC_UNUSED void **state)
{
    for (guint skipped = 1; skipped < 100; skipped++) {
        g_autoptr(World) world = start_settled(3);
        Zone *zone = &world->zones[2];
        zone->skips.countdown = skipped;
        sim_submit(&world->zones[1], "create sales.b");
        run(world->zones, "create sales.a; drop sales.a; create sales.a");
        scheduler_run(&world->scheduler, 1000);
        if (!zone->skips.has_skipped) {
            EXPECT(world, skipped > 8);
            return;
        }
        expect_mended(world, zone);
        EXPECT(world, has_table(zone, "a") && has_table(zone, "b"));
    }
}

static void a_rule_is_read_again(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_settled(2);
    Zone *zone = &world->zones[1];
    zone->skips.countdown = 1;
    g_autoptr(json_t) rule = sim_command(world->zones, "rules.addHive",
                                         "{\"dbNamePattern\":\"late\",\"tableNamePattern\":\"*\"}");
    EXPECT(world, member_flag(rule, "active"));
    run(zone, "create-database late; create late.a");
    expect_mended(world, zone);
}

static void a_zone_that_writes_to_other_tables_goes_on(G_GNUC_UNUSED void **state)
{
    for (guint skipped = 1; skipped <= 8; skipped++) {
        g_autoptr(World) world = start_settled(2);
        Zone *zone = &world->zones[1];
        zone->skips.countdown = skipped;
        sim_submit(world->zones, "create sales.a");
        run(zone, "create sales.b; alter sales.b; alter sales.b");
        expect_mended(world, zone);
    }
}

static void an_entry_that_never_comes_halts_the_zone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_settled(2);
    Zone *zone = &world->zones[1];
    sim_cut(zone, 100);
    run(world->zones, "create sales.a");
    zone->skips.always = world->order->head;
    scheduler_run(&world->scheduler, 5000);
    EXPECT(world, is_in_state(zone, "halted") && !has_table(zone, "a"));
    zone->skips.always = 0;
    process_crash(zone);
    scheduler_run(&world->scheduler, 1000);
    expect_mended(world, zone);
}

static void so_does_a_last_entry_that_never_comes(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_settled(2);
    Zone *zone = &world->zones[1];
    sim_cut(zone, 100);
    run(world->zones, "create sales.a");
    zone->skips.always = world->order->head;
    world->zones[0].downtime = G_MAXUINT;
    process_crash(world->zones);
    scheduler_run(&world->scheduler, 90000);
    EXPECT(world, world->order->head == zone->skips.always && is_in_state(zone, "halted"));
}

static void a_zone_that_has_written_out_of_turn_halts(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = TRUE;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    Zone *zone = &world->zones[1];
    sim_settle(world);
    zone->skips.countdown = 1;
    sim_submit(world->zones, "create sales.a");
    for (guint waited = 0; !has_table(world->zones, "a") && waited < 1000; waited++)
        scheduler_run(&world->scheduler, 1);
    process_hang(world->zones, 500);
    sim_write(zone, "create sales.a +partitioned");
    scheduler_run(&world->scheduler, 5000);
    EXPECT(world, is_in_state(zone, "halted"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_entry_is_read_again),
        cmocka_unit_test(a_rule_is_read_again),
        cmocka_unit_test(a_zone_that_writes_to_other_tables_goes_on),
        cmocka_unit_test(an_entry_that_never_comes_halts_the_zone),
        cmocka_unit_test(so_does_a_last_entry_that_never_comes),
        cmocka_unit_test(a_zone_that_has_written_out_of_turn_halts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
