/* Scripted runs: an object that is diverged in zone 2 is dropped and made again in zone 1. */
#include <string.h>

#include "model/call.h"
#include "script.h"

typedef struct {
    const char *made;
    const char *bypass;
    const char *dropped; /* The first statement meets the difference. */
    const char *folder;  /* Below the warehouse, if it has rows of its own. */
} Story;

static const Story STORIES[] = {
    {"create sales.a", "alter sales.a +column", "alter sales.a; drop sales.a", "sales.db/a"},
    {"create sales.a", "alter sales.a +column", "drop sales.a", "sales.db/a"},
    {"create sales.a", "drop sales.a +keep", "alter sales.a; drop sales.a", "sales.db/a"},
    {"create sales.a +partitioned; add-partitions sales.a 1; analyze sales.a 1; grant sales.a",
     "alter-partitions sales.a 1", "alter-partitions sales.a 1; drop sales.a", "sales.db/a"},
    {"add-partitions sales.p 1", "alter-partitions sales.p 1", "drop-partitions sales.p 1",
     "sales.db/p/p=1"},
    {"add-partitions sales.p 1", "drop-partitions sales.p 1 +keep",
     "alter-partitions sales.p 1; drop-partitions sales.p 1", "sales.db/p/p=1"},
    {"create sales.a", "drop sales.a +keep", "drop sales.a", "sales.db/a"},
    {"add-partitions sales.p 1", "drop-partitions sales.p 1 +keep", "drop-partitions sales.p 1",
     "sales.db/p/p=1"},
    {"create-database hr; create hr.a", "drop hr.a +keep", "drop-database hr +cascade", "hr.db/a"},
    {"create-database hr; create hr.a", "alter hr.a +column", "drop-database hr +cascade",
     "hr.db/a"},
    {"create sales.a +external", "alter sales.a +column", "alter sales.a; drop sales.a", NULL},
    {"create sales.a +view", "alter sales.a", "alter sales.a; drop sales.a", NULL},
    {"create-function sales.f", "alter-function sales.f", "drop-function sales.f", NULL},
    {"create-database hr", "alter-database hr", "alter-database hr; drop-database hr", NULL},
    {"create-database hr", "create hr.mine", "drop-database hr", NULL},
};

enum { DIFFERENT = 0, MISSED = 2, PARTITION = 4, LOST = 6 };

static World *start_story(const Story *story, gboolean shared, guint64 seed)
{
    Plan plan = sim_plan(2, shared);
    plan.unchecked = TRUE; /* The checker knows no bypass, and would put files everywhere. */
    World *world = sim_new(&plan, seed, TRUE);
    run(world->zones, "create sales.p +partitioned");
    run(world->zones, story->made);
    sim_settle(world);
    EXPECT(world, sim_bypass(&world->zones[1], story->bypass)->succeeded);
    return world;
}

static void put_rows(const Zone *zone, const char *folder)
{
    g_autofree char *file = g_strconcat(zone->model->warehouse, "/", folder, "/rows", NULL);
    files_write(zone->model->files, file, "old");
}

static gboolean has_rows(const Zone *zone, const char *folder)
{
    g_autofree char *file = g_strconcat(zone->model->warehouse, "/", folder, "/rows", NULL);
    return files_exist(zone->model->files, file);
}

static void remove_folder(const Zone *zone, const char *folder)
{
    g_autofree char *path = g_strconcat(zone->model->warehouse, "/", folder, NULL);
    files_delete(zone->model->files, path);
}

static void drop_and_make_again(World *world, const Story *story)
{
    run(world->zones, story->dropped);
    run(world->zones, story->made);
    sim_settle(world);
}

static void expect_level(World *world)
{
    EXPECT(world, count_in_status(&world->zones[1], "diverged") == 0);
    json_decref(
        sim_command(world->zones, "check.start", "{\"simpleCheck\":false,\"dbName\":\"sales\"}"));
    sim_settle(world);
    g_autoptr(json_t) list = sim_command(world->zones, "task.list", NULL);
    const json_t *check = json_array_get(json_object_get(list, "tasks"), 0);
    EXPECT(world, json_is_true(json_object_get(check, "consistent")));
    FOR_EACH_NODE (table, model_database(world->zones[1].model, "sales")->children)
        EXPECT(world, !g_str_has_prefix(g_tree_node_key(table), "skep_"));
}

static void with_no_file_at_risk_it_comes_level(G_GNUC_UNUSED void **state)
{
    for (guint i = 0; i < 2 * G_N_ELEMENTS(STORIES); i++) {
        const Story *story = &STORIES[i / 2];
        g_autoptr(World) world = start_story(story, i % 2 == SHARED, 1);
        if (i % 2 == SHARED && story->folder != NULL)
            put_rows(world->zones, story->folder);
        drop_and_make_again(world, story);
        expect_level(world);
        gboolean is_logged =
            strstr(world->scheduler.trace->str, "since the origin has dropped it") != NULL;
        EXPECT(world, is_logged == !g_str_has_prefix(story->bypass, "drop"));
    }
}

static void its_own_rows_keep_it_diverged_until_they_are_gone(G_GNUC_UNUSED void **state)
{
    for (const Story *story = STORIES; story->folder != NULL; story++) {
        g_autoptr(World) world = start_story(story, SEPARATE, 1);
        Zone *replica = &world->zones[1];
        put_rows(replica, story->folder);
        for (guint round = 0; round < 2; round++) {
            drop_and_make_again(world, story);
            EXPECT(world, count_in_status(replica, "diverged") > 0);
            EXPECT(world, has_rows(replica, story->folder));
            process_crash(replica);
        }
        remove_folder(replica, story->folder);
        drop_and_make_again(world, story);
        expect_level(world);
    }
}

static void crash_during(World *world, const Story *story, guint step)
{
    world->zones[1].crash_countdown = step;
    run(world->zones, story->dropped);
    run(world->zones, story->made);
    scheduler_run(&world->scheduler, 2000);
    sim_settle(world);
}

static void a_crash_at_any_step_shows_no_old_rows(G_GNUC_UNUSED void **state)
{
    static const guint CHOSEN[] = {DIFFERENT, MISSED, LOST};
    for (guint i = 0; i < 70 * G_N_ELEMENTS(CHOSEN); i++) {
        const Story *story = &STORIES[CHOSEN[i % G_N_ELEMENTS(CHOSEN)]];
        g_autoptr(World) world = start_story(story, SEPARATE, i);
        Zone *replica = &world->zones[1];
        put_rows(replica, story->folder);
        crash_during(world, story, 1 + i / G_N_ELEMENTS(CHOSEN));
        EXPECT(world, has_rows(replica, story->folder));
        EXPECT(world, count_in_status(replica, "diverged") == 1);
        EXPECT(world, has_table(replica, "a") == (story == &STORIES[DIFFERENT]));
    }
}

static void after_a_crash_at_any_step_it_comes_level(G_GNUC_UNUSED void **state)
{
    for (guint i = 0; i < 2 * 90; i++) {
        const Story *story = &STORIES[i % 2 == 0 ? DIFFERENT : LOST];
        g_autoptr(World) world = start_story(story, SEPARATE, i);
        crash_during(world, story, 1 + i / 2);
        world->zones[1].crash_countdown = 0;
        expect_level(world);
    }
}

static void a_successor_elsewhere_does_not_make_it_forget_the_rows(G_GNUC_UNUSED void **state)
{
    static const char *const BETWEEN[] = {
        "create sales.a +view; drop sales.a",
        "create sales.a +elsewhere; drop sales.a",
        "create sales.a +external; drop sales.a",
        "create sales.a; drop sales.a +keep",
    };
    for (guint i = 0; i < 2 * G_N_ELEMENTS(BETWEEN); i++) {
        const Story *story = &STORIES[i % 2 == 0 ? DIFFERENT : MISSED];
        g_autoptr(World) world = start_story(story, SEPARATE, 1);
        Zone *replica = &world->zones[1];
        put_rows(replica, story->folder);
        run(world->zones, story->dropped);
        run(world->zones, BETWEEN[i / 2]);
        run(world->zones, story->made);
        sim_settle(world);
        EXPECT(world, count_in_status(replica, "diverged") == 1);
        EXPECT(world, has_rows(replica, story->folder));
    }
}

static void a_partitions_old_rows_are_remembered_past_its_table(G_GNUC_UNUSED void **state)
{
    const Story *story = &STORIES[PARTITION];
    g_autoptr(World) world = start_story(story, SEPARATE, 1);
    Zone *replica = &world->zones[1];
    put_rows(replica, story->folder);
    run(world->zones, story->dropped);
    run(world->zones, "drop sales.p +keep; create sales.p +partitioned; add-partitions sales.p 1");
    sim_settle(world);
    EXPECT(world, count_in_status(replica, "diverged") == 1);
    EXPECT(world, g_tree_nnodes(model_table(replica->model, "sales", "p")->children) == 0);
}

static void a_table_that_is_renamed_is_not_taken_for_dropped(G_GNUC_UNUSED void **state)
{
    const Story *story = &STORIES[PARTITION];
    g_autoptr(World) world = start_story(story, SEPARATE, 1);
    Zone *replica = &world->zones[1];
    put_rows(replica, story->folder);
    run(world->zones, story->dropped);
    run(world->zones, "rename sales.p sales.b; alter sales.b; rename sales.b sales.c");
    sim_settle(world);
    EXPECT(world, has_table(replica, "c") && count_in_status(replica, "diverged") == 1);
}

static void a_second_spelling_is_no_second_folder(G_GNUC_UNUSED void **state)
{
    for (int shared = SEPARATE; shared <= SHARED; shared++) {
        const Story *story = &STORIES[DIFFERENT];
        g_autoptr(World) world = start_story(story, shared, 1);
        Zone *replica = &world->zones[1];
        g_autoptr(json_t) rules = sim_command(replica, "rules.get", NULL);
        const json_t *rule = json_array_get(json_object_get(rules, "pathRules"), 0);
        g_autofree char *aliases =
            g_strdup_printf("{\"ruleIdentity\":\"%s\",\"aliases\":{\"zone2\":[\"hdfs://nn/w\"]}}",
                            json_string_value(json_object_get(rule, "ruleIdentity")));
        g_autoptr(json_t) set = sim_command(replica, "rules.setAliases", aliases);
        EXPECT(world, set != NULL);
        model_set_location(model_table(replica->model, "sales", "a")->value,
                           "hdfs://nn/w/sales.db/a");
        remove_folder(replica, story->folder);
        if (shared == SHARED) /* The live table's, under their other name. */
            files_write(replica->model->files, "hdfs://nn/w/sales.db/a/rows", "live");
        drop_and_make_again(world, story);
        expect_level(world);
    }
}

static void a_metastore_that_never_counts_proves_nothing(G_GNUC_UNUSED void **state)
{
    const Story *story = &STORIES[LOST];
    g_autoptr(World) world = start_story(story, SEPARATE, 1);
    Zone *replica = &world->zones[1];
    replica->model->counts_no_new_table = TRUE;
    put_rows(replica, story->folder);
    drop_and_make_again(world, story);
    EXPECT(world, !has_table(replica, "a") && count_in_status(replica, "diverged") == 1);
}

static void a_managed_stranger_keeps_its_files_elsewhere(G_GNUC_UNUSED void **state)
{
    static const Story story = {"create sales.a", "alter sales.a +elsewhere", "drop sales.a", NULL};
    g_autoptr(World) world = start_story(&story, SHARED, 1);
    Zone *replica = &world->zones[1];
    g_autofree char *own =
        g_strdup(model_location(model_table(replica->model, "sales", "a")->value));
    g_autofree char *file = g_strconcat(own, "/rows", NULL);
    files_make_directory(replica->model->files, own);
    files_write(replica->model->files, file, "mine");
    drop_and_make_again(world, &story);
    EXPECT(world, count_in_status(replica, "diverged") == 1);
    assert_string_equal(model_location(model_table(replica->model, "sales", "a")->value), own);
}

static void a_rename_takes_no_leftover_along(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[MISSED], SEPARATE, 1);
    Zone *replica = &world->zones[1];
    put_rows(replica, "sales.db/a");
    run(world->zones, "alter sales.a; drop sales.a; create sales.b; rename sales.b sales.a");
    sim_settle(world);
    EXPECT(world, !has_table(replica, "a") && count_in_status(replica, "diverged") == 2);
}

static void old_rows_are_remembered_past_their_database(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_story(&STORIES[MISSED], SEPARATE, 1);
    Zone *replica = &world->zones[1];
    put_rows(replica, "sales.db/a");
    run(world->zones,
        "alter sales.a; drop-database sales +cascade; create-database sales; create sales.a");
    sim_settle(world);
    EXPECT(world, !has_table(replica, "a") && count_in_status(replica, "diverged") == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_file_at_risk_it_comes_level),
        cmocka_unit_test(its_own_rows_keep_it_diverged_until_they_are_gone),
        cmocka_unit_test(a_crash_at_any_step_shows_no_old_rows),
        cmocka_unit_test(after_a_crash_at_any_step_it_comes_level),
        cmocka_unit_test(a_successor_elsewhere_does_not_make_it_forget_the_rows),
        cmocka_unit_test(a_partitions_old_rows_are_remembered_past_its_table),
        cmocka_unit_test(a_table_that_is_renamed_is_not_taken_for_dropped),
        cmocka_unit_test(a_second_spelling_is_no_second_folder),
        cmocka_unit_test(a_metastore_that_never_counts_proves_nothing),
        cmocka_unit_test(a_managed_stranger_keeps_its_files_elsewhere),
        cmocka_unit_test(a_rename_takes_no_leftover_along),
        cmocka_unit_test(old_rows_are_remembered_past_their_database),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
