/* Scripted runs with files mirrored between separate stores. */
#include "engines.h"
#include "process.h"
#include "script.h"

static void two_inserts_of_one_name_give_both_rows(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    run(&zones[0], "create sales.a");
    sim_settle(world);
    put_file(&zones[0], "a/000000_0", "r1");
    put_file(&zones[1], "a/000000_0", "r2");
    sim_submit(&zones[0], "alter sales.a");
    sim_submit(&zones[1], "alter sales.a");
    finish(world);
    EXPECT(world, reads(&zones[0], "a", "r1 r2") && reads(&zones[1], "a", "r1 r2"));
}

static void take_step(Engines *engines, const char *step, guint pause_ms)
{
    World *world = engines->world;
    Zone *zone = g_ascii_isdigit(step[0]) ? &world->zones[step[0] - '1'] : NULL;
    if (g_str_equal(step, "rest"))
        engines_finish(engines);
    else if (zone == NULL)
        scheduler_run(&world->scheduler, pause_ms);
    else if (g_str_equal(step + 2, "crashes"))
        process_crash(zone);
    else if (g_str_equal(step + 2, "loses its index"))
        store_lose_index(zone);
    else
        engines_submit(engines, zone, step + 2);
}

/* Steps are "rest", "pause", or a zone's number and what it does. It tries every length of pause.
 */
static void sweep(const char *script)
{
    g_auto(GStrv) steps = g_strsplit(script, "; ", -1);
    for (guint pause_ms = 0; pause_ms < 120; pause_ms++) {
        g_autoptr(World) world = start_mirroring(2);
        g_autoptr(Engines) engines = engines_new(world);
        for (char **step = steps; *step != NULL; step++)
            take_step(engines, *step, pause_ms);
        EXPECT(world, engines_finish(engines) == NULL);
    }
}

static void a_commit_on_a_fork_never_joins_the_agreed_history(G_GNUC_UNUSED void **state)
{
    sweep("1 create sales.delta +external; rest; 2 insert sales.delta +silent; "
          "1 insert sales.delta; pause; 2 insert sales.delta +silent");
}

static void a_vacuum_on_a_fork_takes_no_agreed_data(G_GNUC_UNUSED void **state)
{
    sweep("1 create sales.delta +external; rest; 1 insert sales.delta; rest; "
          "2 overwrite sales.delta +silent; 1 insert sales.delta; pause; 2 compact sales.delta");
}

static void a_fork_without_an_index_keeps_the_agreed_commits(G_GNUC_UNUSED void **state)
{
    sweep("1 create sales.delta +external; rest; 1 insert sales.delta; rest; 2 loses its index; "
          "2 insert sales.delta +silent; pause; 1 insert sales.delta");
}

static void a_lost_index_revives_no_overwritten_rows(G_GNUC_UNUSED void **state)
{
    sweep("1 insert sales.a +spark; rest; 1 insert sales.a +spark; rest; 2 loses its index; "
          "pause; 1 overwrite sales.a +spark +silent; 2 insert sales.a +spark");
}

static void a_rename_keeps_its_rows_when_the_new_folder_is_taken(G_GNUC_UNUSED void **state)
{
    sweep("1 insert sales.a; rest; 1 rename sales.a sales.b; pause; 2 insert sales.b");
    sweep("1 insert sales.a; rest; 1 rename sales.a sales.b; 2 overwrite sales.a +silent; pause; "
          "2 insert sales.b");
}

static void a_crash_takes_no_old_file_for_its_equal_successor(G_GNUC_UNUSED void **state)
{
    sweep("1 insert sales.a; rest; 1 compact sales.a; pause; 2 crashes");
}

static void an_overwrite_of_a_file_that_is_landing_is_noticed(G_GNUC_UNUSED void **state)
{
    sweep("1 create sales.a; rest; 1 insert sales.a; pause; 2 overwrite sales.a +silent");
}

static void leftovers_go_although_the_origin_cannot_list(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    put_file(&zones[1], "a/000000_0", "old");
    put_file(&zones[0], "a/000000_0", "new");
    write_until_landed(&zones[0], "create sales.a");
    zones[0].store_down_until = world->scheduler.now + 500;
    finish(world);
    EXPECT(world, reads(&zones[0], "a", "new") && reads(&zones[1], "a", "new"));
}

static void a_drop_that_outlasts_an_outage_leaves_the_next_table_no_rows(G_GNUC_UNUSED void **state)
{
    for (guint maker = 0; maker < 2; maker++) {
        g_autoptr(World) world = start_mirroring(2);
        Zone *zones = world->zones;
        put_file(&zones[0], "a/000000_0", "r1");
        run(&zones[0], "create sales.a");
        sim_settle(world);
        zones[1].store_down_until = zones[1].files_stuck_until = world->scheduler.now + 30000;
        run(&zones[0], "drop sales.a");
        sim_write(&zones[1], "alter sales.a");
        sim_settle(world);
        EXPECT(world, has_path(&zones[1], "a/000000_0"));
        put_file(&zones[maker], "a/000001_0", "r2");
        run(&zones[maker], "create sales.a");
        EXPECT(world, reads(&zones[maker], "a", "r2"));
        finish(world);
        EXPECT(world, reads(&zones[0], "a", "r2") && reads(&zones[1], "a", "r2"));
        EXPECT(world, count_in_status(&zones[0], "conflicts") == 0);
    }
}

static void a_folder_that_could_not_be_listed_loses_no_namesake(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    run(&zones[0], "create sales.a +partitioned");
    sim_settle(world);
    zones[0].store_down_until = world->scheduler.now + 500;
    put_file(&zones[0], "a/p=1/000000_0", "r1");
    run(&zones[0], "add-partitions sales.a 1");
    scheduler_run(&world->scheduler, 500);
    process_hang(&zones[0], 1000);
    put_file(&zones[1], "a/p=1/000000_0", "r2");
    run(&zones[1], "announce sales.a 1");
    put_file(&zones[1], "a/p=1/000000_0", "r3");
    run(&zones[1], "announce sales.a 1");
    scheduler_run(&world->scheduler, 60000);
    finish(world);
    EXPECT(world, reads(&zones[0], "a/p=1", "r1 r3") && reads(&zones[1], "a/p=1", "r1 r3"));
}

static void a_write_does_not_disorder_the_commits_that_are_to_come(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(2);
    g_autoptr(Engines) engines = engines_new(world);
    Zone *zones = world->zones;
    engines_submit(engines, &zones[0], "create sales.delta +external");
    engines_finish(engines);
    process_hang(&zones[1], 1000);
    engines_submit(engines, &zones[0], "insert sales.delta +silent");
    engines_submit(engines, &zones[0], "insert sales.delta");
    scheduler_run(&world->scheduler, 500);
    zones[0].store_down_until = world->scheduler.now + 60000;
    scheduler_run(&world->scheduler, 1000);
    put_file(&zones[1], "delta/_SUCCESS", "");
    run(&zones[1], "announce sales.delta");
    scheduler_run(&world->scheduler, 120000);
    EXPECT(world, engines_finish(engines) == NULL);
}

static void a_truncation_that_the_metastore_fails_is_completed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    put_file(&zones[0], "a/000000_0", "r1");
    run(&zones[0], "create sales.a");
    sim_settle(world);
    world->plan.faults.files_stuck = 1000;
    run(&zones[1], "truncate sales.a");
    finish(world);
    EXPECT(world, reads(&zones[0], "a", "") && reads(&zones[1], "a", ""));
    EXPECT(world, has_path(&zones[1], "a"));
}

static void a_file_that_two_zones_publish_again_counts_once(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(3);
    Zone *zones = world->zones;
    put_file(&zones[0], "a/000000_0", "r1");
    run(&zones[0], "create sales.a");
    sim_settle(world);
    store_lose_index(&zones[0]);
    put_file(&zones[0], "a/000000_0", NULL);
    sim_settle(world);
    for (guint i = 0; i < 3; i++) {
        run(&zones[i], "announce sales.a");
        sim_settle(world);
    }
    finish(world);
    for (guint i = 0; i < 3; i++)
        EXPECT(world, reads(&zones[i], "a", "r1"));
}

/* The host crashes once more, that long after it has come back. */
static void undo_rename_on_s3(guint uptime_ms)
{
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    put_file(&zones[0], "a/000000_0", "old");
    run(&zones[0], "create sales.a");
    sim_settle(world);
    write_until_landed(&zones[1], "rename sales.a sales.b");
    zones[1].downtime = 30000;
    guint64 back_at = world->scheduler.now + zones[1].downtime;
    process_crash(&zones[1]);
    scheduler_run(&world->scheduler, 20000);
    put_file(&zones[0], "a/000000_0", "new");
    run(&zones[0], "announce sales.a");
    scheduler_run(&world->scheduler, back_at + uptime_ms - world->scheduler.now);
    process_crash(&zones[1]);
    sim_settle(world);
    run(&zones[1], "announce sales.a");
    finish(world);
    EXPECT(world, reads(&zones[0], "a", "new") && reads(&zones[1], "a", "new"));
}

static void a_rename_that_is_undone_on_s3_is_no_overwrite(G_GNUC_UNUSED void **state)
{
    for (guint uptime_ms = 1; uptime_ms < 200; uptime_ms += 2)
        undo_rename_on_s3(uptime_ms);
}

/* The kinds of the conflict that every zone lists for that object, as JSON; or NULL. */
static gboolean has_conflict(World *world, const char *object, const char *kinds)
{
    for (guint i = 0; i < world->plan.zones; i++) {
        g_autoptr(json_t) status = sim_command(&world->zones[i], "status", NULL);
        g_autofree char *found = NULL;
        FOR_EACH_ITEM (conflict, json_object_get(status, "conflicts")) {
            if (member_is(conflict, "object", object))
                found = json_to_text(json_object_get(conflict, "kinds"));
        }
        if (g_strcmp0(found, kinds) != 0)
            return FALSE;
    }
    return TRUE;
}

/* Runs one statement in each zone at once, after `before` in the first. */
static void expect_conflict(const char *before, const char *first, const char *second,
                            const char *kinds)
{
    g_autoptr(World) world = start_mirroring(2);
    g_autoptr(Engines) engines = engines_new(world);
    engines_submit(engines, &world->zones[0], before);
    sim_settle(world);
    engines_submit(engines, &world->zones[0], first);
    engines_submit(engines, &world->zones[1], second);
    EXPECT(world, engines_finish(engines) == NULL);
    EXPECT(world, has_conflict(world, "table sales.a", kinds));
}

static void only_writes_that_files_cannot_explain_conflict(G_GNUC_UNUSED void **state)
{
    expect_conflict("insert sales.a", "insert sales.a", "insert sales.a", NULL);
    expect_conflict("insert sales.a", "insert sales.a", "overwrite sales.a +silent", NULL);
    expect_conflict("insert sales.a", "compact sales.a", "insert sales.a +silent", NULL);
    expect_conflict("insert sales.a", "empty sales.a", "empty sales.a +silent", NULL);
    expect_conflict("create sales.a", "overwrite sales.a", "empty sales.a +silent", NULL);
    expect_conflict("create sales.a", "overwrite sales.a", "overwrite sales.a",
                    "[\"emptyFolder\"]");
    expect_conflict("insert sales.a", "overwrite sales.a", "compact sales.a +spark +silent",
                    "[\"overwrites\"]");
    expect_conflict("insert sales.a", "empty sales.a", "compact sales.a +spark +silent",
                    "[\"truncation\"]");
    expect_conflict("insert sales.a", "compact sales.a +spark", "empty sales.a +silent",
                    "[\"truncation\"]");
}

static void an_overwrite_of_an_empty_folder_is_named_at_any_moment(G_GNUC_UNUSED void **state)
{
    sweep("1 create sales.a; rest; 1 overwrite sales.a; pause; 2 overwrite sales.a +silent");
    sweep("1 create sales.a; rest; 1 overwrite sales.a; 2 overwrite sales.a +silent; pause; 2 "
          "crashes");
}

static void a_running_job_conflicts_with_the_first_rows(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    run(&zones[0], "create sales.a");
    sim_settle(world);
    put_file(&zones[1], "a/_temporary/0/part-0", "r2");
    put_file(&zones[0], "a/000000_0", "r1");
    run(&zones[0], "alter sales.a");
    sim_settle(world);
    run(&zones[1], "announce sales.a");
    finish(world);
    EXPECT(world, has_conflict(world, "table sales.a", "[\"emptyFolder\"]"));
}

static void a_conflict_follows_its_object_until_it_is_accepted(G_GNUC_UNUSED void **state)
{
    const char *kinds = "[\"emptyFolder\"]";
    g_autoptr(World) world = start_mirroring(2);
    Zone *zones = world->zones;
    run(&zones[0], "create sales.a +partitioned; add-partitions sales.a 1 2");
    sim_settle(world);
    for (guint i = 0; i < 2; i++) {
        put_file(&zones[i], "a/p=1/000000_0", i == 0 ? "r1" : "r2");
        put_file(&zones[i], "a/p=2/000000_0", i == 0 ? "r3" : "r4");
    }
    run(&zones[0], "alter-partitions sales.a 1 2");
    sim_settle(world);
    run(&zones[1], "alter-partitions sales.a 1 2; rename-partition sales.a 1 3; "
                   "rename sales.a sales.b; drop-partitions sales.b 2");
    sim_settle(world);
    process_crash(&zones[0]);
    store_lose_index(&zones[1]);
    sim_settle(world);
    EXPECT(world, has_conflict(world, "partition sales.b/p=3", kinds));
    EXPECT(world, count_in_status(&zones[0], "conflicts") == 1);
    EXPECT(world, sim_command(&zones[0], "files.accept", "{\"dbName\":\"hr\"}") == NULL);
    json_decref(
        sim_command(&zones[0], "files.accept", "{\"dbName\":\"sales\",\"tableName\":\"b\"}"));
    finish(world);
    EXPECT(world, has_conflict(world, "partition sales.b/p=3", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_inserts_of_one_name_give_both_rows),
        cmocka_unit_test(a_commit_on_a_fork_never_joins_the_agreed_history),
        cmocka_unit_test(a_vacuum_on_a_fork_takes_no_agreed_data),
        cmocka_unit_test(a_fork_without_an_index_keeps_the_agreed_commits),
        cmocka_unit_test(a_lost_index_revives_no_overwritten_rows),
        cmocka_unit_test(a_rename_keeps_its_rows_when_the_new_folder_is_taken),
        cmocka_unit_test(a_crash_takes_no_old_file_for_its_equal_successor),
        cmocka_unit_test(an_overwrite_of_a_file_that_is_landing_is_noticed),
        cmocka_unit_test(leftovers_go_although_the_origin_cannot_list),
        cmocka_unit_test(a_drop_that_outlasts_an_outage_leaves_the_next_table_no_rows),
        cmocka_unit_test(a_folder_that_could_not_be_listed_loses_no_namesake),
        cmocka_unit_test(a_write_does_not_disorder_the_commits_that_are_to_come),
        cmocka_unit_test(a_truncation_that_the_metastore_fails_is_completed),
        cmocka_unit_test(a_file_that_two_zones_publish_again_counts_once),
        cmocka_unit_test(a_rename_that_is_undone_on_s3_is_no_overwrite),
        cmocka_unit_test(only_writes_that_files_cannot_explain_conflict),
        cmocka_unit_test(an_overwrite_of_an_empty_folder_is_named_at_any_moment),
        cmocka_unit_test(a_running_job_conflicts_with_the_first_rows),
        cmocka_unit_test(a_conflict_follows_its_object_until_it_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
