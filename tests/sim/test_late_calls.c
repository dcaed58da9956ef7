/* Scripted runs in which a call that got no answer lands late. */
#include "script.h"

static void a_late_call_is_undone_whenever_it_lands(G_GNUC_UNUSED void **state)
{
    for (guint delay = 1; delay < 100; delay++) {
        g_autoptr(World) world = start(2, SEPARATE);
        world->zones[0].late_delay = delay;
        EXPECT(world, sim_write(world->zones, "create sales.a")->status == SKEP_UNKNOWN);
        sim_write(&world->zones[1], "create sales.a +external");
        finish(world);
    }
}

static void a_rename_and_a_late_call_may_meet_at_any_moment(G_GNUC_UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {"add-partitions sales.a 2", "rename sales.a sales.b"},
        {"alter-partitions sales.a 1", "rename sales.a sales.b"},
        {"drop-partitions sales.a 1", "rename sales.a sales.b"},
        {"rename sales.a sales.b", "alter sales.a"},
    };
    for (guint turn = 0; turn < 2 * G_N_ELEMENTS(pairs); turn++) {
        for (guint delay = 1; delay < 160; delay += 2) {
            g_autoptr(World) world = start(2, SEPARATE);
            run(world->zones, "create sales.a +partitioned +external; add-partitions sales.a 1 3");
            sim_settle(world);
            world->zones[0].late_delay = delay;
            sim_write(world->zones, pairs[turn / 2][0]);
            sim_write(&world->zones[turn % 2], pairs[turn / 2][1]);
            finish(world);
        }
    }
}

static void a_late_staging_view_is_removed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    scheduler_run(&world->scheduler, 1000);
    sim_cut(&world->zones[1], 1000);
    world->zones[1].late_delay = 10000;
    run(world->zones, "create sales.a; rename sales.a sales.b");
    finish(world);
    EXPECT(world, strstr(world->scheduler.trace->str, "skep_staging") != NULL);
}

static void a_late_call_may_meet_a_table_with_other_keys(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a");
    world->zones[0].late_delay = 10000;
    const ClientWrite *late = sim_write(world->zones, "alter-partitions sales.a 1");
    run(&world->zones[1], "drop sales.a; create sales.a +partitioned; add-partitions sales.a 1");
    finish(world);
    EXPECT(world, late->landed_at != 0 && count_in_status(world->zones, "restored") == 1);
}

static void one_exception_while_undoing_diverges_nothing(G_GNUC_UNUSED void **state)
{
    for (guint64 seed = 1; seed <= 20; seed++) {
        Plan plan = sim_plan(2, SEPARATE);
        g_autoptr(World) world = sim_new(&plan, seed, TRUE);
        world->zones[0].late_delay = 500;
        sim_write(world->zones, "create sales.a");
        world->plan.faults.call_rejected = 200;
        scheduler_run(&world->scheduler, 10000);
        finish(world);
    }
}

static void a_doubt_spares_what_no_rule_covers(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create-database home; create sales.a");
    world->zones[0].late_delay = 10000;
    sim_write(world->zones, "rename sales.a home.a");
    run(world->zones, "create home.a");
    finish(world);
    EXPECT(world, model_table(world->zones[0].model, "home", "a") != NULL);
}

static void a_renamed_table_is_announced_though_it_is_dropped_at_once(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create-database home; create sales.a");
    const ClientWrite *rename = write_until_landed(world->zones, "rename sales.a home.a");
    EXPECT(world, sim_write(world->zones, "drop home.a")->succeeded && !rename->ended);
    finish(world);
}

static void reads_that_are_lost_by_chance_diverge_nothing(G_GNUC_UNUSED void **state)
{
    for (guint64 seed = 1; seed <= 20; seed++) {
        Plan plan = sim_plan(2, SEPARATE);
        g_autoptr(World) world = sim_new(&plan, seed, TRUE);
        run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1 2 3");
        write_until_landed(world->zones, "rename sales.a sales.b");
        world->plan.faults.call_unanswered = 250;
        scheduler_run(&world->scheduler, 60000);
        finish(world);
    }
}

static void overlapping_doubts_undo_a_rename_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.a");
    world->zones[0].late_delay = 100;
    sim_write(world->zones, "drop sales.b");
    world->zones[0].late_delay = 5000;
    sim_write(world->zones, "rename sales.a sales.b");
    finish(world);
    EXPECT(world, has_path(world->zones, "a/w2"));
}

static void a_late_create_may_take_the_name_that_a_rename_leaves(G_GNUC_UNUSED void **state)
{
    static const char *const scripts[][3] = {
        {"create sales.a +partitioned", "create sales.a", "rename sales.a sales.b"},
        {"add-partitions sales.t 1", "add-partitions sales.t 1", "rename-partition sales.t 1 2"},
    };
    for (guint turn = 0; turn < 4 * G_N_ELEMENTS(scripts); turn++) {
        for (guint lead = 1; lead < 120; lead += 3) {
            const char *const *script = scripts[turn / 4];
            g_autoptr(World) world = start(2, SEPARATE);
            run(world->zones, "create sales.t +partitioned");
            /* In the second in which the renamed object was made, or in the next. */
            world->zones[0].late_delay = turn % 4 < 2 ? 400 : 800;
            sim_write(world->zones, script[0]);
            run(world->zones, script[1]);
            run_until_before_landing(world, lead);
            run(&world->zones[turn % 2], script[2]);
            finish(world);
        }
    }
}

static void a_new_doubt_does_not_adopt_an_older_late_call(G_GNUC_UNUSED void **state)
{
    for (guint lead = 10; lead < 120; lead += 10) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create sales.a +partitioned");
        world->zones[0].late_delay = 800;
        sim_write(world->zones, "alter sales.a");
        run_until_before_landing(world, lead);
        world->zones[0].late_delay = 1;
        run(&world->zones[1], "add-partitions sales.a 1");
        finish(world);
    }
}

static void a_late_partition_may_land_in_a_table_that_is_being_made(G_GNUC_UNUSED void **state)
{
    for (guint lead = 2; lead < 60; lead += 2) {
        Plan plan = sim_plan(2, SEPARATE);
        plan.options.batch_size = 1;
        g_autoptr(World) world = sim_new(&plan, 1, TRUE);
        world->zones[0].late_delay = 800;
        sim_write(world->zones, "add-partitions sales.a 3");
        sim_cut(world->zones, (guint)(world->calm_from - world->scheduler.now) - lead);
        run(&world->zones[1], "create sales.a +partitioned; add-partitions sales.a 1 2 3");
        finish(world);
    }
}

static void a_late_rename_that_moved_no_files_is_undone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.a");
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "rename sales.a sales.b");
    run(world->zones, "alter sales.a +elsewhere");
    finish(world);
    EXPECT(world, has_table(world->zones, "a") && count_in_status(world->zones, "diverged") == 0);
}

static void a_late_rename_that_made_a_view_a_table_is_undone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "rename sales.a sales.b");
    run(world->zones, "create sales.a +view");
    finish(world);
    EXPECT(world, has_table(world->zones, "a") && !has_table(world->zones, "b"));
}

static void a_late_call_may_meet_a_table_just_renamed_to_its_name(G_GNUC_UNUSED void **state)
{
    static const char *const late_calls[] = {"drop sales.b +keep", "alter sales.b"};
    for (guint i = 0; i < G_N_ELEMENTS(late_calls); i++) {
        for (guint lead = 30; lead < 200; lead += 4) {
            g_autoptr(World) world = start(2, SEPARATE);
            run(world->zones, "create sales.a +external");
            world->zones[0].late_delay = 800;
            sim_write(world->zones, late_calls[i]);
            run_until_before_landing(world, lead);
            run(&world->zones[1], "rename sales.a sales.b");
            finish(world);
        }
    }
}

static void a_late_partition_is_not_taken_for_part_of_a_new_table(G_GNUC_UNUSED void **state)
{
    for (guint lead = 10; lead < 90; lead += 2) {
        g_autoptr(World) world = start(2, SEPARATE);
        world->zones[0].late_delay = 800;
        sim_write(world->zones, "add-partitions sales.a 1");
        run_until_before_landing(world, lead);
        run(&world->zones[1], "create sales.a +partitioned");
        finish(world);
    }
}

static void a_late_call_may_land_while_its_write_is_undone(G_GNUC_UNUSED void **state)
{
    for (guint lead = 1; lead < 60; lead++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create sales.a");
        world->zones[0].late_delay = 6000;
        sim_write(world->zones, "alter sales.a +column");
        write_until_landed(world->zones, "alter sales.a");
        process_hang(world->zones, (guint)(world->calm_from - world->scheduler.now) - lead);
        run(&world->zones[1], "alter sales.a");
        finish(world);
    }
}

static void a_restart_passes_changes_that_were_for_other_zones(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(3, SEPARATE);
    Zone *outsider = &world->zones[2];
    json_decref(sim_command(world->zones, "rules.setZones",
                            "{\"ruleIdentity\":\"main\",\"zones\":[\"zone1\",\"zone2\"]}"));
    run(world->zones, "create sales.a; drop sales.a");
    json_decref(
        sim_command(world->zones, "rules.setZones",
                    "{\"ruleIdentity\":\"main\",\"zones\":[\"zone1\",\"zone2\",\"zone3\"]}"));
    outsider->late_delay = 5000;
    sim_write(outsider, "drop sales.a");
    write_until_landed(outsider, "create sales.a");
    process_crash(outsider);
    finish(world);
    EXPECT(world, has_table(world->zones, "a"));
}

static void a_late_rename_may_replace_the_partition_that_it_moves(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned");
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "rename-partition sales.a 1 2");
    run(world->zones, "add-partitions sales.a 1");
    finish(world);
    EXPECT(world, has_path(world->zones, "a/p=1") && !has_path(world->zones, "a/p=2"));
}

static void a_late_create_does_not_keep_a_database_from_going(G_GNUC_UNUSED void **state)
{
    static const char *const late_calls[] = {"create sales.a", "create sales.c"};
    for (guint i = 0; i < G_N_ELEMENTS(late_calls); i++) {
        for (guint lead = 40; lead < 200; lead += 8) {
            g_autoptr(World) world = start(2, SEPARATE);
            run(world->zones, "create sales.a; create sales.b");
            world->zones[0].late_delay = 800;
            sim_write(world->zones, late_calls[i]);
            run_until_before_landing(world, lead);
            run(&world->zones[1], "drop-database sales +cascade");
            finish(world);
        }
    }
}

static void nor_does_a_late_rename(G_GNUC_UNUSED void **state)
{
    for (guint delay = 1; delay < 120; delay++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create sales.a");
        sim_settle(world);
        world->zones[1].late_delay = delay;
        sim_write(&world->zones[1], "rename sales.a sales.b");
        run(world->zones, "drop-database sales +cascade");
        finish(world);
    }
}

static void a_rename_of_a_table_with_a_mark_is_not_taken_for_a_late_call(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *zones = world->zones;
    run(zones, "create sales.a +partitioned; add-partitions sales.a 1 2");
    sim_settle(world);
    sim_bypass(&zones[1], "drop-partitions sales.a 1");
    run(zones, "alter-partitions sales.a 1");
    zones[1].late_delay = 5000;
    sim_write(&zones[1], "grant sales.a");
    gsize renames = count_in_trace(world, 0, "zone2  metastore runs: alter_table");
    run(zones, "rename sales.a sales.b");
    scheduler_run(&world->scheduler, 3000);
    EXPECT(world, has_table(&zones[1], "b"));
    EXPECT(world, count_in_trace(world, 0, "zone2  metastore runs: alter_table") == renames + 1);
}

static void a_late_rename_may_land_while_its_next_try_reads(G_GNUC_UNUSED void **state)
{
    for (guint delay = 45; delay < 85; delay++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create sales.b");
        scheduler_run(&world->scheduler, 200);
        world->zones[1].late_delay = delay;
        run(world->zones, "rename sales.b sales.a");
        finish(world);
    }
}

static void files_that_cannot_be_moved_back_are_reported(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1 +elsewhere");
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "rename-partition sales.a 1 2");
    finish(world);
    EXPECT(world, world->met_unmovable && count_in_status(world->zones, "diverged") == 2);
    EXPECT(world, has_path(world->zones, "a/p=2"));
}

static void a_table_that_cannot_be_moved_back_keeps_its_database(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
    sim_settle(world);
    write_until_landed(world->zones, "rename sales.a sales.b");
    world->zones[0].downtime = 30000;
    process_crash(world->zones);
    run(&world->zones[1], "add-partitions sales.a 2");
    sim_settle(world);
    run(&world->zones[1], "drop-database sales +cascade");
    finish(world);
    EXPECT(world, world->met_unmovable && has_table(world->zones, "b"));
    EXPECT(world, count_in_status(world->zones, "diverged") == 2);
}

static void statistics_of_a_late_name_go_with_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones,
        "create-database home; create sales.a +partitioned; add-partitions sales.a 1");
    sim_settle(world);
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "rename sales.a home.a");
    while (model_table(world->zones[0].model, "home", "a") == NULL)
        scheduler_run(&world->scheduler, 1);
    run(world->zones, "analyze home.a 1");
    finish(world);
    EXPECT(world, has_table(world->zones, "a") && count_in_status(world->zones, "diverged") == 0);
    EXPECT(world, model_table(world->zones[0].model, "home", "a") == NULL);
}

static void an_exchange_that_may_have_moved_files_unseen_is_warned_of(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.a +partitioned; create sales.b +partitioned");
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "exchange sales.a sales.b 1");
    sim_cut(world->zones, 1500);
    run(&world->zones[1], "add-partitions sales.a 1");
    finish(world);
    EXPECT(world, world->met_unseen_exchange && has_path(world->zones, "b/p=1"));
    EXPECT(world,
           strstr(world->scheduler.trace->str, "partition sales.a/p=1 to table sales.b") != NULL);
}

/* A host that has been replaced cannot save either, and what it finds is its successor's work. */
static void a_host_that_cannot_save_undoes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    world->zones[0].late_delay = 800;
    sim_write(world->zones, "create sales.a");
    world->zones[0].disk_full_until = world->scheduler.now + 10000;
    scheduler_run(&world->scheduler, 9000);
    EXPECT(world, has_table(world->zones, "a"));
    finish(world);
    EXPECT(world, !has_table(world->zones, "a"));
}

static void a_late_call_may_undo_another_while_a_write_reads(G_GNUC_UNUSED void **state)
{
    for (guint delay = 1; delay < 60; delay++) {
        g_autoptr(World) world = start(2, SEPARATE);
        world->zones[0].late_delay = 20;
        const ClientWrite *late = sim_write(world->zones, "create sales.a");
        while (late->landed_at == 0)
            scheduler_run(&world->scheduler, 1);
        world->zones[0].late_delay = delay;
        sim_submit(world->zones, "create sales.a");
        sim_submit(world->zones, "create sales.a +external");
        finish(world);
    }
}

static void a_late_call_may_give_a_newer_view_other_keys(G_GNUC_UNUSED void **state)
{
    static const char *const late_calls[] = {"alter sales.a", "rename sales.a sales.b"};
    for (guint i = 0; i < G_N_ELEMENTS(late_calls); i++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create sales.a +partitioned +external");
        world->zones[0].late_delay = 2000;
        sim_write(world->zones, late_calls[i]);
        run(&world->zones[1], "drop sales.a; create sales.a +view");
        finish(world);
        EXPECT(world, count_in_status(world->zones, "restored") > 0);
    }
}

static void a_late_rename_is_undone_with_all_that_it_took_along(G_GNUC_UNUSED void **state)
{
    static const char *const scripts[] = {
        "create sales.a +external; grant sales.a; analyze sales.a",
        "create sales.a +partitioned; add-partitions sales.a 1; grant sales.a"};
    for (guint i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, scripts[i]);
        world->zones[0].late_delay = 800;
        sim_write(world->zones, "rename sales.a sales.b");
        finish(world);
        EXPECT(world,
               has_table(world->zones, "a") && count_in_status(world->zones, "restored") == 1);
    }
}

static void an_undone_rename_keeps_its_partitions(G_GNUC_UNUSED void **state)
{
    for (guint moment = 0; moment <= 80; moment++) {
        g_autoptr(World) world = start(2, SEPARATE);
        Zone *zones = world->zones;
        run(zones, "create sales.a +partitioned +external; add-partitions sales.a 1");
        sim_settle(world);
        write_until_landed(zones, "rename sales.a sales.b");
        process_crash(zones);
        process_start(zones);
        scheduler_run(&world->scheduler, moment);
        sim_cut(zones, 3 * world->plan.options.claim_lease_ms);
        sim_write(&zones[1], "grant sales.a");
        finish(world);
        EXPECT(world, has_path(zones, "a/p=1") || has_path(zones, "b/p=1"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_undone_rename_keeps_its_partitions),
        cmocka_unit_test(a_late_call_is_undone_whenever_it_lands),
        cmocka_unit_test(a_rename_and_a_late_call_may_meet_at_any_moment),
        cmocka_unit_test(a_late_staging_view_is_removed),
        cmocka_unit_test(a_late_call_may_meet_a_table_with_other_keys),
        cmocka_unit_test(one_exception_while_undoing_diverges_nothing),
        cmocka_unit_test(a_doubt_spares_what_no_rule_covers),
        cmocka_unit_test(a_renamed_table_is_announced_though_it_is_dropped_at_once),
        cmocka_unit_test(reads_that_are_lost_by_chance_diverge_nothing),
        cmocka_unit_test(overlapping_doubts_undo_a_rename_whole),
        cmocka_unit_test(a_late_create_may_take_the_name_that_a_rename_leaves),
        cmocka_unit_test(a_new_doubt_does_not_adopt_an_older_late_call),
        cmocka_unit_test(a_late_partition_may_land_in_a_table_that_is_being_made),
        cmocka_unit_test(a_late_rename_that_moved_no_files_is_undone),
        cmocka_unit_test(a_late_rename_that_made_a_view_a_table_is_undone),
        cmocka_unit_test(a_late_call_may_meet_a_table_just_renamed_to_its_name),
        cmocka_unit_test(a_late_partition_is_not_taken_for_part_of_a_new_table),
        cmocka_unit_test(a_late_call_may_land_while_its_write_is_undone),
        cmocka_unit_test(a_restart_passes_changes_that_were_for_other_zones),
        cmocka_unit_test(a_late_rename_may_replace_the_partition_that_it_moves),
        cmocka_unit_test(a_late_create_does_not_keep_a_database_from_going),
        cmocka_unit_test(nor_does_a_late_rename),
        cmocka_unit_test(a_rename_of_a_table_with_a_mark_is_not_taken_for_a_late_call),
        cmocka_unit_test(a_late_rename_may_land_while_its_next_try_reads),
        cmocka_unit_test(files_that_cannot_be_moved_back_are_reported),
        cmocka_unit_test(a_table_that_cannot_be_moved_back_keeps_its_database),
        cmocka_unit_test(statistics_of_a_late_name_go_with_it),
        cmocka_unit_test(an_exchange_that_may_have_moved_files_unseen_is_warned_of),
        cmocka_unit_test(a_host_that_cannot_save_undoes_nothing),
        cmocka_unit_test(a_late_call_may_undo_another_while_a_write_reads),
        cmocka_unit_test(a_late_call_may_give_a_newer_view_other_keys),
        cmocka_unit_test(a_late_rename_is_undone_with_all_that_it_took_along),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
