/* Scripted runs: zone 1 drops or moves folders on shared storage, where zone 2 has tables. */
#include <string.h>

#include "model/call.h"
#include "script.h"
#include "workload.h"

typedef struct {
    const char *made;
    const char *bypass; /* Gives zone 2 something of its own, */
    const char *folder; /* with rows in this folder below sales.db. */
    const char *table;
    const char *dropped;
} Story;

static const Story STORIES[] = {
    {"create sales.b", "create sales.mine", "mine", "mine", "drop-database sales +cascade"},
    {"create sales.b", "create sales.mine", "mine", "mine", "drop sales.b; drop-database sales"},
    {"create sales.b", "create sales.a +partitioned", "a", "a",
     "create sales.a; drop sales.a; drop sales.b"},
    {"create sales.b", "create sales.a +external", "a", "a",
     "create sales.a; drop-database sales +cascade"},
    {"create sales.b", "create sales.a +partitioned", "a/p=1", "a",
     "create sales.a +partitioned; add-partitions sales.a 1; drop-partitions sales.a 1; "
     "drop sales.b"},
    {"create sales.b; create sales.a +partitioned", "add-partitions sales.a 1", "a/p=1", "a",
     "drop sales.a; drop sales.b"},
    {"create sales.b; create sales.a +partitioned", "add-partitions sales.a 1", "a/p=1", "a",
     "drop-database sales +cascade"},
    {"create sales.b; create sales.a", "alter sales.a +toggle", "a", "a",
     "drop sales.a; drop sales.b"},
    {"create sales.b", "create sales.a", "a", "a",
     "create sales.a +external; drop sales.a; drop sales.b; drop-database sales +cascade"},
};

enum { CASCADE = 0, RESTRICT = 1, NAMESAKE = 2, PARTITIONED_NAMESAKE = 4 };

static void put_rows(const Zone *zone, const char *folder)
{
    g_autofree char *path = g_strconcat(zone->model->warehouse, "/sales.db/", folder, NULL);
    g_autofree char *file = g_strconcat(path, "/rows", NULL);
    files_make_directory(zone->model->files, path);
    files_write(zone->model->files, file, "rows");
}

static gboolean has_rows(const Zone *zone, const char *folder)
{
    g_autofree char *file = g_strconcat(folder, "/rows", NULL);
    return has_path(zone, file);
}

static World *start_unchecked(guint64 seed)
{
    Plan plan = sim_plan(3, SHARED);
    plan.unchecked = TRUE; /* The checker knows no bypass. */
    return sim_new(&plan, seed, TRUE);
}

static World *start_story(const Story *story, guint64 seed)
{
    World *world = start_unchecked(seed);
    run(world->zones, story->made);
    sim_settle(world);
    EXPECT(world, sim_bypass(&world->zones[1], story->bypass)->succeeded);
    put_rows(world->zones, story->folder);
    put_rows(world->zones, "b");
    return world;
}

static void stop_for_long(Zone *zone)
{
    zone->downtime = 100000;
    process_crash(zone);
}

static void expect_no_scratch_table(World *world)
{
    EXPECT(world, g_tree_nnodes(model_database(world->zones->model, "default")->children) == 0);
}

static void expect_spared(World *world, const Story *story)
{
    sim_settle(world);
    EXPECT(world, has_rows(world->zones, story->folder) && !has_path(world->zones, "b"));
    EXPECT(world, has_table(&world->zones[1], story->table));
    /* A drop that Hive 3 refuses still makes the database's ACID tables read as empty. */
    EXPECT(world, strstr(world->scheduler.trace->str, "throws: Database sales is not") == NULL);
    EXPECT(world, count_in_status(&world->zones[1], "diverged") > 0);
    EXPECT(world, count_in_status(&world->zones[2], "diverged") == 0);
    EXPECT(world, has_table(&world->zones[2], "a") == has_table(world->zones, "a"));
    expect_no_scratch_table(world);
}

static void another_zones_files_stay_and_the_origins_go(G_GNUC_UNUSED void **state)
{
    for (guint i = 0; i < G_N_ELEMENTS(STORIES); i++) {
        g_autoptr(World) world = start_story(&STORIES[i], 1);
        run(world->zones, STORIES[i].dropped);
        expect_spared(world, &STORIES[i]);
    }
}

static void so_it_is_while_that_zone_is_away(G_GNUC_UNUSED void **state)
{
    for (guint i = CASCADE; i <= RESTRICT; i++) {
        g_autoptr(World) world = start_story(&STORIES[i], 1);
        stop_for_long(&world->zones[1]);
        run(world->zones, STORIES[i].dropped);
        expect_spared(world, &STORIES[i]);
    }
}

static void what_a_zone_reported_before_it_went_still_counts(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[NAMESAKE], 1);
    run(world->zones, "create sales.a");
    sim_settle(world);
    stop_for_long(&world->zones[1]);
    run(world->zones, "drop sales.a; drop sales.b");
    expect_spared(world, &STORIES[NAMESAKE]);
}

static void it_counts_when_the_tables_are_dropped_one_by_one(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[NAMESAKE], 1);
    run(world->zones, "create sales.a +external");
    sim_settle(world);
    stop_for_long(&world->zones[1]);
    run(world->zones, "drop sales.a; drop sales.b; drop-database sales +cascade");
    expect_spared(world, &STORIES[NAMESAKE]);
}

static void it_counts_when_the_tables_were_too_many_to_name(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[NAMESAKE], 1);
    run(world->zones, "create sales.a");
    for (guint i = 0; i < 1000; i++) {
        g_autofree char *create = g_strdup_printf("create sales.t%u", i);
        g_autofree char *other = g_strconcat(create, " +partitioned", NULL);
        sim_bypass(&world->zones[1], other);
        run(world->zones, create);
    }
    sim_settle(world);
    stop_for_long(&world->zones[1]);
    run(world->zones, "drop sales.a");
    EXPECT(world, has_rows(world->zones, "a"));
}

static void a_database_takes_the_rows_of_a_dropped_external_table(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[RESTRICT], 1);
    run(world->zones, "create sales.x +external");
    put_rows(world->zones, "x");
    run(world->zones, "drop sales.x; drop sales.b; drop-database sales");
    expect_spared(world, &STORIES[RESTRICT]);
    EXPECT(world, !has_path(world->zones, "x"));
}

static void a_zone_that_restarts_is_waited_for(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[NAMESAKE], 1);
    world->zones[1].downtime = 1500;
    process_crash(&world->zones[1]);
    run(world->zones, STORIES[NAMESAKE].dropped);
    expect_spared(world, &STORIES[NAMESAKE]);
}

static void a_rename_does_not_take_them_along(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[NAMESAKE], 1);
    run(world->zones, "create sales.a");
    const ClientWrite *rename = sim_write(world->zones, "rename sales.a sales.c");
    EXPECT(world, !rename->succeeded && strstr(rename->error, "zone zone2 has its own") != NULL);
    EXPECT(world, has_rows(world->zones, "a"));
}

static void nor_does_an_exchange(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[PARTITIONED_NAMESAKE], 1);
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1; "
                      "create sales.c +partitioned; add-partitions sales.c 2; "
                      "create sales.d +partitioned");
    const ClientWrite *exchange = sim_write(world->zones, "exchange sales.a sales.d 1");
    EXPECT(world,
           !exchange->succeeded && strstr(exchange->error, "zone zone2 has its own") != NULL);
    EXPECT(world, has_rows(world->zones, "a/p=1"));
    run(world->zones, "exchange sales.c sales.d 2; rename sales.d sales.e");
}

static void a_partition_keeps_its_files_if_an_unmarked_copy_would(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked(1);
    Zone *origin = world->zones;
    run(origin, "create sales.a +partitioned; add-partitions sales.a 1 2; "
                "create sales.b +partitioned; add-partitions sales.b 1 2");
    sim_settle(world);
    EXPECT(world, sim_bypass(&world->zones[1], "alter sales.a +toggle")->succeeded);
    run(origin, "drop-partitions sales.b 1; drop-partitions sales.b 2; "
                "drop-partitions sales.a 1; drop-partitions sales.a 2");
    EXPECT(world, has_path(origin, "a/p=1") && has_path(origin, "a/p=2"));
    EXPECT(world, !has_path(origin, "b/p=1") && !has_path(origin, "b/p=2"));
}

static void a_zone_that_is_well_but_slow_is_waited_for(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(3, SHARED);
    plan.heartbeats = plan.unchecked = TRUE;
    plan.options.claim_wait_ms = 60000;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    run(world->zones, "create sales.b");
    sim_settle(world);
    EXPECT(world, sim_bypass(&world->zones[1], STORIES[NAMESAKE].bypass)->succeeded);
    put_rows(world->zones, "a");
    world->zones[1].call_delay = plan.options.claim_lease_ms / 3;
    run(world->zones, "create sales.a");
    guint64 began = world->scheduler.now;
    run(world->zones, "drop sales.a");
    EXPECT(world, has_rows(world->zones, "a"));
    EXPECT(world, world->scheduler.now - began > plan.options.claim_lease_ms);
}

static void a_zone_that_is_known_to_be_dead_is_not_waited_for(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(3, SHARED);
    plan.heartbeats = plan.unchecked = TRUE;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    run(world->zones, "create sales.a");
    stop_for_long(&world->zones[1]);
    scheduler_run(&world->scheduler, 15000);
    guint64 began = world->scheduler.now;
    run(world->zones, "drop sales.a");
    EXPECT(world, world->scheduler.now - began < plan.options.claim_lease_ms / 2);
}

static void a_zone_that_is_away_is_waited_for_once_and_no_old_rows_stay(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked(1);
    Zone *origin = world->zones;
    run(origin,
        "create sales.a; create sales.b; create sales.x +external; create sales.y +external");
    for (const char *const *name = (const char *const[]){"a", "b", "x", "y", NULL}; *name; name++)
        put_rows(origin, *name);
    sim_settle(world);
    stop_for_long(&world->zones[1]);
    run(origin, "drop sales.a");
    guint64 began = world->scheduler.now;
    run(origin, "drop sales.x; drop-database sales +cascade");
    EXPECT(world, world->scheduler.now - began < world->plan.options.claim_lease_ms / 2);
    EXPECT(world, !files_exist(origin->model->files, "file:/shared/sales.db"));
    expect_no_scratch_table(world);
    finish(world);
}

static void after_a_crash_at_any_step_the_origins_files_go_with_it(G_GNUC_UNUSED void **state)
{
    for (guint step = 1; step <= 60; step++) {
        g_autoptr(World) world = start_story(&STORIES[CASCADE], step);
        world->zones->downtime = 500;
        world->zones->crash_countdown = step;
        sim_write(world->zones, STORIES[CASCADE].dropped);
        sim_settle(world);
        EXPECT(world, has_rows(world->zones, "mine"));
        EXPECT(world, has_rows(world->zones, "b") == has_table(world->zones, "b"));
        expect_no_scratch_table(world);
    }
}

static void no_statement_or_fault_takes_a_table_that_one_zone_has(G_GNUC_UNUSED void **state)
{
    for (guint seed = 1; seed <= 40; seed++) {
        g_autoptr(World) world = start_story(&STORIES[CASCADE], seed);
        Workload workload = workload_choose(&world->scheduler);
        world->plan.faults =
            (Faults){.proposal_unknown = 20, .call_unanswered = 10, .call_late = 30, .crash = 3};
        for (guint i = 0; i < 30; i++) {
            Zone *zone = &world->zones[scheduler_between(&world->scheduler, 0, 2)];
            g_autofree char *next = workload_next(&workload, zone);
            gboolean drops = i % 5 == 0 && zone != &world->zones[1];
            if (drops || !g_str_has_prefix(next, "drop-database"))
                sim_submit(zone, drops ? "drop-database sales +cascade" : next);
            scheduler_run(&world->scheduler, scheduler_between(&world->scheduler, 0, 1000));
        }
        sim_settle(world);
        EXPECT(world, has_rows(world->zones, "mine") && has_table(&world->zones[1], "mine"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_zones_files_stay_and_the_origins_go),
        cmocka_unit_test(so_it_is_while_that_zone_is_away),
        cmocka_unit_test(what_a_zone_reported_before_it_went_still_counts),
        cmocka_unit_test(it_counts_when_the_tables_are_dropped_one_by_one),
        cmocka_unit_test(it_counts_when_the_tables_were_too_many_to_name),
        cmocka_unit_test(a_database_takes_the_rows_of_a_dropped_external_table),
        cmocka_unit_test(a_zone_that_restarts_is_waited_for),
        cmocka_unit_test(a_rename_does_not_take_them_along),
        cmocka_unit_test(nor_does_an_exchange),
        cmocka_unit_test(a_partition_keeps_its_files_if_an_unmarked_copy_would),
        cmocka_unit_test(a_zone_that_is_well_but_slow_is_waited_for),
        cmocka_unit_test(a_zone_that_is_known_to_be_dead_is_not_waited_for),
        cmocka_unit_test(a_zone_that_is_away_is_waited_for_once_and_no_old_rows_stay),
        cmocka_unit_test(after_a_crash_at_any_step_the_origins_files_go_with_it),
        cmocka_unit_test(no_statement_or_fault_takes_a_table_that_one_zone_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
