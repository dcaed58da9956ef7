/* Scripted runs in which a zone's saved state is lost, or is not what its host believes. */
#include "script.h"

static gboolean is_stale(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return g_strcmp0(json_string_value(json_object_get(status, "state")), "stale") == 0;
}

static GTree *copy_state(const Zone *zone)
{
    GTree *copy = text_tree_new((GDestroyNotify)g_bytes_unref);
    FOR_EACH_NODE (node, zone->saved)
        g_tree_insert(copy, g_strdup(g_tree_node_key(node)), g_bytes_ref(g_tree_node_value(node)));
    return copy;
}

/* Takes `saved`. */
static void restart_with(Zone *zone, GTree *saved)
{
    process_crash(zone);
    g_tree_unref(zone->saved);
    zone->saved = saved;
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
        agenda_run(&world->agenda, 3000);
        EXPECT(world, is_stale(zone) && count_in_status(zone, "inDoubt") == 0);
        process_crash(zone);
    }
    agenda_run(&world->agenda, 3000);
    EXPECT(world, strstr(world->agenda.trace->str + trace_from, "zone2  metastore runs") == NULL);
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
    gsize restarted = world->agenda.trace->len;
    restart_with(&world->zones[1], text_tree_new((GDestroyNotify)g_bytes_unref));
    expect_stale_and_harmless(&world->zones[1], restarted);
}

static void a_zone_with_an_older_copy_of_its_state_replays_nothing(G_GNUC_UNUSED void **state)
{
    /* The first host to have the copy may die before it has found out. */
    for (guint crash_step = 0; crash_step < 8; crash_step++) {
        g_autoptr(World) world = start_unchecked();
        Zone *zone = &world->zones[1];
        agenda_run(&world->agenda, 200);
        zone->stray_delay = 1000;
        sim_write(zone, "drop sales.a");
        GTree *copy = copy_state(zone); /* With a doubt that expects no such table. */
        process_crash(zone);
        sim_settle(world);
        drop_and_make_again(world);
        gsize restarted = world->agenda.trace->len;
        restart_with(zone, copy);
        zone->crash_countdown = crash_step;
        expect_stale_and_harmless(zone, restarted);
    }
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
        agenda_run(agenda_of(zone), 1);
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
        cmocka_unit_test(hosts_that_died_early_leave_the_state_good),
        cmocka_unit_test(a_failed_save_that_was_stored_leaves_no_false_mark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
