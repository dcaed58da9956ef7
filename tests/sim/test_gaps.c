/* Scripted runs in which partitions lie outside the path rule. */
#include "script.h"

#include "hive/table.h"

/* The checker of histories expects every partition in every zone. */
static World *start_unchecked(guint zones, guint64 seed)
{
    Plan plan = sim_plan(zones, SEPARATE);
    plan.unchecked = TRUE;
    return sim_new(&plan, seed, TRUE);
}

static json_t *run_task(Zone *zone, const char *command, const char *arguments)
{
    g_autoptr(json_t) task = sim_command(zone, command, arguments);
    EXPECT(zone->world, task != NULL);
    scheduler_run(scheduler_of(zone), 8000);
    g_autofree char *which =
        g_strdup_printf("{\"taskIdentity\":\"%s\"}", member_text(task, "taskIdentity"));
    return sim_command(zone, "task.get", which);
}

static gboolean checks_clean(Zone *zone)
{
    g_autoptr(json_t) check = run_task(zone, "check.start", "{}");
    EXPECT(zone->world, member_is(check, "state", "done"));
    return member_flag(check, "consistent");
}

/* Such as "a:2 b:1 ", for the tables and how many of their partitions. */
static void expect_incomplete(World *world, const char *expected)
{
    sim_settle(world);
    for (guint i = 0; i < world->plan.zones; i++) {
        g_autoptr(json_t) status = sim_command(&world->zones[i], "status", NULL);
        g_autoptr(GString) found = g_string_new(NULL);
        FOR_EACH_ITEM (row, json_object_get(status, "incomplete"))
            g_string_append_printf(found, "%s:%d%s ", member_text(row, "table"),
                                   (int)member_integer(row, "partitions"),
                                   member_flag(row, "truncated") ? "+" : "");
        g_autofree char *what = g_strdup_printf("'%s' is not '%s'", found->str, expected);
        expect(world, g_str_equal(found->str, expected), what);
    }
}

static void cover_outside(World *world, guint zones)
{
    json_t *roots = json_object();
    for (guint i = 0; i < zones; i++)
        json_object_set_new(roots, world->zones[i].name,
                            json_sprintf("%s" OUTSIDE_SUFFIX, world->zones[i].model->warehouse));
    g_autoptr(json_t) rule = json_pack("{s:s, s:o}", "ruleIdentity", "outside", "roots", roots);
    g_autofree char *text = json_to_text(rule);
    g_autoptr(json_t) added = sim_command(world->zones, "rules.addPath", text)
                                  ?: sim_command(world->zones, "rules.setRoots", text);
    EXPECT(world, added != NULL);
}

static gboolean has_partition(const Zone *zone, const char *name)
{
    return g_tree_lookup(model_table(zone->model, "sales", "t")->children, name) != NULL;
}

static void a_rule_and_a_transfer_mend_it_zone_by_zone(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked(3, 1);
    Zone *zones = world->zones;
    run(zones, "create sales.t +partitioned; add-partitions sales.t 1 2 +outside");
    for (guint covered = 1; covered <= 3; covered++) {
        expect_incomplete(world, "t:1 ");
        if (covered > 1)
            cover_outside(world, covered);
        for (guint i = 0; i < 3; i++)
            EXPECT(world, !checks_clean(&zones[i]));
        json_decref(run_task(zones, "repair.start", "{\"truthZone\":\"zone3\"}"));
        EXPECT(world, has_partition(zones, "p=1"));
        expect_incomplete(world, "t:1 ");
        g_autoptr(json_t) transfer = run_task(zones, "transfer.start", "{}");
        EXPECT(world, member_flag(transfer, "consistent") == (covered == 3));
        for (guint i = 0; i < 3; i++)
            EXPECT(world, has_partition(&zones[i], "p=1") == (i < covered));
    }
    expect_incomplete(world, "");
}

static void a_check_finds_and_forgets_what_bypassed_the_proxy(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked(2, 1);
    run(world->zones, "create sales.t +partitioned");
    for (guint holder = 0; holder < 2; holder++) {
        sim_settle(world);
        sim_bypass(&world->zones[holder], "add-partitions sales.t 1 +outside");
        EXPECT(world, !checks_clean(world->zones));
        expect_incomplete(world, "t:1 ");
        sim_bypass(&world->zones[holder], "drop-partitions sales.t 1");
        EXPECT(world, checks_clean(world->zones));
        expect_incomplete(world, "");
    }
}

static void a_check_that_leaves_the_holder_out_forgets_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked(3, 1);
    json_decref(sim_command(world->zones, "rules.addHive",
                            "{\"ruleIdentity\":\"two\",\"dbNamePattern\":\"sales\","
                            "\"tableNamePattern\":\"*\",\"zones\":[\"zone1\",\"zone2\"]}"));
    run(&world->zones[2], "create sales.t +partitioned; add-partitions sales.t 1 +outside");
    sim_settle(world);
    g_autoptr(json_t) check = run_task(world->zones, "check.start", "{\"ruleIdentity\":\"two\"}");
    EXPECT(world, member_is(check, "state", "done") && !member_flag(check, "consistent"));
    expect_incomplete(world, "t:1 ");
}

static void a_misspelt_name_is_absent_and_fails_a_transfer(G_GNUC_UNUSED void **state)
{
    static const char *const NAMES[] = {"{\"dbName\":\"sales\",\"tableName\":\"u\"}",
                                        "{\"dbName\":\"sales\",\"tableName\":\"t\","
                                        "\"partName\":\"p=2\"}"};
    g_autoptr(World) world = start_unchecked(2, 1);
    run(world->zones, "create sales.t +partitioned; add-partitions sales.t 1");
    for (guint i = 0; i < 3; i++) {
        g_autoptr(json_t) task =
            run_task(world->zones, i < 2 ? "check.start" : "transfer.start", NAMES[i % 2]);
        EXPECT(world, member_flag(task, "absent"));
        EXPECT(world, member_flag(task, "consistent") == (i < 2));
    }
}

static void more_than_are_recorded_are_counted_and_mended(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_unchecked(2, 1);
    run(world->zones, "create sales.t +partitioned");
    for (guint i = 0; i < 1003; i++) {
        g_autofree char *statement = g_strdup_printf("add-partitions sales.t %u +outside", i);
        run(world->zones, statement);
    }
    process_crash(&world->zones[1]);
    expect_incomplete(world, "t:1000+ ");
    g_autoptr(json_t) check = run_task(&world->zones[1], "check.start", "{}");
    EXPECT(world, member_integer(json_object_get(check, "counts"), "extra") == 1003);
    g_autoptr(json_t) repair = run_task(world->zones, "repair.start", "{\"truthZone\":\"zone2\"}");
    EXPECT(world, member_is(repair, "state", "done") && json_object_get(repair, "incomplete"));
    cover_outside(world, 2);
    json_decref(run_task(world->zones, "transfer.start", "{}"));
    expect_incomplete(world, "");
}

/* What the metastores hold, in the form of expect_incomplete. */
static char *count_outside(World *world)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_NODE (table, model_database(world->zones->model, "sales")->children) {
        guint count = 0;
        for (guint i = 0; i < world->plan.zones; i++) {
            const Stored *here =
                model_table(world->zones[i].model, "sales", g_tree_node_key(table));
            FOR_EACH_NODE (node, here->children) {
                const Stored *partition = g_tree_node_value(node);
                count += strstr(object_location(SKEP_OBJECT_PARTITION, partition->value),
                                OUTSIDE_SUFFIX) != NULL;
            }
        }
        if (count > 0)
            g_string_append_printf(text, "%s:%u ", (const char *)g_tree_node_key(table), count);
    }
    return g_string_free(text, FALSE);
}

/* Each zone writes partitions of its own, since a name that two of them use would diverge. */
static char *random_statement(GRand *random, guint zone)
{
    static const char *const PLACES[] = {"", "+outside", "+outside", "+elsewhere"};
    char table = (char)('a' + g_rand_int_range(random, 0, 2));
    char other = table == 'a' ? 'b' : 'a';
    guint value = zone * 10 + (guint)g_rand_int_range(random, 0, 2);
    const char *place = PLACES[g_rand_int_range(random, 0, G_N_ELEMENTS(PLACES))];
    switch (g_rand_int_range(random, 0, 14)) {
    case 0:
        return g_strdup_printf("drop sales.%c", table);
    case 1:
        return g_strdup_printf("rename sales.%c sales.%c", table, other);
    case 2:
        return g_strdup_printf("drop-partitions sales.%c %u", table, value);
    case 3:
        return g_strdup_printf("rename-partition sales.%c %u %u", table, value, value ^ 1);
    case 4 ... 6:
        return g_strdup_printf("create sales.%c +partitioned +external", table);
    case 7 ... 9:
        return g_strdup_printf("alter-partitions sales.%c %u %s", table, value, place);
    default:
        return g_strdup_printf("add-partitions sales.%c %u %s", table, value, place);
    }
}

static void status_follows_random_writes_and_crashes(G_GNUC_UNUSED void **state)
{
    for (guint32 seed = 1; seed <= 15; seed++) {
        g_autoptr(World) world = start_unchecked(3, seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        for (guint step = 1; step <= 60; step++) {
            Zone *zone = &world->zones[g_rand_int_range(random, 0, 3)];
            g_autofree char *statement = random_statement(random, zone->index);
            sim_write(zone, statement);
            if (step % 7 == 0)
                process_crash(&world->zones[g_rand_int_range(random, 0, 3)]);
            sim_settle(world);
            g_autofree char *expected = count_outside(world);
            if (step % 20 == 0)
                EXPECT(world, checks_clean(zone) == (*expected == '\0'));
            expect_incomplete(world, expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_and_a_transfer_mend_it_zone_by_zone),
        cmocka_unit_test(a_check_finds_and_forgets_what_bypassed_the_proxy),
        cmocka_unit_test(a_check_that_leaves_the_holder_out_forgets_nothing),
        cmocka_unit_test(a_misspelt_name_is_absent_and_fails_a_transfer),
        cmocka_unit_test(more_than_are_recorded_are_counted_and_mended),
        cmocka_unit_test(status_follows_random_writes_and_crashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
