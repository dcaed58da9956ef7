/* Scripted runs in which files come and go with no call to a metastore. */
#include "script.h"

enum { SECOND = 1000, INTERVAL = 60 * SECOND, SCAN_MS = INTERVAL + 10 * SECOND };

static void pass(World *world, guint ms)
{
    scheduler_run(&world->scheduler, ms);
}

static json_t *copies_of(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return json_incref(json_object_get(status, "fileCopies"));
}

static json_int_t figure(Zone *zone, const char *name)
{
    g_autoptr(json_t) copies = copies_of(zone);
    return member_integer(copies, name);
}

static gboolean has_fault(Zone *zone, const char *table, const char *kind, const char *words)
{
    g_autoptr(json_t) copies = copies_of(zone);
    FOR_EACH_ITEM (fault, json_object_get(copies, "failing")) {
        if (member_is(fault, "table", table) && member_is(fault, "fault", kind) &&
            strstr(member_text(fault, "error"), words) != NULL)
            return TRUE;
    }
    return FALSE;
}

/* Runs a command that begins a scan, and gives that scan once it is done. */
static json_t *scan_by(Zone *zone, const char *command, const char *arguments)
{
    json_t *scan = sim_command(zone, command, arguments);
    g_autofree char *which = g_strdup_printf("{\"scan\":%d}", (int)member_integer(scan, "scan"));
    for (guint i = 0; i < 600 && member_is(scan, "state", "running"); i++) {
        pass(zone->world, 100);
        json_decref(scan);
        scan = sim_command(zone, "files.scanned", which);
    }
    EXPECT(zone->world, member_is(scan, "state", "done"));
    pass(zone->world, SECOND);
    return scan;
}

static json_int_t scan_for(Zone *zone, const char *count)
{
    g_autoptr(json_t) scan = scan_by(zone, "files.scan", NULL);
    return member_integer(scan, count);
}

static gsize trace_length(const World *world)
{
    return world->scheduler.trace->len;
}

static void put_in_each(Zone *zone, guint tables, const char *name, const char *rows)
{
    for (guint i = 0; i < tables; i++) {
        g_autofree char *path = g_strdup_printf("t%u/%s", i, name);
        put_file(zone, path, rows);
    }
}

static guint count_reading(const Zone *zone, guint tables, const char *rows)
{
    guint count = 0;
    for (guint i = 0; i < tables; i++) {
        g_autofree char *name = g_strdup_printf("t%u", i);
        count += reads(zone, name, rows) ? 1 : 0;
    }
    return count;
}

/* The tables are t0 and so on. Each has one file in the first zone, with the row r1. */
static World *start_with(guint tables, gboolean mirrors_at_once)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.mirrors = plan.unchecked = plan.heartbeats = TRUE;
    plan.options.file_scan_ms = INTERVAL;
    plan.stores[1] = STORE_S3;
    World *world = sim_new(&plan, 1, TRUE);
    g_autoptr(json_t) rules = sim_command(world->zones, "rules.get", NULL);
    const char *rule =
        member_text(json_array_get(json_object_get(rules, "pathRules"), 0), "ruleIdentity");
    g_autofree char *off = g_strdup_printf("{\"ruleIdentity\":\"%s\",\"files\":\"none\"}", rule);
    g_autofree char *on = g_strdup_printf("{\"ruleIdentity\":\"%s\",\"files\":\"mirror\"}", rule);
    if (!mirrors_at_once)
        json_decref(sim_command(world->zones, "rules.setFiles", off));
    for (guint i = 0; i < tables; i++) {
        g_autofree char *statement = g_strdup_printf("create sales.t%u +external", i);
        run(world->zones, statement);
    }
    put_in_each(world->zones, tables, "part-a", "r1");
    if (mirrors_at_once)
        scan_for(world->zones, "published");
    else
        json_decref(sim_command(world->zones, "rules.setFiles", on));
    return world;
}

static void files_with_no_call_come_and_go_within_an_interval(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(1, TRUE);
    Zone *zones = world->zones;
    run(&zones[0], "create sales.a +partitioned; add-partitions sales.a 1; "
                   "add-partitions sales.a 2 +elsewhere");
    pass(world, SECOND);
    const char *elsewhere = model_location(find_object(&zones[1], "sales.a/p=2")->value);
    g_autofree char *outside = g_strconcat(elsewhere, "/part-c", NULL);
    files_write(zones[1].model->files, outside, "r4");
    put_file(&zones[0], "a/p=1/part-b", "r3");
    put_file(&zones[0], "t0/part-a", NULL);
    put_file(&zones[0], "t0/part-z", "r2");
    put_file(&zones[0], "t0/_temporary/0/part-y", "unfinished");
    gsize from = trace_length(world);
    pass(world, SCAN_MS);
    for (guint i = 0; i < 2; i++)
        EXPECT(world, reads(&zones[i], "t0", "r2") && reads(&zones[i], "a", "r3 r4"));
    EXPECT(world, !has_path(&zones[1], "t0/_temporary"));
    EXPECT(world, count_in_trace(world, from, "zone1  announces") == 3);
    finish(world);
}

static void an_idle_scan_lists_once_and_asks_nobody(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(10, TRUE);
    pass(world, 3 * SCAN_MS);
    guint64 head = world->order->head;
    gsize from = trace_length(world);
    EXPECT(world, scan_for(world->zones, "folders") == 10);
    EXPECT(world, count_in_trace(world, from, "store lists file:/zone1") == 1);
    pass(world, 3 * SCAN_MS);
    EXPECT(world, world->order->head == head);
    EXPECT(world, count_in_trace(world, from, "get_table") == 0);
}

static void a_folder_among_many_foreign_files_is_listed_alone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(4, TRUE);
    for (guint i = 0; i < 2100; i++) {
        g_autofree char *path = g_strdup_printf("unknown/%u", i);
        put_file(world->zones, path, "x");
    }
    EXPECT(world, scan_for(world->zones, "listings") == 1);
    put_file(world->zones, "t3/part-b", "r2");
    EXPECT(world, scan_for(world->zones, "listings") == 4);
    EXPECT(world, reads(&world->zones[1], "t3", "r1 r2"));
}

static void a_rule_that_begins_to_mirror_needs_few_claims(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(400, FALSE);
    guint64 head = world->order->head;
    pass(world, 30 * SECOND);
    EXPECT(world, count_reading(&world->zones[1], 400, "r1") == 400);
    EXPECT(world, count_reading(&world->zones[0], 400, "r1") == 400);
    EXPECT(world, world->order->head - head < 200);
    finish(world);
}

static void a_folder_that_never_rests_is_published_beside_busy_writers(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, TRUE);
    Zone *zones = world->zones;
    put_file(&zones[0], "t1/part-b", "r2");
    for (guint i = 0; i < SCAN_MS / 200; i++) {
        g_autofree char *path = g_strdup_printf("t0/stream-%u", i);
        put_file(&zones[0], path, "r");
        sim_submit(&zones[1], "alter sales.t1");
        pass(world, 200);
    }
    EXPECT(world, has_path(&zones[1], "t0/stream-0") && reads(&zones[1], "t1", "r1 r2"));
}

static void a_statement_that_is_halfway_is_not_published(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(1, TRUE);
    Zone *zones = world->zones;
    guint64 head = world->order->head;
    put_file(&zones[0], "t0/part-b", "half");
    json_decref(sim_command(&zones[0], "files.scan", NULL));
    pass(world, 500);
    put_file(&zones[0], "t0/part-b", NULL);
    pass(world, 5 * SECOND);
    EXPECT(world, zones[1].copied_files == 1 && count_in_trace(world, 0, "file scan") <= 2);
    EXPECT(world, world->order->head <= head + 2); /* Reports of progress. */
}

static void a_missing_folder_is_a_fault_until_it_is_back(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, TRUE);
    Zone *zones = world->zones;
    put_file(&zones[0], "t0", NULL);
    put_file(&zones[0], "t1", NULL);
    EXPECT(world, scan_for(&zones[0], "deferred") >= 2);
    EXPECT(world, has_fault(&zones[0], "t0", "unpublished", "missing"));
    process_crash(&zones[0]);
    pass(world, 20 * SECOND);
    EXPECT(world, figure(&zones[0], "faults") == 2 && count_reading(&zones[1], 2, "r1") == 2);
    g_autoptr(json_t) seen = sim_command(&zones[1], "status", NULL);
    const json_t *files =
        json_object_get(json_array_get(json_object_get(seen, "zones"), 0), "files");
    EXPECT(world, member_integer(files, "faults") == 2);
    EXPECT(world, member_is(json_array_get(json_object_get(files, "failing"), 0), "table", "t0"));

    put_file(&zones[0], "t0/part-b", "r2");
    sim_bypass(&zones[0], "drop sales.t1");
    pass(world, 25 * SECOND); /* No scan comes meanwhile. */
    EXPECT(world, figure(&zones[0], "faults") == 0 && reads(&zones[1], "t0", "r2"));
    EXPECT(world, reads(&zones[1], "t1", "r1"));
}

static void a_store_that_is_away_publishes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(12, TRUE);
    Zone *zones = world->zones;
    zones[0].store_down_until = G_MAXUINT64;
    scan_for(&zones[0], "deferred");
    EXPECT(world, figure(&zones[0], "faults") == 12 && count_reading(&zones[1], 12, "r1") == 12);
    zones[0].store_down_until = 0;
    pass(world, 5 * SECOND);
    EXPECT(world, figure(&zones[0], "faults") == 0);
    finish(world);
}

static void a_few_emptied_tables_are_published(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(5, TRUE);
    put_in_each(world->zones, 4, "part-a", NULL);
    EXPECT(world, scan_for(world->zones, "published") == 4);
    EXPECT(world, count_reading(&world->zones[1], 5, "") == 4);
    EXPECT(world, sim_command(world->zones, "files.confirm", NULL) == NULL);
}

static void many_emptied_tables_wait_to_be_confirmed(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(7, TRUE);
    Zone *zones = world->zones;
    put_in_each(&zones[0], 6, "part-a", NULL);
    put_file(&zones[0], "t6/part-b", "r2");
    EXPECT(world, scan_for(&zones[0], "held") == 6 && reads(&zones[1], "t6", "r1 r2"));
    process_crash(&zones[0]);
    pass(world, 2 * SCAN_MS);
    EXPECT(world, has_fault(&zones[0], "t5", "unpublished", "skepctl files confirm"));
    EXPECT(world, count_reading(&zones[1], 6, "r1") == 6);

    put_file(&zones[0], "t4/part-b", "r3");
    json_decref(scan_by(&zones[0], "files.confirm", "{\"dbName\":\"sales\",\"tableName\":\"t5\"}"));
    pass(world, SCAN_MS); /* Those that are left are few, and stay held. */
    EXPECT(world, reads(&zones[1], "t5", "") && reads(&zones[1], "t4", "r3"));
    EXPECT(world, count_reading(&zones[1], 4, "r1") == 4 && figure(&zones[0], "faults") == 4);
    json_decref(scan_by(&zones[0], "files.confirm", NULL));
    EXPECT(world, count_reading(&zones[1], 4, "") == 4 && figure(&zones[0], "faults") == 0);
    finish(world);
}

static void put_in_partitions(Zone *zone, const char *table, const char *rows)
{
    for (guint i = 0; i < 110; i++) {
        g_autofree char *statement = g_strdup_printf("add-partitions sales.%s %u", table, i);
        g_autofree char *path = g_strdup_printf("%s/p=%u/part-a", table, i);
        put_file(zone, path, rows);
        if (rows != NULL)
            run(zone, statement);
    }
}

static void many_partitions_are_held_unless_of_one_table(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(1, TRUE);
    Zone *zones = world->zones;
    run(&zones[0], "create sales.a +partitioned; create sales.b +partitioned");
    put_in_partitions(&zones[0], "a", "r");
    put_in_partitions(&zones[0], "b", "r");
    put_in_partitions(&zones[0], "a", NULL);
    EXPECT(world, scan_for(&zones[0], "published") == 110 && reads(&zones[1], "a", ""));
    put_in_partitions(&zones[0], "b", NULL);
    put_file(&zones[0], "t0/part-a", NULL);
    EXPECT(world, scan_for(&zones[0], "held") == 111 && reads(&zones[1], "b/p=7", "r"));
}

static void a_zone_that_may_not_write_publishes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(2, TRUE);
    Zone *zones = world->zones;
    json_decref(sim_command(&zones[0], "rules.remove", "{\"ruleIdentity\":\"main\"}"));
    json_decref(sim_command(&zones[0], "rules.addHive",
                            "{\"dbNamePattern\":\"sales\",\"tableNamePattern\":\"*\","
                            "\"writers\":[\"zone1\"]}"));
    put_file(&zones[1], "t0/part-a", NULL);
    put_file(&zones[1], "t1/part-b", "r2");
    pass(world, 2 * SCAN_MS);
    EXPECT(world, count_reading(&zones[0], 2, "r1") == 2);
    EXPECT(world, has_fault(&zones[1], "t0", "unpublished", "may not write"));
    put_file(&zones[1], "t1/part-b", NULL);
    pass(world, SCAN_MS);
    EXPECT(world, figure(&zones[1], "faults") == 1);
}

static void files_that_could_not_be_fetched_come_later(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(1, TRUE);
    Zone *zones = world->zones;
    put_file(&zones[0], "t0/part-b", "r2");
    zones[1].store_down_until = world->scheduler.now + 500;
    run(&zones[0], "alter sales.t0");
    zones[0].store_down_until = G_MAXUINT64;
    pass(world, SECOND);
    EXPECT(world, figure(&zones[1], "waitingFiles") == 1 && figure(&zones[1], "waitingBytes") == 2);
    sim_write(&zones[1], "alter sales.t0"); /* The change gives way to it, without its file. */
    process_crash(&zones[1]);
    pass(world, 10 * SECOND);
    EXPECT(world, has_fault(&zones[1], "t0", "unlanded", "") && reads(&zones[1], "t0", "r1"));
    zones[0].store_down_until = 0;
    pass(world, 20 * SECOND);
    EXPECT(world, reads(&zones[1], "t0", "r1 r2") && figure(&zones[1], "faults") == 0);
    finish(world);
}

static void a_lost_index_removes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(6, TRUE);
    store_lose_index(&world->zones[1]);
    pass(world, 2 * SCAN_MS);
    for (guint i = 0; i < 2; i++)
        EXPECT(world, count_reading(&world->zones[i], 6, "r1") == 6);
    EXPECT(world, world->zones[0].copied_files == 0 && world->zones[1].copied_files == 6);
    finish(world);
}

static void a_crash_at_any_step_loses_no_file(G_GNUC_UNUSED void **state)
{
    for (guint steps = 1; steps <= 80; steps++) {
        g_autoptr(World) world = start_with(1, TRUE);
        Zone *zones = world->zones;
        put_file(&zones[0], "t0/part-b", "r2");
        json_decref(sim_command(&zones[0], "files.scan", NULL));
        zones[0].crash_countdown = steps;
        pass(world, 20 * SECOND);
        finish(world);
        EXPECT(world, is_in_state(&zones[0], "running") && zones[1].copied_files == 2);
        EXPECT(world, reads(&zones[0], "t0", "r1 r2") && reads(&zones[1], "t0", "r1 r2"));
    }
}

static void only_what_nothing_wants_leaves_the_incoming_folder(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with(1, TRUE);
    Files *files = world->zones[1].model->files;
    files_write(files, "file:/zone2/_skep/incoming/00000000000000ab", "orphan");
    files_write(files, "file:/zone2/_skep/incoming/notes", "unknown");
    pass(world, 70 * INTERVAL);
    EXPECT(world, files_exist(files, "file:/zone2/_skep/incoming/00000000000000ab"));
    pass(world, 60 * INTERVAL);
    EXPECT(world, !files_exist(files, "file:/zone2/_skep/incoming/00000000000000ab"));
    EXPECT(world, files_exist(files, "file:/zone2/_skep/incoming/notes"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_with_no_call_come_and_go_within_an_interval),
        cmocka_unit_test(an_idle_scan_lists_once_and_asks_nobody),
        cmocka_unit_test(a_folder_among_many_foreign_files_is_listed_alone),
        cmocka_unit_test(a_rule_that_begins_to_mirror_needs_few_claims),
        cmocka_unit_test(a_folder_that_never_rests_is_published_beside_busy_writers),
        cmocka_unit_test(a_statement_that_is_halfway_is_not_published),
        cmocka_unit_test(a_missing_folder_is_a_fault_until_it_is_back),
        cmocka_unit_test(a_store_that_is_away_publishes_nothing),
        cmocka_unit_test(a_few_emptied_tables_are_published),
        cmocka_unit_test(many_emptied_tables_wait_to_be_confirmed),
        cmocka_unit_test(many_partitions_are_held_unless_of_one_table),
        cmocka_unit_test(a_zone_that_may_not_write_publishes_nothing),
        cmocka_unit_test(files_that_could_not_be_fetched_come_later),
        cmocka_unit_test(a_lost_index_removes_nothing),
        cmocka_unit_test(a_crash_at_any_step_loses_no_file),
        cmocka_unit_test(only_what_nothing_wants_leaves_the_incoming_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
