/* Scripted runs: a case for each promise, and a crash at each step. */
#include "script.h"

static void a_seed_replays_exactly(G_GNUC_UNUSED void **state)
{
    for (guint64 seed = 1; seed <= 20; seed++) {
        g_autoptr(World) first = chaos_run(seed, TRUE);
        g_autoptr(World) second = chaos_run(seed, TRUE);
        g_autoptr(World) untraced = chaos_run(seed, FALSE);
        assert_string_equal(first->scheduler.trace->str, second->scheduler.trace->str);
        assert_int_equal(first->scheduler.random_state, untraced->scheduler.random_state);
    }
}

static void a_race_has_one_winner(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(MAX_ZONES, SEPARATE);
    const ClientWrite *writes[MAX_ZONES];
    for (guint i = 0; i < MAX_ZONES; i++)
        writes[i] = sim_submit(&world->zones[i], "create sales.a");
    finish(world);
    guint winners = 0;
    for (guint i = 0; i < MAX_ZONES; i++) {
        EXPECT(world, writes[i]->status == SKEP_OK);
        winners += writes[i]->succeeded ? 1 : 0;
    }
    EXPECT(world, winners == 1);
}

static void a_replica_moves_and_deletes_its_own_files(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    const Zone *replica = &world->zones[1];
    run(world->zones, "create sales.a; rename sales.a sales.b; create sales.c; drop sales.c; "
                      "create sales.d; drop sales.d +keep");
    finish(world);
    EXPECT(world, has_path(replica, "b/w2") && !has_path(replica, "a"));
    EXPECT(world, !has_path(replica, "c") && has_path(replica, "d/w6"));
    run(world->zones, "drop-database sales +cascade");
    finish(world);
    EXPECT(world, !has_path(replica, "b") && has_path(replica, "d/w6"));
}

static void a_late_replica_leaves_shared_storage_alone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    sim_cut(&world->zones[1], 5000);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1 2; "
                      "rename-partition sales.a 1 3; rename sales.a sales.b; create sales.c; "
                      "drop sales.c; create sales.c");
    finish(world);
    EXPECT(world, !has_path(world->zones, "a") && !has_path(world->zones, "b/p=1"));
    run(world->zones, "rename sales.b sales.a");
    finish(world);
}

static void without_a_majority_only_replicated_writes_fail(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    sim_cut(world->zones, 60000);
    guint64 began = world->scheduler.now;
    EXPECT(world, sim_write(world->zones, "create sales.a")->status == SKEP_UNAVAILABLE);
    EXPECT(world,
           world->scheduler.now <= began + world->plan.options.order_timeout_ms + PROMPT_SLACK_MS);
    run(world->zones, "create-database home; create home.a");
    finish(world);
    EXPECT(world, !has_table(world->zones, "a"));
}

static void an_expired_claim_is_undone(G_GNUC_UNUSED void **state)
{
    for (gboolean shared = SEPARATE; shared <= SHARED; shared++) {
        g_autoptr(World) world = start(2, shared);
        run(world->zones, "create sales.a");
        const ClientWrite *rename = write_until_landed(world->zones, "rename sales.a sales.b");
        process_hang(world->zones, 12000);
        run(&world->zones[1], "alter sales.a");
        finish(world);
        EXPECT(world, rename->status == SKEP_UNKNOWN);
        EXPECT(world, has_table(world->zones, "a") && has_path(world->zones, "a/w2"));
        EXPECT(world, count_in_status(world->zones, "restored") > 0);
    }
}

static void an_open_claim_is_published_after_a_crash(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    write_until_landed(world->zones, "create sales.a");
    process_crash(world->zones);
    finish(world);
    EXPECT(world, has_table(&world->zones[1], "a"));
}

static void a_bypass_diverges_one_table_only(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *replica = &world->zones[1];
    run(world->zones, "create sales.a; create sales.b");
    sim_settle(world);
    sim_bypass(replica, "alter sales.a +column");
    run(world->zones, "alter sales.a; rename sales.b sales.c");
    sim_settle(world);
    process_crash(replica);
    sim_settle(world);
    EXPECT(world, count_in_status(replica, "diverged") == 1 && has_table(replica, "c"));
    EXPECT(world, sim_write(replica, "drop sales.a")->status != SKEP_OK);
    run(replica, "drop sales.c");
}

static void a_command_with_an_unknown_argument_does_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    const char *const cases[][2] = {
        {"status", ""},
        {"rules.get", ""},
        {"rules.remove", "\"ruleIdentity\": \"main\", "},
        {"rules.setZones", "\"ruleIdentity\": \"main\", \"zones\": [\"zone1\", \"zone2\"], "},
        {"proxy.register", "\"name\": \"p\", "},
        {"proxy.stored", "\"name\": \"p\", \"rulesVersion\": 1, "},
        {"zone.evict", "\"zone\": \"zone2\", "},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *arguments = g_strdup_printf("{%s\"dryRun\": true}", cases[i][1]);
        EXPECT(world, sim_command(world->zones, cases[i][0], arguments) == NULL);
    }
    run(&world->zones[1], "create sales.a");
    finish(world);
    EXPECT(world, has_table(world->zones, "a"));
}

static void an_unreachable_metastore_is_not_empty(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1 2");
    write_until_landed(world->zones, "alter-partitions sales.a 1 2");
    world->zones[0].metastore_down_until = world->scheduler.now + 30000;
    scheduler_run(&world->scheduler, 30000);
    finish(world);
    EXPECT(world, g_tree_nnodes(model_table(world->zones[1].model, "sales", "a")->children) == 2);
}

static void one_exception_leaves_no_files_behind(G_GNUC_UNUSED void **state)
{
    for (guint64 seed = 1; seed <= 30; seed++) {
        Plan plan = sim_plan(2, SEPARATE);
        g_autoptr(World) world = sim_new(&plan, seed, TRUE);
        run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
        scheduler_run(&world->scheduler, 1000);
        sim_cut(&world->zones[1], 1000);
        run(world->zones, "rename-partition sales.a 1 2; rename sales.a sales.b");
        world->plan.faults.call_rejected = 200;
        scheduler_run(&world->scheduler, 5000);
        finish(world);
        EXPECT(world, has_path(&world->zones[1], "b/p=2"));
    }
}

static void a_zone_that_skips_changes_makes_no_waiting_write(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.checkpoint_entries = 1;
    plan.log_limit = 1;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    scheduler_run(&world->scheduler, 1000);
    write_until_landed(world->zones, "create sales.a");
    process_hang(world->zones, 100);
    const ClientWrite *waiting = sim_submit(&world->zones[1], "create sales.a +external");
    scheduler_run(&world->scheduler, 50);
    sim_cut(&world->zones[1], 1000);
    scheduler_run(&world->scheduler, 100);
    run(world->zones, "create sales.b; create sales.c; create sales.d; create sales.e");
    finish(world);
    EXPECT(world, world->zones[1].left && waiting->status == SKEP_UNAVAILABLE);
}

/* Zone 2 misses the statement, and is then stale. */
static World *start_missing(const char *preparation, const char *statement)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.checkpoint_entries = 5;
    plan.log_limit = 20;
    World *world = sim_new(&plan, 1, TRUE);
    run(world->zones, preparation);
    sim_settle(world);
    sim_cut(&world->zones[1], 5000);
    run(world->zones, statement);
    for (guint i = 0; i < 20; i++)
        run(world->zones, "create sales.z; drop sales.z");
    scheduler_run(&world->scheduler, 10000);
    return world;
}

static void a_repair_moves_no_files_for_a_rename_that_was_missed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_missing("create sales.a", "rename sales.a sales.b");
    Zone *stale = &world->zones[1];
    json_decref(
        sim_command(world->zones, "repair.start", "{\"truthZone\":\"zone1\",\"confirm\":true}"));
    finish(world);
    EXPECT(world, !stale->left && world->met_missed_move);
    EXPECT(world, has_table(stale, "b") && !has_table(stale, "a") && has_path(stale, "a/w2"));
}

static void a_stale_zone_deletes_no_files(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world =
        start_missing("create sales.a +partitioned; add-partitions sales.a 1 +elsewhere",
                      "drop-partitions sales.a 1 +keep");
    run(world->zones, "drop sales.a");
    finish(world);
    EXPECT(world, !has_table(&world->zones[1], "a") && has_path(&world->zones[1], "a"));
}

static void changes_made_as_one_stay_so_whichever_saves_fail(G_GNUC_UNUSED void **state)
{
    for (guint64 seed = 1; seed <= 150; seed++) {
        Plan plan = sim_plan(2, SEPARATE);
        g_autoptr(World) world = sim_new(&plan, seed, TRUE);
        Zone *replica = &world->zones[1];
        sim_settle(world);
        sim_cut(replica, 1000);
        run(world->zones, "create sales.a; alter sales.a; alter sales.a +toggle");
        world->plan.faults.save_failed = 300;
        replica->crash_countdown = scheduler_between(&world->scheduler, 20, 50);
        scheduler_run(&world->scheduler, 3000);
        finish(world);
    }
}

static void a_zone_lost_in_mid_rename_is_warned_of(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    Zone *lost = &world->zones[1];
    run(lost, "create sales.a");
    write_until_landed(lost, "rename sales.a sales.b");
    lost->left = TRUE;
    lost->downtime = G_MAXUINT;
    process_crash(lost);
    json_decref(sim_command(world->zones, "zone.evict", "{\"zone\":\"zone2\"}"));
    finish(world);
    EXPECT(world, world->met_lost_zone && has_table(world->zones, "a"));
}

static void files_go_with_a_table_that_an_older_read_overwrote(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(3, SEPARATE);
    Zone *lagging = &world->zones[2];
    run(world->zones, "create sales.a");
    sim_settle(world);
    sim_cut(lagging, 1000);
    sim_cut(&world->zones[1], 3000); /* It makes the next two as one, so never has that file. */
    run(world->zones, "drop sales.a; create sales.a");
    run(lagging, "alter sales.a");
    finish(world);
    run(&world->zones[1], "drop sales.a");
    finish(world);
    EXPECT(world, !has_path(world->zones, "a"));
}

static void a_rename_announces_a_name_that_was_taken_only_meanwhile(G_GNUC_UNUSED void **state)
{
    for (guint delay = 0; delay < 30; delay++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create-database home");
        sim_submit(world->zones, "rename home.a sales.a");
        scheduler_run(&world->scheduler, delay);
        run(world->zones, "create home.a");
        finish(world);
    }
}

/* Tells whether the host reached that step. */
static gboolean crash_at(guint step, guint victim, gboolean shared, const char *statement)
{
    Plan plan = sim_plan(2, shared);
    g_autoptr(World) world = sim_new(&plan, step, TRUE);
    run(world->zones, "create sales.a +partitioned; create sales.b +partitioned; "
                      "add-partitions sales.a 1 2");
    scheduler_run(&world->scheduler, 1000);
    Zone *zone = &world->zones[victim];
    zone->crash_countdown = step;
    /* Long enough, at every other step, for the claim to expire. */
    zone->downtime = step % 2 == 0 ? 10 : 10000;
    sim_submit(world->zones, statement);
    scheduler_run(&world->scheduler, 300);
    gboolean crashed = zone->crash_countdown == 0;
    zone->crash_countdown = 0;
    sim_write(&world->zones[1 - victim], "alter sales.a");
    finish(world);
    return crashed;
}

static void a_crash_at_any_step_breaks_no_promise(G_GNUC_UNUSED void **state)
{
    static const char *const statements[] = {
        "create sales.c",
        "rename sales.a sales.c",
        "drop sales.a",
        "add-partitions sales.a 3 4",
        "rename-partition sales.a 1 3",
        "exchange sales.a sales.b 1",
        "drop-database sales +cascade",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(statements); i++) {
        for (guint variant = 0; variant < 4; variant++) {
            guint step = 1;
            while (crash_at(step, variant % 2, variant >= 2, statements[i]))
                step++;
            assert_true(step > 5);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_replays_exactly),
        cmocka_unit_test(a_race_has_one_winner),
        cmocka_unit_test(a_replica_moves_and_deletes_its_own_files),
        cmocka_unit_test(a_late_replica_leaves_shared_storage_alone),
        cmocka_unit_test(without_a_majority_only_replicated_writes_fail),
        cmocka_unit_test(an_expired_claim_is_undone),
        cmocka_unit_test(an_open_claim_is_published_after_a_crash),
        cmocka_unit_test(a_bypass_diverges_one_table_only),
        cmocka_unit_test(a_command_with_an_unknown_argument_does_nothing),
        cmocka_unit_test(an_unreachable_metastore_is_not_empty),
        cmocka_unit_test(one_exception_leaves_no_files_behind),
        cmocka_unit_test(a_zone_that_skips_changes_makes_no_waiting_write),
        cmocka_unit_test(a_repair_moves_no_files_for_a_rename_that_was_missed),
        cmocka_unit_test(a_stale_zone_deletes_no_files),
        cmocka_unit_test(changes_made_as_one_stay_so_whichever_saves_fail),
        cmocka_unit_test(a_zone_lost_in_mid_rename_is_warned_of),
        cmocka_unit_test(files_go_with_a_table_that_an_older_read_overwrote),
        cmocka_unit_test(a_rename_announces_a_name_that_was_taken_only_meanwhile),
        cmocka_unit_test(a_crash_at_any_step_breaks_no_promise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
