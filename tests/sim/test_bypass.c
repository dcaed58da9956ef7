/* Scripted runs in which clients write straight to a metastore. */
#include <string.h>

#include "bypass.h"
#include "model/call.h"
#include "script.h"

enum { NO_LOG, LOG };
enum { PROMPT_MS = 250, MINUTE_MS = 60000 };

static World *start_following(gboolean has_log)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.heartbeats = TRUE;
    bypass_plan(&plan, has_log);
    World *world = sim_new(&plan, 1, TRUE);
    sim_settle(world);
    return world;
}

/* As `run`, but past the proxy, and with no time between the statements. */
static void run_directly(Zone *zone, const char *script)
{
    g_auto(GStrv) statements = g_strsplit(script, "; ", -1);
    for (char **statement = statements; *statement != NULL; statement++)
        expect(zone->world, sim_bypass(zone, *statement)->succeeded, *statement);
}

static void run_everywhere(World *world, const char *script)
{
    run(world->zones, script);
    sim_settle(world);
}

static void finish_equal(World *world)
{
    EXPECT(world, bypass_finish(world, FALSE) == NULL);
}

static void stop_host(Zone *zone)
{
    zone->downtime = MINUTE_MS;
    process_crash(zone);
}

static int count_partitions(const Zone *zone, const char *table)
{
    return has_table(zone, table)
               ? g_tree_nnodes(model_table(zone->model, "sales", table)->children)
               : -1;
}

static guint count_columns(const Zone *zone, const char *name)
{
    const Stored *table = model_table(zone->model, "sales", name);
    return value_count(value_field(value_field(table->value, TBL_SD), SD_COLUMNS));
}

static guint64 count_in_follower(Zone *zone, const char *member)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return member_u64(json_object_get(status, "follower"), member);
}

/* Whether the zone lists the object as diverged or held, for a reason that has that text. */
static gboolean reports(Zone *zone, const char *object, const char *text)
{
    g_autoptr(json_t) all = bypass_list_reports(zone);
    FOR_EACH_ITEM (report, all) {
        if (member_is(report, "object", object) &&
            strstr(member_text(report, "reason"), text) != NULL)
            return TRUE;
    }
    return FALSE;
}

static void confirm(Zone *zone)
{
    g_autoptr(json_t) answer = sim_command(zone, "follower.confirm", "{}");
    EXPECT(zone->world, member_u64(answer, "confirmed") > 0);
    sim_settle(zone->world);
}

static void arrive(World *world, const char *script)
{
    run_directly(world->zones, script);
    scheduler_run(&world->scheduler, PROMPT_MS);
}

static void direct_writes_arrive_promptly(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *other = &world->zones[1];
    arrive(world, "create sales.a +partitioned");
    EXPECT(world, has_table(other, "a"));
    arrive(world, "alter sales.a +column");
    EXPECT(world, count_columns(other, "a") == 2);
    arrive(world, "add-partitions sales.a 1 2 x/y");
    EXPECT(world, count_partitions(other, "a") == 3);
    arrive(world, "drop-partitions sales.a 2");
    EXPECT(world, count_partitions(other, "a") == 2);
    arrive(world, "rename sales.a sales.b");
    EXPECT(world, !has_table(other, "a") && count_partitions(other, "b") == 2);
    arrive(world, "drop sales.b");
    EXPECT(world, !has_table(other, "b"));
    arrive(world, "create-database hr; create hr.a; create-function hr.f");
    EXPECT(world, model_table(other->model, "hr", "a") != NULL);
    arrive(world, "drop-database hr +cascade");
    EXPECT(world, model_database(other->model, "hr") == NULL);
    finish_equal(world);
}

static void a_rename_stays_a_rename(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *other = &world->zones[1];
    run_everywhere(world, "create sales.a +partitioned; add-partitions sales.a 1; create sales.b");
    put_file(other, "a/p=1/rows", "r1");
    put_file(other, "b/rows", "r2");
    gsize since = world->scheduler.trace->len;
    arrive(world, "rename-partition sales.a 1 2");
    run_directly(world->zones,
                 "rename sales.a sales.c; rename sales.b sales.a; rename sales.c sales.b");
    finish_equal(world);
    EXPECT(world, has_path(other, "b/p=2/rows") && has_path(other, "a/rows"));
    EXPECT(world, count_in_trace(world, since, "metastore runs: drop_") == 0);
}

static void own_writes_do_not_echo(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    run(&world->zones[0], "create sales.a +partitioned; add-partitions sales.a 1 2");
    run(&world->zones[1], "alter sales.a +column +cascade; rename sales.a sales.b; create sales.a");
    run(&world->zones[0], "rename-partition sales.b 1 3; drop-partitions sales.b 2; drop sales.a");
    finish_equal(world);
    EXPECT(world, count_in_follower(&world->zones[0], "published") == 0);
    EXPECT(world, count_in_follower(&world->zones[1], "published") == 0);
    run_directly(world->zones, "alter sales.b");
    finish_equal(world);
    EXPECT(world, count_in_follower(&world->zones[0], "published") == 1);
    EXPECT(world, count_in_follower(&world->zones[1], "published") == 0);
}

static void a_restart_at_any_step_loses_nothing(G_GNUC_UNUSED void **state)
{
    for (guint steps = 1; steps < 200; steps += 3) {
        g_autoptr(World) world = start_following(LOG);
        Zone *zones = world->zones;
        run_everywhere(world, "create sales.a +partitioned; create sales.b");
        put_file(&zones[1], "a/rows", "r1");
        zones[0].crash_countdown = steps;
        zones[0].downtime = 3000;
        arrive(world, "add-partitions sales.a 1; drop sales.b; rename sales.a sales.c");
        arrive(world, "create sales.d; alter sales.c +column");
        finish_equal(world);
        EXPECT(world, has_path(&zones[1], "c/rows") && !has_table(&zones[1], "b"));
    }
}

static void a_purged_log_leads_to_a_scan(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a +partitioned; create sales.b");
    run_directly(zones, "add-partitions sales.a 1; create sales.c; drop sales.b");
    model_purge_log(zones[0].model);
    scheduler_run(&world->scheduler, 5000);
    EXPECT(world, count_in_follower(zones, "gaps") == 1);
    EXPECT(world, count_partitions(&zones[1], "a") == 1 && has_table(&zones[1], "c"));
    EXPECT(world,
           has_table(&zones[1], "b") && reports(zones, "table sales.b", "no event says why"));
    confirm(zones);
    finish_equal(world);
}

static void changes_to_different_fields_both_survive(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a +partitioned");
    /* One write after another sets a different parameter. */
    run_directly(&zones[0], "alter sales.a +column");
    run(&zones[1], "alter sales.a; add-partitions sales.a 1");
    run_directly(&zones[0], "add-partitions sales.a 2");
    run_directly(&zones[1], "add-partitions sales.a 3");
    finish_equal(world);
    EXPECT(world, count_columns(&zones[1], "a") == 2 && count_partitions(&zones[1], "a") == 3);
    EXPECT(world, !world->met_overrun);
}

static void a_clash_is_diverged_with_both_values(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a; create sales.b");
    stop_host(&zones[0]);
    g_autofree char *here = g_strdup_printf("w%u", sim_bypass(zones, "alter sales.a +column")->id);
    g_autofree char *there =
        g_strdup_printf("w%u", sim_write(&zones[1], "alter sales.a +column")->id);
    EXPECT(world, bypass_finish(world, TRUE) == NULL && count_in_status(zones, "diverged") == 1);
    EXPECT(world, reports(zones, "table sales.a", here) && reports(zones, "table sales.a", there));
    run(zones, "alter sales.b");
}

static void a_rename_of_a_table_that_another_zone_drops_is_diverged(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a");
    sim_cut(zones, 1000);
    run_directly(zones, "rename sales.a sales.b");
    run(&zones[1], "drop sales.a");
    EXPECT(world, bypass_finish(world, TRUE) == NULL && !has_table(&zones[1], "b"));
    EXPECT(world, reports(zones, "table sales.b", "another zone changed or dropped"));
}

static void a_table_with_other_partition_keys_is_a_new_one(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(NO_LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a +partitioned; add-partitions sales.a 1");
    run_directly(zones, "drop sales.a; create sales.a +nested; add-partitions sales.a 1,a 2,a");
    bypass_scan(world);
    EXPECT(world, reports(zones, "table sales.a", "no event says why"));
    confirm(zones);
    EXPECT(world, count_partitions(&zones[1], "a") == 2);
    finish_equal(world);
}

static void a_database_goes_first_even_if_its_event_is_lost(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    bypass_scan(world);
    run_directly(world->zones, "create-database hr");
    model_purge_log(world->zones[0].model);
    world->zones[0].refused_calls = "get_all_databases"; /* So that no scan helps. */
    world->zones[0].refuses_until = world->scheduler.now + MINUTE_MS;
    run_directly(world->zones, "create hr.a");
    scheduler_run(&world->scheduler, 1000);
    EXPECT(world, model_table(world->zones[1].model, "hr", "a") != NULL);
    finish_equal(world);
}

static void a_write_that_awaits_the_follower_still_fails_promptly(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    sim_cut(world->zones, MINUTE_MS);
    run_directly(world->zones, "create sales.a");
    const ClientWrite *write = sim_write(world->zones, "alter sales.a");
    EXPECT(world, !write->sent && write->ended_at - write->began_at <=
                                      world->plan.options.order_timeout_ms + PROMPT_SLACK_MS);
    finish_equal(world);
}

static void an_emptied_metastore_drops_nothing_until_confirmed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a +partitioned; add-partitions sales.a 1; create sales.b");
    put_file(&zones[1], "b/rows", "r1");
    run_directly(zones, "drop-database sales +cascade");
    model_purge_log(zones[0].model);
    zones[0].model->last_event = 0;
    scheduler_run(&world->scheduler, MINUTE_MS);
    EXPECT(world, count_partitions(&zones[1], "a") == 1 && has_table(&zones[1], "b"));
    EXPECT(world, reports(zones, "table sales.a", "no event says why"));
    confirm(zones);
    EXPECT(world, model_database(zones[1].model, "sales") == NULL);
    finish_equal(world);
    EXPECT(world, has_path(&zones[1], "b/rows"));
}

static void a_restored_metastore_drops_nothing_until_confirmed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    Model *model = zones[0].model;
    run_everywhere(world, "create sales.a +partitioned; add-partitions sales.a 1");
    guint backed_up = model->events->len;
    run_everywhere(world, "add-partitions sales.a 2; create sales.b");
    put_file(&zones[1], "a/p=2/rows", "r1");
    stop_host(zones);
    run_directly(zones, "drop-partitions sales.a 2; drop sales.b");
    g_ptr_array_set_size(model->events, (int)backed_up);
    model->last_event = backed_up;
    sim_settle(world);
    EXPECT(world, count_partitions(&zones[1], "a") == 2 && has_table(&zones[1], "b"));
    EXPECT(world, reports(zones, "partition sales.a/p=2", "no event says why"));
    arrive(world, "create sales.c");
    EXPECT(world, has_table(&zones[1], "c"));
    confirm(zones);
    finish_equal(world);
    EXPECT(world, count_partitions(&zones[1], "a") == 1 && has_path(&zones[1], "a/p=2/rows"));
}

static void without_a_log_the_scan_does_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(NO_LOG);
    Zone *zones = world->zones;
    guint64 interval = world->plan.options.catalog_scan_ms + 1000;
    run_directly(zones, "create sales.a +partitioned; add-partitions sales.a 1 2; create sales.b");
    scheduler_run(&world->scheduler, interval);
    EXPECT(world, count_partitions(&zones[1], "a") == 2 && has_table(&zones[1], "b"));
    run_directly(zones, "alter sales.a +column; grant sales.a; analyze sales.a 1; drop sales.b");
    scheduler_run(&world->scheduler, interval);
    EXPECT(world, count_columns(&zones[1], "a") == 2 && has_table(&zones[1], "b"));
    confirm(zones);
    finish_equal(world);
}

static void a_write_in_a_zone_that_may_not_write_is_held(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    Zone *zones = world->zones;
    run_everywhere(world, "create sales.a; create sales.b");
    json_decref(sim_command(zones, "rules.setWriters",
                            "{\"ruleIdentity\":\"main\",\"writers\":[\"zone2\"]}"));
    sim_settle(world);
    run_directly(zones, "alter sales.a +column; drop sales.b; create sales.c");
    EXPECT(world, bypass_finish(world, TRUE) == NULL);
    EXPECT(world, count_columns(&zones[1], "a") == 1);
    EXPECT(world, has_table(&zones[1], "b") && !has_table(&zones[1], "c"));
    EXPECT(world, reports(zones, "table sales.a", "may not write it"));
    assert_null(sim_command(zones, "follower.confirm", "{}"));
}

static void an_idle_zone_makes_at_most_ten_calls_a_second(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_following(LOG);
    run_directly(world->zones, "create sales.a +partitioned; add-partitions sales.a 1");
    scheduler_run(&world->scheduler, MINUTE_MS);
    guint calls = world->zones[0].calls;
    guint64 head = world->order->head;
    scheduler_run(&world->scheduler, MINUTE_MS);
    assert_in_range(world->zones[0].calls - calls, 1, 10 * MINUTE_MS / 1000);
    EXPECT(world, world->order->head == head);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(direct_writes_arrive_promptly),
        cmocka_unit_test(a_rename_stays_a_rename),
        cmocka_unit_test(own_writes_do_not_echo),
        cmocka_unit_test(a_restart_at_any_step_loses_nothing),
        cmocka_unit_test(a_purged_log_leads_to_a_scan),
        cmocka_unit_test(changes_to_different_fields_both_survive),
        cmocka_unit_test(a_clash_is_diverged_with_both_values),
        cmocka_unit_test(a_rename_of_a_table_that_another_zone_drops_is_diverged),
        cmocka_unit_test(a_table_with_other_partition_keys_is_a_new_one),
        cmocka_unit_test(a_database_goes_first_even_if_its_event_is_lost),
        cmocka_unit_test(a_write_that_awaits_the_follower_still_fails_promptly),
        cmocka_unit_test(an_emptied_metastore_drops_nothing_until_confirmed),
        cmocka_unit_test(a_restored_metastore_drops_nothing_until_confirmed),
        cmocka_unit_test(without_a_log_the_scan_does_it),
        cmocka_unit_test(a_write_in_a_zone_that_may_not_write_is_held),
        cmocka_unit_test(an_idle_zone_makes_at_most_ten_calls_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
