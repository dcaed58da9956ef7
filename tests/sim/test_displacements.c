/* What the engine tells a host that copies files. */
#include "script.h"

static json_t *ask(Zone *zone, const char *command, json_t *arguments)
{
    g_autoptr(json_t) owned = arguments;
    g_autofree char *text = json_dumps(owned, 0);
    return sim_command(zone, command, text);
}

static char *rule_of(Zone *zone)
{
    g_autoptr(json_t) rules = sim_command(zone, "rules.get", NULL);
    return g_strdup(
        member_text(json_array_get(json_object_get(rules, "pathRules"), 0), "ruleIdentity"));
}

static World *with_copying(World *world, const char *script)
{
    g_autofree char *rule = rule_of(world->zones);
    g_autoptr(json_t) set = ask(world->zones, "rules.setFiles",
                                json_pack("{ssss}", "ruleIdentity", rule, "files", "copy"));
    EXPECT(world, set != NULL);
    run(world->zones, script);
    sim_settle(world);
    return world;
}

static World *start_copying(const char *script)
{
    return with_copying(start(2, SEPARATE), script);
}

static json_int_t position_of(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return member_integer(status, "position");
}

/* `expected` is the answer's list as JSON, or NULL if the answer must be incomplete. */
static void expect_displaced(Zone *zone, json_int_t since, const char *path, const char *expected)
{
    g_autofree char *rule = rule_of(zone);
    g_autoptr(json_t) answer =
        ask(zone, "files.displaced",
            json_pack("{sssssI}", "ruleIdentity", rule, "path", path, "since", since));
    assert_non_null(answer);
    assert_int_equal(member_flag(answer, "complete"), expected != NULL);
    g_autofree char *parts = json_dumps(json_object_get(answer, "displaced"), JSON_COMPACT);
    if (expected != NULL)
        assert_string_equal(parts, expected);
}

static gboolean hold_says(Zone *zone, const char *name, const char *table, const char *flag)
{
    g_autoptr(json_t) answer = ask(
        zone, "files.hold",
        json_pack("{sss[{ssss}]}", "name", name, "tables", "dbName", "sales", "tableName", table));
    assert_non_null(answer);
    return member_flag(answer, flag);
}

static gboolean hold_is_settled(Zone *zone, const char *name, const char *table)
{
    return hold_says(zone, name, table, "settled");
}

static void release(Zone *zone, const char *name)
{
    json_decref(ask(zone, "files.release", json_pack("{ss}", "name", name)));
}

static void every_zone_knows_what_was_deleted_or_moved(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world =
        start_copying("create sales.a; create sales.ab; create sales.kept; create sales.early; "
                      "drop sales.early; create sales.p +partitioned; create sales.q +partitioned; "
                      "add-partitions sales.p 1 2 3 4 5");
    json_int_t since = position_of(world->zones);
    run(world->zones, "rename sales.a sales.b; drop sales.kept +keep; drop-partitions sales.p 1; "
                      "drop-partitions sales.p 2 +keep; rename-partition sales.p 3 30; "
                      "exchange sales.p sales.q 4");
    finish(world);
    const char *const cases[][2] = {
        {"/sales.db/a", "[\"\"]"},
        {"/sales.db/a/within", "[\"\"]"},
        {"/sales.db/b", "[\"\"]"},
        {"/sales.db/ab", "[]"},
        {"/sales.db/kept", "[]"},
        {"/sales.db/early", "[]"},
        {"/sales.db/p", "[\"/p=1\",\"/p=3\",\"/p=30\",\"/p=4\"]"},
        {"/sales.db/q", "[\"/p=4\"]"},
    };
    for (guint i = 0; i < 2 * G_N_ELEMENTS(cases); i++)
        expect_displaced(&world->zones[i % 2], since, cases[i / 2][0], cases[i / 2][1]);

    since = position_of(world->zones);
    run(world->zones, "drop sales.ab");
    expect_displaced(world->zones, since, "", "[\"/sales.db/ab\"]");
    run(world->zones, "drop-database sales +cascade");
    expect_displaced(world->zones, since, "/sales.db/kept", "[\"\"]");
}

static void a_move_out_of_the_rules_displaces_its_folder(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_copying("create sales.a; create-database home");
    json_int_t since = position_of(world->zones);
    run(world->zones, "rename sales.a home.a");
    finish(world);
    expect_displaced(&world->zones[1], since, "/sales.db/a", "[\"\"]");
}

static void a_hold_keeps_back_only_its_own_tables_drops(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_copying("create sales.a; create sales.b");
    Zone *holder = &world->zones[1];
    EXPECT(world, hold_is_settled(holder, "x", "a") && hold_is_settled(holder, "y", "a"));
    run(holder, "alter sales.a; drop sales.b");
    run(world->zones, "drop sales.a");
    release(holder, "x");
    scheduler_run(&world->scheduler, 1000);
    EXPECT(world, has_table(holder, "a"));
    release(holder, "y");
    finish(world);
    EXPECT(world, !has_table(holder, "a"));
}

static void a_rename_that_is_not_published_leaves_doubt(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_copying("create sales.a; create sales.other");
    Zone *holder = &world->zones[1];
    json_int_t since = position_of(holder);
    write_until_landed(world->zones, "rename sales.a sales.b");
    process_hang(world->zones, 12000);
    scheduler_run(&world->scheduler, 500);
    EXPECT(world, !hold_is_settled(holder, "x", "a") && hold_is_settled(holder, "y", "other"));
    run(holder, "alter sales.a");
    EXPECT(world, hold_is_settled(holder, "x", "a"));
    expect_displaced(holder, since, "/sales.db/a", NULL);
    expect_displaced(holder, position_of(holder), "/sales.db/a", "[]");
    finish(world);
}

static void a_hold_that_grows_waits_for_the_renames_under_way(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_copying("create sales.a; create sales.other");
    Zone *holder = &world->zones[1];
    EXPECT(world, hold_is_settled(holder, "x", "other"));
    write_until_landed(world->zones, "rename sales.a sales.b");
    process_hang(world->zones, 2000);
    scheduler_run(&world->scheduler, 500);
    EXPECT(world, !hold_is_settled(holder, "x", "a"));
    release(holder, "x");
    finish(world);
}

static void a_repair_that_deletes_files_leaves_doubt(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_copying("create sales.a");
    Zone *other = &world->zones[1];
    json_int_t since = position_of(other);
    sim_bypass(world->zones, "create sales.extra");
    json_decref(
        ask(world->zones, "repair.start",
            json_pack("{sssbsb}", "truthZone", "zone1", "confirm", TRUE, "deleteFiles", TRUE)));
    sim_settle(world);
    EXPECT(world, has_table(other, "extra"));
    expect_displaced(other, since, "/sales.db/extra", NULL);
}

static void a_hold_tells_of_a_full_backlog(G_GNUC_UNUSED void **state)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.options.max_backlog_bytes = 2000;
    g_autoptr(World) world = with_copying(sim_new(&plan, 1, TRUE), "create sales.a");
    Zone *holder = &world->zones[1];
    EXPECT(world, !hold_says(holder, "x", "a", "paused"));
    run(world->zones, "drop sales.a; create sales.a; alter sales.a; alter sales.a");
    scheduler_run(&world->scheduler, 500);
    EXPECT(world, hold_says(holder, "x", "a", "paused"));
    release(holder, "x");
    finish(world);
    EXPECT(world, !hold_says(holder, "x", "a", "paused"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_zone_knows_what_was_deleted_or_moved),
        cmocka_unit_test(a_move_out_of_the_rules_displaces_its_folder),
        cmocka_unit_test(a_hold_keeps_back_only_its_own_tables_drops),
        cmocka_unit_test(a_rename_that_is_not_published_leaves_doubt),
        cmocka_unit_test(a_hold_that_grows_waits_for_the_renames_under_way),
        cmocka_unit_test(a_repair_that_deletes_files_leaves_doubt),
        cmocka_unit_test(a_hold_tells_of_a_full_backlog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
