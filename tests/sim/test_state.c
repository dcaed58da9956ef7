/* Scripted runs in which a zone's saved state is lost, or is not what its host believes. */
#include "script.h"

/* Takes `saved`. */
static void restart_with(Zone *zone, GTree *saved)
{
    process_restore_state(zone, saved);
    process_start(zone);
}

static void drop_and_make_again(World *world)
{
    run(world->zones, "create sales.a; drop sales.a; create sales.a");
    sim_settle(world);
}

static World *start_unchecked(void)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = TRUE;
    return sim_new(&plan, 1, TRUE);
}

/* It must touch nothing, stay stale over a restart, follow new changes, and resume. */
static void expect_stale_and_harmless(Zone *zone, gsize trace_from)
{
    World *world = zone->world;
    for (guint i = 0; i < 2; i++) {
        scheduler_run(&world->scheduler, 3000);
        EXPECT(world, is_in_state(zone, "stale") && count_in_status(zone, "inDoubt") == 0);
        process_crash(zone);
    }
    scheduler_run(&world->scheduler, 3000);
    EXPECT(world,
           strstr(world->scheduler.trace->str + trace_from, "zone2  metastore runs") == NULL);
    EXPECT(world, sim_write(zone, "create sales.y")->status == SKEP_UNAVAILABLE);
    run(world->zones, "create sales.z");
    json_decref(sim_command(zone, "zone.resume", "{}"));
    sim_settle(world);
    process_crash(zone);
    sim_settle(world);
    run(zone, "drop sales.z");
}

static void a_zone_that_lost_its_state_replays_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked();
    drop_and_make_again(world);
    gsize restarted = world->scheduler.trace->len;
    restart_with(&world->zones[1], text_tree_new((GDestroyNotify)g_bytes_unref));
    expect_stale_and_harmless(&world->zones[1], restarted);
}

static void a_zone_with_an_older_copy_of_its_state_replays_nothing(G_GNUC_UNUSED void **state)
{
    /* The first host to have the copy may die before it has found out. */
    for (guint crash_step = 0; crash_step < 8; crash_step++) {
        g_autoptr(World) world = start_unchecked();
        Zone *zone = &world->zones[1];
        scheduler_run(&world->scheduler, 200);
        zone->late_delay = 1000;
        sim_write(zone, "drop sales.a");
        GTree *copy = process_copy_state(zone); /* With a doubt that expects no such table. */
        process_crash(zone);
        sim_settle(world);
        drop_and_make_again(world);
        gsize restarted = world->scheduler.trace->len;
        restart_with(zone, copy);
        zone->crash_countdown = crash_step;
        expect_stale_and_harmless(zone, restarted);
    }
}

static guint count_invalidations_of_all(const World *world)
{
    g_auto(GStrv) parts =
        g_strsplit(world->scheduler.trace->str, "zone2  announces " SKEP_EVENTS_INVALIDATE_ALL, -1);
    return g_strv_length(parts) - 1;
}

/* Its lost work may have changed tables, then or by a late call, with no event. */
static void a_stale_zone_invalidates_all_when_it_finds_out_and_resumes(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked();
    Zone *zone = &world->zones[1];
    drop_and_make_again(world);
    EXPECT(world, count_invalidations_of_all(world) == 0);
    restart_with(zone, text_tree_new((GDestroyNotify)g_bytes_unref));
    for (guint i = 0; i < 2; i++) {
        scheduler_run(&world->scheduler, 3000);
        EXPECT(world, is_in_state(zone, "stale") && count_invalidations_of_all(world) == 1);
        process_crash(zone);
    }
    scheduler_run(&world->scheduler, 3000);
    json_decref(sim_command(zone, "zone.resume", "{}"));
    sim_settle(world);
    EXPECT(world, count_invalidations_of_all(world) == 2);
}

static void a_retried_checkpoint_invalidates_all_only_once(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked();
    Zone *zone = &world->zones[1];
    drop_and_make_again(world);
    restart_with(zone, text_tree_new((GDestroyNotify)g_bytes_unref));
    zone->unheard_save = "checkpoint";
    scheduler_run(&world->scheduler, 5000);
    EXPECT(world, zone->unheard_save == NULL && count_invalidations_of_all(world) == 1);
}

static void create_and_drop(World *world, guint times)
{
    for (guint i = 0; i < times; i++)
        run(world->zones, "create sales.z; drop sales.z");
}

/* An earlier checkpoint waits for the disk, so none is taken while the zone is stale. */
static void a_zone_that_is_stale_between_checkpoints_invalidates_all(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = TRUE;
    plan.options.checkpoint_entries = 5;
    plan.log_limit = 20;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    Zone *zone = &world->zones[1];
    sim_settle(world);
    zone->disk_full_until = G_MAXUINT64;
    create_and_drop(world, 3);
    sim_cut(zone, 5000);
    create_and_drop(world, 20);
    scheduler_run(&world->scheduler, 10000);
    EXPECT(world, is_in_state(zone, "stale"));
    json_decref(sim_command(zone, "zone.resume", "{}"));
    zone->disk_full_until = 0;
    scheduler_run(&world->scheduler, 20000);
    EXPECT(world, count_invalidations_of_all(world) == 1);
}

#define DROP_AND_CREATE "drop sales.a; create sales.a"

static void run_steps(World *world, guint steps)
{
    for (guint i = 0; i < steps; i++)
        scheduler_step(&world->scheduler, world->scheduler.now + 1000);
}

/* The host dies just as `later` lands. The two bits of `writer` say where the statements go. */
static void restore_after(const char *first, const char *later, guint copy_step, guint writer)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *zone = &world->zones[1];
    run(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
    sim_settle(world);
    gsize since = world->scheduler.trace->len;
    const ClientWrite *write = sim_submit(&world->zones[writer / 2], first);
    run_steps(world, copy_step);
    GTree *copy = process_copy_state(zone);
    for (guint i = 0; i < 5000 && !write->ended; i++)
        run_steps(world, 1);
    g_autofree char *landed = g_strdup_printf("zone2  metastore runs: %s",
                                              later[0] == 'c' ? "create_table" : "add_partitions");
    if (writer % 2 == 1) {
        run(zone, later);
    } else {
        sim_submit(world->zones, later);
        for (guint i = 0; i < 5000 && strstr(world->scheduler.trace->str + since, landed) == NULL;
             i++)
            run_steps(world, 1);
    }
    EXPECT(world, strstr(world->scheduler.trace->str + since, landed) != NULL);
    since = world->scheduler.trace->len;
    restart_with(zone, copy);
    finish(world);
    const char *replay = world->scheduler.trace->str + since;
    EXPECT(world, strstr(replay, "zone2  metastore runs: drop") == NULL &&
                      strstr(replay, "zone2  metastore runs: alter") == NULL);
    EXPECT(world, copy_step > 0 || is_in_state(zone, "stale"));
}

static void a_copy_from_the_last_host_replays_nothing_harmful(G_GNUC_UNUSED void **state)
{
    static const char *const PAIRS[][2] = {
        {"drop sales.a", "create sales.a +partitioned"},
        {"rename sales.a sales.b", "create sales.a +partitioned"},
        {"drop-partitions sales.a 1", "add-partitions sales.a 1"}};
    for (guint pair = 0; pair < G_N_ELEMENTS(PAIRS); pair++) {
        for (guint writer = 0; writer < 4; writer++) {
            for (guint step = 0; step < 120; step += 3)
                restore_after(PAIRS[pair][0], PAIRS[pair][1], step, writer);
        }
    }
}

/* With a small backlog, the verdict lies beyond what the host can hold. */
static void a_long_backlog_is_judged_before_it_is_applied(G_GNUC_UNUSED void **state)
{
    for (guint is_restored = 0; is_restored < 2; is_restored++) {
        Plan plan = sim_plan(2, SEPARATE);
        plan.options.max_backlog_bytes = 2000;
        g_autoptr(World) world = sim_new(&plan, 1, TRUE);
        Zone *zone = &world->zones[1];
        run(world->zones, "create sales.a");
        sim_settle(world);
        zone->downtime = G_MAXUINT;
        process_crash(zone);
        GTree *copy = process_copy_state(zone);
        run(world->zones, DROP_AND_CREATE "; " DROP_AND_CREATE "; " DROP_AND_CREATE);
        if (is_restored)
            sim_settle(world);
        gsize since = world->scheduler.trace->len;
        restart_with(zone, copy);
        finish(world);
        EXPECT(world, is_in_state(zone, is_restored ? "stale" : "running"));
        EXPECT(world, !is_restored || strstr(world->scheduler.trace->str + since,
                                             "zone2  metastore runs") == NULL);
    }
}

/* The host dies before the order hears of its work, so only the metastore shows the old copy. */
static void a_replay_that_does_not_fit_is_reported_and_writes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *zone = &world->zones[1];
    run(world->zones, "create sales.a");
    sim_settle(world);
    GTree *copy = process_copy_state(zone);
    run(world->zones, "alter sales.a; rename sales.a sales.b");
    scheduler_run(&world->scheduler, 50);
    gsize since = world->scheduler.trace->len;
    restart_with(zone, copy);
    finish(world);
    const char *replay = world->scheduler.trace->str + since;
    EXPECT(world, world->met_replay && count_in_status(zone, "diverged") > 0);
    EXPECT(world, strstr(replay, "zone2  metastore runs: alter") == NULL);
}

/* What `script` costs the other zone in 20 rounds, as they come or as a backlog. */
static void expect_cost(const char *script, gboolean is_backlog, guint entries, guint generations)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *zone = &world->zones[1];
    sim_settle(world);
    gsize since = world->scheduler.trace->len;
    zone->downtime = G_MAXUINT;
    if (is_backlog)
        process_crash(zone);
    for (guint i = 0; i < 20; i++) {
        g_autofree char *name = g_strdup_printf("sales.t%u", i);
        g_autoptr(GString) statements = g_string_new(script);
        g_string_replace(statements, "EACH", name, 0);
        run(world->zones, statements->str);
        scheduler_run(&world->scheduler, is_backlog ? 0 : 1000);
    }
    if (is_backlog)
        process_start(zone);
    sim_settle(world);
    assert_in_range(count_in_trace(world, since, " of zone2, "), 1, entries);
    assert_in_range(count_in_trace(world, since, "zone2  saves identity"), 1, generations);
}

static void generations_cost_entries_only_where_a_name_is_used_again(G_GNUC_UNUSED void **state)
{
    expect_cost("create EACH", FALSE, 20, 20); /* The entries are its reports of progress. */
    expect_cost("create EACH; alter EACH", TRUE, 6, 4);
    expect_cost("create EACH; drop EACH", TRUE, 10, 7);
    expect_cost("create sales.a; drop sales.a", TRUE, 50, 41);
}

/* A host that has the same number again stands for a process that came back with its memory. */
static void a_host_that_has_lost_its_memory_halts(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.checkpoint_entries = 4;
    g_autoptr(World) world = sim_new(&plan, 1, TRUE);
    Zone *zone = &world->zones[1];
    run(world->zones, "create sales.a");
    sim_settle(world);
    GTree *copy = process_copy_state(zone);
    run(world->zones, DROP_AND_CREATE);
    sim_settle(world);
    gsize since = world->scheduler.trace->len;
    zone->incarnation--;
    restart_with(zone, copy);
    scheduler_run(&world->scheduler, 3000);
    EXPECT(world, is_in_state(zone, "halted"));
    EXPECT(world, strstr(world->scheduler.trace->str + since, "zone2  metastore runs") == NULL);
}

static void hosts_that_died_early_leave_the_state_good(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    Zone *zone = &world->zones[1];
    for (guint crash_step = 0; crash_step < 8; crash_step++) {
        process_crash(zone);
        zone->incarnation += crash_step % 3; /* These died before they saved. */
        zone->crash_countdown = crash_step;
        run(world->zones, "create sales.a; drop sales.a; create sales.a; drop sales.a");
    }
    finish(world);
    run(zone, "create sales.a");
}

static void run_until_a_mark_is_saved_unheard(Zone *zone)
{
    zone->unheard_save = "diverged/";
    for (guint waited = 0; zone->unheard_save != NULL && waited < 60000; waited++)
        scheduler_run(scheduler_of(zone), 1);
    EXPECT(zone->world, zone->unheard_save == NULL);
}

static void a_failed_save_that_was_stored_leaves_no_false_mark(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked();
    Zone *replica = &world->zones[1];
    sim_settle(world);
    sim_bypass(replica, "create sales.a +partitioned");
    run(world->zones, "create sales.a");
    run_until_a_mark_is_saved_unheard(replica);
    sim_bypass(replica, "drop sales.a");
    sim_settle(world);
    EXPECT(world, has_table(replica, "a") && count_in_status(replica, "diverged") == 0);
    process_crash(replica);
    sim_settle(world);
    EXPECT(world, count_in_status(replica, "diverged") == 0);
    run(replica, "drop sales.a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zone_that_lost_its_state_replays_nothing),
        cmocka_unit_test(a_zone_with_an_older_copy_of_its_state_replays_nothing),
        cmocka_unit_test(a_stale_zone_invalidates_all_when_it_finds_out_and_resumes),
        cmocka_unit_test(a_retried_checkpoint_invalidates_all_only_once),
        cmocka_unit_test(a_zone_that_is_stale_between_checkpoints_invalidates_all),
        cmocka_unit_test(a_copy_from_the_last_host_replays_nothing_harmful),
        cmocka_unit_test(a_long_backlog_is_judged_before_it_is_applied),
        cmocka_unit_test(a_replay_that_does_not_fit_is_reported_and_writes_nothing),
        cmocka_unit_test(generations_cost_entries_only_where_a_name_is_used_again),
        cmocka_unit_test(a_host_that_has_lost_its_memory_halts),
        cmocka_unit_test(hosts_that_died_early_leave_the_state_good),
        cmocka_unit_test(a_failed_save_that_was_stored_leaves_no_false_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
