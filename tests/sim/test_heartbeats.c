/* Scripted runs in which nobody writes, and zones must still know how each other are. */
#include "script.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, STEP_MS = 100 };

static World *start_with(guint zones, guint64 heartbeat_ms)
{
    Plan plan = sim_plan(zones, SEPARATE);
    plan.heartbeats = plan.unchecked = TRUE;
    plan.options.heartbeat_ms = heartbeat_ms;
    plan.options.read_timeout_ms = 0;
    plan.options.checkpoint_entries = 10;
    plan.log_limit = 30;
    World *world = sim_new(&plan, 1, TRUE);
    sim_settle(world);
    return world;
}

static json_t *view(Zone *observer, const Zone *zone)
{
    g_autoptr(json_t) status = sim_command(observer, "status", NULL);
    return json_incref(json_array_get(json_object_get(status, "zones"), zone->index));
}

static gboolean sees(Zone *observer, const Zone *zone, const char *field, const char *text)
{
    g_autoptr(json_t) seen = view(observer, zone);
    return member_is(seen, field, text);
}

static json_int_t counts(Zone *observer, const Zone *zone, const char *field)
{
    g_autoptr(json_t) seen = view(observer, zone);
    return member_integer(seen, field);
}

static gboolean comes_to_see(Zone *observer, const Zone *zone, const char *field, const char *text)
{
    for (guint ms = 0; ms < NOTICE_MS && !sees(observer, zone, field, text); ms += STEP_MS)
        scheduler_run(scheduler_of(zone), STEP_MS);
    return sees(observer, zone, field, text);
}

static gboolean ever_sees(Zone *observer, const Zone *zone, const char *state, guint duration)
{
    for (guint ms = 0; ms < duration && !sees(observer, zone, "state", state); ms += STEP_MS)
        scheduler_run(scheduler_of(zone), STEP_MS);
    return sees(observer, zone, "state", state);
}

static void kill_host(Zone *zone)
{
    zone->downtime = G_MAXUINT;
    process_crash(zone);
}

static void revive_host(Zone *zone)
{
    zone->downtime = 0;
    process_start(zone);
}

static void a_host_that_dies_hangs_or_is_cut_off_is_silent_until_it_returns(void **state)
{
    (void)state;
    for (guint round = 0; round < 24; round++) {
        g_autoptr(World) world = start_with(3, 0);
        Zone *lost = &world->zones[1];
        scheduler_run(&world->scheduler, round / 3 * 270);
        if (round % 3 == 0)
            kill_host(lost);
        else
            (round % 3 == 1 ? process_hang : sim_cut)(lost, 30 * SECOND);
        scheduler_run(&world->scheduler, NOTICE_MS);
        for (guint i = 0; i < 3; i += 2) {
            EXPECT(world, sees(&world->zones[i], lost, "state", "silent"));
            EXPECT(world, sees(&world->zones[i], lost, "metastore", "unknown"));
            EXPECT(world, sees(&world->zones[i], &world->zones[2 - i], "state", "running"));
        }
        EXPECT(world, counts(world->zones, lost, "silentSeconds") >= 10);
        scheduler_run(&world->scheduler, 30 * SECOND - NOTICE_MS);
        revive_host(lost);
        EXPECT(world, comes_to_see(world->zones, lost, "state", "running"));
        finish(world);
    }
}

static void a_zone_that_is_cut_off_or_wakes_vouches_for_nobody(G_GNUC_UNUSED void **state)
{
    for (guint hangs = 0; hangs < 2; hangs++) {
        g_autoptr(World) world = start_with(2, 0);
        Zone *observer = world->zones;
        Zone *other = &world->zones[1];
        (hangs ? process_hang : sim_cut)(observer, MINUTE);
        scheduler_run(&world->scheduler, NOTICE_MS);
        EXPECT(world, hangs || sees(observer, other, "state", "unknown"));
        kill_host(other); /* Its last heartbeat is new to the observer, and yet old. */
        scheduler_run(&world->scheduler, MINUTE - NOTICE_MS);
        EXPECT(world, !ever_sees(observer, other, "running", NOTICE_MS));
        EXPECT(world, sees(observer, other, "state", "silent"));
    }
}

static void a_new_host_takes_no_old_heartbeat_for_new(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(3, 0);
    Zone *observer = world->zones;
    kill_host(&world->zones[1]);
    kill_host(observer);
    observer->clock_offset = 1000ULL * HOUR;
    revive_host(observer);
    EXPECT(world, !ever_sees(observer, &world->zones[1], "running", SECOND));
    EXPECT(world, sees(observer, &world->zones[2], "state", "running"));
    EXPECT(world, !ever_sees(observer, &world->zones[1], "running", NOTICE_MS - SECOND));
    EXPECT(world, sees(observer, &world->zones[1], "state", "silent"));
    EXPECT(world, !ever_sees(&world->zones[2], observer, "silent", MINUTE));
    EXPECT(world, !ever_sees(observer, &world->zones[2], "unknown", MINUTE));

    /* Nor is a dead zone forgotten with its last heartbeat. */
    g_tree_remove_all(world->order->heartbeats);
    process_crash(observer);
    EXPECT(world, comes_to_see(observer, &world->zones[1], "state", "silent"));
}

static void a_metastore_that_is_down_throws_or_hangs_is_noticed(G_GNUC_UNUSED void **state)
{
    for (guint kind = 0; kind < 3; kind++) {
        g_autoptr(World) world = start_with(2, 0);
        Zone *zone = &world->zones[1];
        guint64 *until = kind == 2 ? &zone->metastore_hangs_until : &zone->metastore_down_until;
        zone->metastore_throws = kind == 1;
        *until = G_MAXUINT64;
        EXPECT(world, comes_to_see(world->zones, zone, "metastore", "unreachable"));
        EXPECT(world, sees(world->zones, zone, "host", "alive"));
        *until = 0;
        EXPECT(world, comes_to_see(world->zones, zone, "metastore", "reachable"));
    }
}

static void a_new_host_does_not_vouch_for_a_metastore_that_hangs(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, 0);
    Zone *zone = &world->zones[1];
    kill_host(zone);
    zone->metastore_hangs_until = G_MAXUINT64;
    revive_host(zone);
    scheduler_run(&world->scheduler, SECOND);
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    EXPECT(world, member_is(status, "state", "running"));
    EXPECT(world, member_is(status, "metastore", "unknown"));
    EXPECT(world, sees(world->zones, zone, "metastore", "unknown"));
}

static gboolean proxy_is(World *world, const char *linked, const char *state)
{
    if (linked != NULL)
        json_decref(sim_command(&world->zones[1], "proxy.linked", linked));
    scheduler_run(&world->scheduler, NOTICE_MS);
    g_autoptr(json_t) seen = view(world->zones, &world->zones[1]);
    return member_is(json_array_get(json_object_get(seen, "proxies"), 0), "state", state);
}

static void a_proxy_is_as_its_host_last_said_while_that_lives(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, 0);
    EXPECT(world, proxy_is(world, "{\"names\": [1]}", "unknown"));
    EXPECT(world, proxy_is(world, "{\"names\": []}", "silent"));
    EXPECT(world, proxy_is(world, "{\"names\": [], \"refusing\": [\"proxy\"]}", "refusing"));
    EXPECT(world, proxy_is(world, "{\"names\": [\"proxy\"]}", "alive"));
    kill_host(&world->zones[1]);
    EXPECT(world, proxy_is(world, NULL, "unknown"));
}

static void a_stale_or_halted_zone_says_so(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, 0);
    Zone *zone = &world->zones[1];
    kill_host(zone);
    g_tree_remove_all(zone->saved);
    revive_host(zone);
    EXPECT(world, comes_to_see(world->zones, zone, "state", "stale"));
    world->api->engine_deliver(zone->process->engine, world->order->head + 1, bytes_of_text("?"),
                               world->order->head + 1);
    EXPECT(world, comes_to_see(world->zones, zone, "state", "halted"));
    EXPECT(world, !ever_sees(world->zones, zone, "silent", MINUTE));
}

static void a_host_that_was_replaced_does_not_speak_for_its_zone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, 0);
    Zone *zone = &world->zones[1];
    process_hang(zone, 20 * SECOND);
    zone->process = NULL;
    process_start(zone);
    EXPECT(world, comes_to_see(world->zones, zone, "state", "running"));
    EXPECT(world, !ever_sees(world->zones, zone, "halted", MINUTE));
    EXPECT(world, !ever_sees(world->zones, zone, "silent", MINUTE));
    kill_host(zone);
    EXPECT(world, comes_to_see(world->zones, zone, "state", "silent"));
}

static void a_host_without_heartbeats_is_unknown_alive_or_dead(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, 0);
    Zone *zone = &world->zones[1];
    zone->lacks_heartbeats = TRUE;
    process_crash(zone);
    sim_settle(world);
    run(zone, "create sales.a");
    EXPECT(world, sees(zone, world->zones, "state", "unknown"));
    for (guint i = 0; i < 2; i++) {
        EXPECT(world, !ever_sees(world->zones, zone, "silent", MINUTE));
        EXPECT(world, sees(world->zones, zone, "state", "unknown"));
        kill_host(zone);
    }
}

static gboolean names(const json_t *seen, const char *list, const char *object)
{
    const json_t *first = json_array_get(json_object_get(seen, list), 0);
    return member_is(first, "object", object) && member_text(first, "reason") != NULL;
}

static void lag_has_an_age_and_other_zones_objects_have_names(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, 0);
    Zone *zone = &world->zones[1];
    run(world->zones, "create sales.flows");
    sim_bypass(zone, "create sales.differs +partitioned");
    run(world->zones, "create sales.differs");
    sim_settle(world);
    zone->refused_calls = "create_table";
    zone->refuses_until = G_MAXUINT64;
    run(world->zones, "create sales.stuck");
    scheduler_run(&world->scheduler, MINUTE);
    run(world->zones, "alter sales.flows");
    scheduler_run(&world->scheduler, SECOND);
    g_autoptr(json_t) seen = view(world->zones, zone);
    EXPECT(world, names(seen, "divergedObjects", "table sales.differs"));
    EXPECT(world, names(seen, "waitingChanges", "table sales.stuck"));
    assert_in_range(member_integer(seen, "lagSeconds"), 56, 61);
    assert_in_range(counts(zone, zone, "lagSeconds"), 60, 61);

    zone->refuses_until = 0;
    sim_settle(world);
    EXPECT(world, counts(world->zones, zone, "lagSeconds") == 0);
    kill_host(zone);
    scheduler_run(&world->scheduler, MINUTE);
    for (guint i = 0; i < 3; i++) {
        run(world->zones, "alter sales.flows");
        scheduler_run(&world->scheduler, MINUTE);
    }
    assert_in_range(counts(world->zones, zone, "lagSeconds"), 179, 181);
}

static void idle_for(guint64 heartbeat_ms, guint hours)
{
    g_autoptr(World) world = start_with(3, heartbeat_ms);
    Zone *dead = &world->zones[2];
    kill_host(dead);
    guint64 head = world->order->head;
    for (guint i = 0; i < hours; i++)
        scheduler_run(&world->scheduler, HOUR);
    EXPECT(world, world->order->head == head);
    EXPECT(world, sees(world->zones, &world->zones[1], "state", "running"));
    EXPECT(world, sees(world->zones, dead, "state", "silent"));
    EXPECT(world, counts(world->zones, dead, "lag") == 0);
    revive_host(dead);
    EXPECT(world, comes_to_see(world->zones, dead, "state", "running"));
    run(dead, "create sales.a");
}

static void an_idle_log_does_not_grow_while_a_zone_is_dead_for_weeks(G_GNUC_UNUSED void **state)
{
    idle_for(0, 2);
    idle_for(10ULL * MINUTE, 4 * 7 * 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_dies_hangs_or_is_cut_off_is_silent_until_it_returns),
        cmocka_unit_test(a_zone_that_is_cut_off_or_wakes_vouches_for_nobody),
        cmocka_unit_test(a_new_host_takes_no_old_heartbeat_for_new),
        cmocka_unit_test(a_metastore_that_is_down_throws_or_hangs_is_noticed),
        cmocka_unit_test(a_new_host_does_not_vouch_for_a_metastore_that_hangs),
        cmocka_unit_test(a_proxy_is_as_its_host_last_said_while_that_lives),
        cmocka_unit_test(a_stale_or_halted_zone_says_so),
        cmocka_unit_test(a_host_that_was_replaced_does_not_speak_for_its_zone),
        cmocka_unit_test(a_host_without_heartbeats_is_unknown_alive_or_dead),
        cmocka_unit_test(lag_has_an_age_and_other_zones_objects_have_names),
        cmocka_unit_test(an_idle_log_does_not_grow_while_a_zone_is_dead_for_weeks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
