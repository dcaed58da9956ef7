/* Scripted runs: a metastore that is up refuses changes for a while, or for good. */
#include <string.h>

#include "script.h"

enum { MINUTE = 60000, FOR_GOOD = 1000 * MINUTE };

static Zone *refuse(World *world, guint index, const char *calls, guint duration)
{
    Zone *zone = &world->zones[index];
    scheduler_run(&world->scheduler, 1000);
    zone->refused_calls = calls;
    zone->refuses_until = world->scheduler.now + duration;
    return zone;
}

static World *start_with_patience(guint patience_ms)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.patience_ms = patience_ms;
    return sim_new(&plan, 1, TRUE);
}

static json_t *run_task(Zone *zone, const char *command, const char *arguments)
{
    g_autoptr(json_t) task = sim_command(zone, command, arguments);
    scheduler_run(scheduler_of(zone), 8000);
    g_autofree char *which = g_strdup_printf(
        "{\"taskIdentity\":\"%s\"}", json_string_value(json_object_get(task, "taskIdentity")));
    return sim_command(zone, "task.get", which);
}

static gboolean has_state(const json_t *task, const char *state)
{
    return g_strcmp0(json_string_value(json_object_get(task, "state")), state) == 0;
}

static void every_kind_of_change_outlasts_a_fault_and_a_restart(G_GNUC_UNUSED void **state)
{
    static const char *const statements[] = {
        "create sales.c",         "add-partitions sales.a 2",
        "rename sales.a sales.c", "rename-partition sales.a 1 2",
        "drop sales.a",           "analyze sales.a 1",
        "alter sales.a +column",  "create-function sales.f",
        "grant sales.a",          "drop-database sales +cascade",
        "create-database hr",     "alter sales.a; drop sales.a; create sales.a",
    };
    for (guint i = 0; i < 2 * G_N_ELEMENTS(statements); i++) {
        g_autoptr(World) world = start(2, i % 2 == SHARED);
        run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
        Zone *replica = refuse(world, 1, NULL, 3 * MINUTE);
        run(world->zones, statements[i / 2]);
        scheduler_run(&world->scheduler, MINUTE);
        process_crash(replica);
        scheduler_run(&world->scheduler, MINUTE);
        EXPECT(world, count_in_status(replica, "waiting") == 1);
        EXPECT(world, count_in_status(replica, "diverged") == 0);
        finish(world);
        EXPECT(world, count_in_status(replica, "waiting") == 0);
    }
}

static void other_tables_flow_and_the_log_stays_short(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.workers = 1;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    Zone *replica = refuse(world, 1, "add_partitions", FOR_GOOD);
    for (guint i = 0; i < 30; i++) {
        g_autofree char *script =
            g_strdup_printf("create sales.t%u +partitioned; add-partitions sales.t%u 1", i, i);
        run(world->zones, script);
    }
    scheduler_run(&world->scheduler, 6 * MINUTE);
    run(world->zones, "create sales.b");
    scheduler_run(&world->scheduler, 100);
    EXPECT(world, has_table(replica, "b") && count_in_status(replica, "waiting") == 30);
    EXPECT(world, count_in_trace(world, 0, "has waited for") == 1);
    const ClientWrite *own = sim_write(replica, "alter sales.t0");
    EXPECT(world, own->status == SKEP_UNAVAILABLE && strstr(own->error, "database is away"));
    finish(world);
}

static void patience_ends_once_for_all_that_has_queued_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_patience(MINUTE);
    run(world->zones, "create sales.a +partitioned");
    Zone *replica = refuse(world, 1, "add_partitions", FOR_GOOD);
    run(world->zones, "add-partitions sales.a 1; grant sales.a; add-partitions sales.a 2; "
                      "revoke sales.a; add-partitions sales.a 3");
    scheduler_run(&world->scheduler, MINUTE - 5000);
    EXPECT(world, count_in_status(replica, "diverged") == 0);
    scheduler_run(&world->scheduler, 15000);
    EXPECT(world, count_in_status(replica, "diverged") == 3);
    EXPECT(world, count_in_status(replica, "waiting") == 0);
}

static void a_metastore_that_is_away_costs_no_patience(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_patience(MINUTE);
    Zone *replica = refuse(world, 1, NULL, 3 * MINUTE + 20000);
    run(world->zones, "create sales.a");
    scheduler_run(&world->scheduler, 10000);
    replica->metastore_down_until = world->scheduler.now + 3 * MINUTE;
    scheduler_run(&world->scheduler, 4 * MINUTE);
    finish(world);
}

static void a_rename_that_is_given_up_does_not_part_from_its_files(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_patience(10000);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
    Zone *replica = refuse(world, 1, "rename_partition", FOR_GOOD);
    run(world->zones, "rename-partition sales.a 1 2");
    scheduler_run(&world->scheduler, MINUTE);
    EXPECT(world, count_in_status(replica, "diverged") == 2);
    EXPECT(world, has_path(replica, "a/p=1") && !has_path(replica, "a/p=2"));
}

static void a_verdict_on_the_object_is_not_waited_out(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *replica = &world->zones[1];
    run(world->zones, "create-database hr; create-database hr2");
    sim_settle(world);
    sim_bypass(replica, "drop-database hr");
    sim_bypass(replica, "create hr2.mine");
    run(world->zones, "create hr.a; drop-database hr2");
    scheduler_run(&world->scheduler, 5000);
    EXPECT(world, count_in_status(replica, "diverged") == 2);
    EXPECT(world, count_in_trace(world, 0, "is waiting") == 0);
}

static void a_drop_ends_the_wait_for_what_it_drops(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned");
    Zone *replica = refuse(world, 1, "add_partitions", FOR_GOOD);
    run(world->zones, "add-partitions sales.a 1; grant sales.a; add-partitions sales.a 2; "
                      "drop sales.a; create sales.a");
    scheduler_run(&world->scheduler, 15000);
    EXPECT(world, count_in_status(replica, "waiting") + count_in_status(replica, "diverged") == 0);
    finish(world);
}

static void a_drop_that_would_leave_its_object_diverged_does_not(G_GNUC_UNUSED void **state)
{
    static const char *const SCRIPTS[] = {
        "create sales.b; drop sales.b",
        "add-partitions sales.a 1; drop-partitions sales.a 1",
        "add-partitions sales.a 1; drop-partitions sales.a 1; drop sales.a",
        "create-database hr; create hr.a; drop hr.a; drop-database hr",
    };
    for (guint i = 0; i < G_N_ELEMENTS(SCRIPTS); i++) {
        g_autoptr(World) world = start(2, SEPARATE);
        run(world->zones, "create sales.a +partitioned");
        Zone *replica = refuse(world, 1, NULL, MINUTE);
        run(world->zones, SCRIPTS[i]);
        scheduler_run(&world->scheduler, 2 * MINUTE);
        EXPECT(world, count_in_status(replica, "diverged") == 0);
        finish(world);
    }
}

static void a_drop_of_one_of_several_joined_changes_does_not(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned");
    Zone *replica = refuse(world, 1, "add_partitions", MINUTE);
    process_hang(replica, 2000);
    run(world->zones, "add-partitions sales.a 1; add-partitions sales.a 2");
    scheduler_run(&world->scheduler, 5000);
    run(world->zones, "drop-partitions sales.a 1");
    scheduler_run(&world->scheduler, MINUTE);
    finish(world);
}

static void a_drop_of_a_later_table_of_that_name_does_not(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned");
    refuse(world, 1, "add_partitions", MINUTE);
    run(world->zones,
        "add-partitions sales.a 1; rename sales.a sales.b; create sales.a; drop sales.a");
    scheduler_run(&world->scheduler, MINUTE);
    finish(world);
}

static void a_check_is_answered_and_a_repair_ends_the_wait(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
    Zone *replica = refuse(world, 1, "rename_partition", FOR_GOOD);
    run(world->zones, "rename-partition sales.a 1 2");
    scheduler_run(&world->scheduler, 10000);
    for (guint truth = 0; truth < 2; truth++) {
        g_autoptr(json_t) check = run_task(&world->zones[truth], "check.start", "{}");
        EXPECT(world, has_state(check, "done") && json_object_get(check, "unchecked") == NULL);
        EXPECT(world, json_is_false(json_object_get(check, "consistent")));
    }
    g_autoptr(json_t) backwards = run_task(replica, "repair.start", "{\"truthZone\":\"zone2\"}");
    EXPECT(world, has_state(backwards, "failed") && count_in_status(replica, "waiting") == 1);

    g_autoptr(json_t) repair = run_task(replica, "repair.start", "{\"truthZone\":\"zone1\"}");
    EXPECT(world, has_state(repair, "done"));
    EXPECT(world, count_in_status(replica, "waiting") + count_in_status(replica, "diverged") == 0);
}

static World *start_with_full_backlog(const char *refused, const char *script)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.max_backlog_bytes = 8000;
    World *world = sim_new(&plan, 1, TRUE);
    run(world->zones, "create sales.a +partitioned; create sales.b");
    refuse(world, 1, refused, FOR_GOOD);
    run(world->zones, script);
    for (guint i = 0; i < 12; i++)
        run(world->zones, "alter sales.a");
    run(world->zones, "create sales.c");
    scheduler_run(&world->scheduler, MINUTE);
    return world;
}

static void one_table_does_not_fill_the_backlog_for_all(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_full_backlog("add_partitions", "add-partitions sales.a 1");
    EXPECT(world, has_table(&world->zones[1], "c"));
    EXPECT(world, count_in_status(&world->zones[1], "diverged") == 1);
}

static void a_read_only_database_may_fill_the_backlog(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_full_backlog(NULL, "alter sales.b");
    EXPECT(world, count_in_status(&world->zones[1], "waiting") == 2);
    finish(world);
}

static void the_origin_waits_to_read_back(G_GNUC_UNUSED void **state)
{
    for (gboolean passes = FALSE; passes <= TRUE; passes++) {
        g_autoptr(World) world = start_with_patience(2 * MINUTE);
        Zone *origin = world->zones;
        write_until_landed(origin, "create sales.a");
        origin->refused_calls = "get_table";
        origin->refuses_until = world->scheduler.now + (passes ? MINUTE + 5000 : FOR_GOOD);
        scheduler_run(&world->scheduler, MINUTE);
        EXPECT(world, count_in_status(origin, "waiting") == 1);
        scheduler_run(&world->scheduler, 2 * MINUTE);
        EXPECT(world, count_in_status(origin, "waiting") == 0);
        EXPECT(world, count_in_status(origin, "diverged") == (passes ? 0 : 1));
        EXPECT(world, has_table(&world->zones[1], "a") == passes);
    }
}

static void an_undo_waits(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.a");
    write_until_landed(world->zones, "rename sales.a sales.b");
    process_hang(world->zones, 12000);
    refuse(world, 0, NULL, 2 * MINUTE);
    run(&world->zones[1], "alter sales.a");
    scheduler_run(&world->scheduler, MINUTE);
    EXPECT(world, count_in_status(world->zones, "waiting") == 1);
    finish(world);
    EXPECT(world, has_path(world->zones, "a/w2"));
}

static void a_late_call_is_undone_once_the_fault_has_passed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    world->zones[0].late_delay = 3000;
    sim_write(world->zones, "create sales.a");
    refuse(world, 0, NULL, 2 * MINUTE);
    scheduler_run(&world->scheduler, 100000);
    EXPECT(world, has_table(world->zones, "a") && count_in_status(world->zones, "inDoubt") > 0);
    finish(world);
    EXPECT(world, !has_table(world->zones, "a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_change_outlasts_a_fault_and_a_restart),
        cmocka_unit_test(other_tables_flow_and_the_log_stays_short),
        cmocka_unit_test(patience_ends_once_for_all_that_has_queued_up),
        cmocka_unit_test(a_metastore_that_is_away_costs_no_patience),
        cmocka_unit_test(a_rename_that_is_given_up_does_not_part_from_its_files),
        cmocka_unit_test(a_verdict_on_the_object_is_not_waited_out),
        cmocka_unit_test(a_drop_ends_the_wait_for_what_it_drops),
        cmocka_unit_test(a_drop_that_would_leave_its_object_diverged_does_not),
        cmocka_unit_test(a_drop_of_one_of_several_joined_changes_does_not),
        cmocka_unit_test(a_drop_of_a_later_table_of_that_name_does_not),
        cmocka_unit_test(a_check_is_answered_and_a_repair_ends_the_wait),
        cmocka_unit_test(one_table_does_not_fill_the_backlog_for_all),
        cmocka_unit_test(a_read_only_database_may_fill_the_backlog),
        cmocka_unit_test(the_origin_waits_to_read_back),
        cmocka_unit_test(an_undo_waits),
        cmocka_unit_test(a_late_call_is_undone_once_the_fault_has_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
