/* Scripted runs that try to move an Iceberg table's pointer back. */
#include "script.h"

static gboolean points_at(const Zone *zone, const char *name, const char *pointer)
{
    const Stored *table = model_table(zone->model, "sales", name);
    return table != NULL &&
           g_str_has_suffix(
               value_lookup_text(value_field(table->value, TBL_PARAMETERS), "metadata_location"),
               pointer);
}

static void a_host_that_has_just_started_refuses_a_stale_commit(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    Zone *late = &world->zones[1];
    run(world->zones, "create sales.ice +external +iceberg; commit sales.ice m0 m1");
    sim_settle(world);
    process_crash(late);
    while (late->process == NULL && scheduler_step(&world->scheduler, G_MAXUINT64))
        continue;
    const ClientWrite *stale = sim_write(late, "commit sales.ice m0 m2");
    EXPECT(world, !stale->succeeded && strstr(stale->error, "has been modified") != NULL);
    finish(world);
}

static void a_late_copy_of_a_commit_overruns_no_later_one(G_GNUC_UNUSED void **state)
{
    for (guint delay = 1; delay < 120; delay++) {
        Plan plan = sim_plan(2, SHARED);
        plan.unchecked = TRUE;
        g_autoptr(World) world = sim_new(&plan, 1, TRUE);
        run(world->zones, "create sales.ice +external +iceberg");
        world->zones[0].late_delay = delay;
        sim_write(world->zones, "commit sales.ice m0 m1");
        run(world->zones, "commit sales.ice m1 m2; commit sales.ice m2 m3");
        finish(world);
        run(&world->zones[1], "commit sales.ice m3 m4");
    }
}

static void a_late_copy_is_not_published_by_a_commit_that_throws(G_GNUC_UNUSED void **state)
{
    for (guint delay = 1; delay < 120; delay++) {
        Plan plan = sim_plan(2, SHARED);
        plan.unchecked = TRUE;
        g_autoptr(World) world = sim_new(&plan, 1, TRUE);
        run(world->zones, "create sales.ice +external +iceberg");
        world->zones[0].late_delay = delay;
        sim_write(world->zones, "commit sales.ice m0 m1");
        run(world->zones, "commit sales.ice m1 m2");
        world->plan.faults.call_throws = 1000;
        sim_write(world->zones, "commit sales.ice m2 m3");
        finish(world);
        EXPECT(world, !sim_write(&world->zones[1], "commit sales.ice m1 m4")->succeeded);
    }
}

static void a_rename_from_an_older_read_is_refused(G_GNUC_UNUSED void **state)
{
    static const char *const renames[] = {"rename sales.ice sales.b", "rename sales.ice home.b"};
    for (guint i = 0; i < G_N_ELEMENTS(renames); i++) {
        g_autoptr(World) world = start(2, SHARED);
        Zone *lagging = &world->zones[1];
        run(lagging, "create-database home");
        run(world->zones, "create sales.ice +external +iceberg; commit sales.ice m0 m1");
        sim_settle(world);
        sim_cut(lagging, 500);
        run(world->zones, "commit sales.ice m1 m2");
        const ClientWrite *stale = sim_write(lagging, renames[i]);
        EXPECT(world, stale->status == SKEP_UNAVAILABLE &&
                          strstr(stale->error, "The table has been modified") != NULL);
        run(lagging, "rename sales.ice sales.b");
        finish(world);
        EXPECT(world, points_at(world->zones, "b", "m2"));
    }
}

static void no_write_publishes_a_late_copy_of_an_old_commit(G_GNUC_UNUSED void **state)
{
    static const char *const writes[] = {"grant sales.ice", "analyze sales.ice",
                                         "rename sales.ice sales.taken", "create sales.ice"};
    for (guint i = 0; i < G_N_ELEMENTS(writes); i++) {
        for (guint lead = 1; lead < 40; lead++) {
            Plan plan = sim_plan(2, SHARED);
            plan.unchecked = TRUE;
            g_autoptr(World) world = sim_new(&plan, 1, TRUE);
            Zone *replica = &world->zones[1];
            run(world->zones, "create sales.taken; create sales.ice +external +iceberg");
            scheduler_run(&world->scheduler, 200);
            replica->late_delay = 800;
            run(world->zones, "commit sales.ice m0 m1");
            scheduler_run(&world->scheduler, 200);
            run(world->zones, "commit sales.ice m1 m2; commit sales.ice m2 m3");
            run_until_before_landing(world, lead);
            sim_write(replica, writes[i]);
            finish(world);
            EXPECT(world, points_at(world->zones, "ice", "m3") && points_at(replica, "ice", "m3"));
        }
    }
}

static void an_old_pointer_is_stored_or_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.ice +external +iceberg; commit sales.ice m0 m1; "
                      "commit sales.ice m1 m2; alter sales.ice");
    sim_settle(world);
    const ClientWrite *other = sim_write(&world->zones[1], "commit sales.ice m0 m1");
    EXPECT(world, other->status == SKEP_CONFLICT && strstr(other->error, "earlier commit") != NULL);
    run(&world->zones[1], "commit sales.ice m2 m1");
    finish(world);
    EXPECT(world, points_at(world->zones, "ice", "m1"));
}

static void a_view_loses_no_commit(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SHARED);
    run(world->zones, "create sales.ice +view +iceberg");
    sim_settle(world);
    sim_cut(&world->zones[1], 500);
    run(world->zones, "commit sales.ice m0 m1");
    const ClientWrite *rival = sim_write(&world->zones[1], "commit sales.ice m0 m2");
    EXPECT(world, !rival->succeeded && strstr(rival->error, "has been modified") != NULL);
    finish(world);
    EXPECT(world, points_at(&world->zones[1], "ice", "m1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_has_just_started_refuses_a_stale_commit),
        cmocka_unit_test(a_late_copy_of_a_commit_overruns_no_later_one),
        cmocka_unit_test(a_late_copy_is_not_published_by_a_commit_that_throws),
        cmocka_unit_test(an_old_pointer_is_stored_or_refused),
        cmocka_unit_test(a_view_loses_no_commit),
        cmocka_unit_test(a_rename_from_an_older_read_is_refused),
        cmocka_unit_test(no_write_publishes_a_late_copy_of_an_old_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
