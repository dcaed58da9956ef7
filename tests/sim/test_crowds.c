/* Leases, joined adds and queues: what they save, and that a crash at any moment loses nothing. */
#include "script.h"

enum { CLIENTS = 4, LAST_MOMENT_MS = 70, PATIENCE_MS = 60000, FIRST_ID = 100 };

typedef struct {
    skep_status status;
    guint count;
    guint partitions; /* In the reply. */
} Answer;

static void take_answer(void *data, skep_status status, skep_bytes bytes)
{
    Answer *answer = data;
    g_autoptr(Message) reply = message_decode(bytes, NULL);
    *answer = (Answer){status, answer->count + 1,
                       value_count(value_field(value_field(reply->body, 0), 1))};
}

/* As one user, and under an id by which a second try is known. */
static void add(Zone *zone, guint client, Answer *answer)
{
    g_autofree char *statement = g_strdup_printf("add-partitions sales.a c%u", client);
    ClientWrite *write = client_write_new(FIRST_ID + client, statement, zone->model);
    g_autoptr(GBytes) request = message_encode(write->request);
    skep_session session = {.size = sizeof session, .user = "ann", .write_id = write->id};
    zone->world->api->engine_write(zone->process->engine, &session, bytes_view(request),
                                   take_answer, answer);
    client_write_free(write);
}

static World *start_with_lease(gboolean is_checked)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = !is_checked;
    World *world = sim_new(&plan, 1, TRUE);
    run(world->zones, "create sales.a +partitioned; alter sales.a; alter sales.a");
    return world;
}

static guint64 last_position(Zone *zone)
{
    g_autoptr(json_t) status = sim_command(zone, "status", NULL);
    return (guint64)json_integer_value(json_object_get(status, "position"));
}

static void a_write_under_a_lease_takes_one_entry(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_lease(TRUE);
    guint64 before = last_position(world->zones);
    run(world->zones, "alter sales.a; add-partitions sales.a 1; add-partitions sales.a 2");
    EXPECT(world, last_position(world->zones) == before + 3);
    finish(world);
}

static void a_lease_gives_way_and_a_dead_zones_expires(G_GNUC_UNUSED void **state)
{
    for (guint is_dead = 0; is_dead < 2; is_dead++) {
        g_autoptr(World) world = start_with_lease(TRUE);
        world->zones[0].downtime = PATIENCE_MS;
        if (is_dead)
            process_crash(world->zones);
        guint64 began = world->scheduler.now;
        run(&world->zones[1], "add-partitions sales.a 1");
        EXPECT(world, world->scheduler.now - began <
                          (is_dead ? world->plan.options.claim_lease_ms : 0) + 300);
        finish(world);
    }
}

/* The first is made under the lease, and the others are joined. */
static void each_second_try_gets_its_own_partition(G_GNUC_UNUSED void **state)
{
    for (guint moment = 0; moment <= LAST_MOMENT_MS; moment++) {
        g_autoptr(World) world = start_with_lease(FALSE);
        Answer first[CLIENTS] = {0};
        Answer second[CLIENTS] = {0};
        for (guint i = 0; i < CLIENTS; i++)
            add(world->zones, i, &first[i]);
        scheduler_run(&world->scheduler, moment);
        process_crash(world->zones);
        process_start(world->zones);
        for (guint i = 0; i < CLIENTS; i++)
            add(world->zones, i, &second[i]);
        scheduler_run(&world->scheduler, PATIENCE_MS);
        finish(world);
        for (guint i = 0; i < CLIENTS; i++) {
            g_autofree char *path = g_strdup_printf("a/p=c%u", i);
            EXPECT(world, second[i].count == 1 && second[i].status == SKEP_OK);
            EXPECT(world, second[i].partitions == 1 && has_path(&world->zones[1], path));
        }
    }
}

static void a_write_that_two_hosts_lose_gets_its_reply(G_GNUC_UNUSED void **state)
{
    for (guint moment = 0; moment <= 3 * LAST_MOMENT_MS; moment++) {
        g_autoptr(World) world = start_with_lease(FALSE);
        Answer answers[3] = {0};
        add(world->zones, 0, &answers[0]);
        while (!has_path(world->zones, "a/p=c0"))
            scheduler_step(&world->scheduler, G_MAXUINT64);
        for (guint i = 1; i < G_N_ELEMENTS(answers); i++) {
            process_crash(world->zones);
            process_start(world->zones);
            add(world->zones, 0, &answers[i]);
            scheduler_run(&world->scheduler, i == 1 ? moment : PATIENCE_MS);
        }
        finish(world);
        EXPECT(world, answers[1].status == SKEP_OK || answers[2].partitions == 1);
    }
}

static void a_refused_add_fails_no_other(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_lease(TRUE);
    run(world->zones, "add-partitions sales.a 1");
    const char *const VALUES[] = {"2", "3", "1", "4", "5,6"};
    const ClientWrite *writes[G_N_ELEMENTS(VALUES)];
    for (guint i = 0; i < G_N_ELEMENTS(VALUES); i++) {
        g_autofree char *statement = g_strconcat("add-partitions sales.a ", VALUES[i], NULL);
        writes[i] = sim_submit(world->zones, statement);
    }
    finish(world);
    for (guint i = 0; i < G_N_ELEMENTS(VALUES); i++)
        EXPECT(world, writes[i]->status == SKEP_OK && writes[i]->succeeded == (i != 2 && i != 4));
}

static void a_write_waits_as_long_as_its_queue_moves(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start_with_lease(TRUE);
    const ClientWrite *writes[24];
    world->zones[0].call_delay = world->zones[1].call_delay = 700;
    guint64 began = world->scheduler.now;
    for (guint i = 0; i < G_N_ELEMENTS(writes); i++)
        writes[i] = sim_submit(&world->zones[i % 2], "grant sales.a");
    scheduler_run(&world->scheduler, 10 * PATIENCE_MS);
    guint64 last = 0;
    for (guint i = 0; i < G_N_ELEMENTS(writes); i++) {
        EXPECT(world, client_write_is_acknowledged(writes[i]));
        last = MAX(last, writes[i]->ended_at);
    }
    EXPECT(world, last - began > 2 * (guint64)world->plan.options.claim_wait_ms);
    finish(world);
}

static void slow_changes_leave_their_places_to_others(G_GNUC_UNUSED void **state)
{
    g_autoptr(World) world = start(2, SEPARATE);
    sim_settle(world);
    world->zones[1].call_delay = 2500;
    for (guint i = 0; i < 8; i++) {
        g_autofree char *statement = g_strdup_printf("create sales.slow%u", i);
        run(world->zones, statement);
    }
    scheduler_run(&world->scheduler, 100);
    world->zones[1].call_delay = 0;
    run(world->zones, "create sales.quick");
    scheduler_run(&world->scheduler, 1300);
    EXPECT(world, has_table(&world->zones[1], "quick") && !has_table(&world->zones[1], "slow0"));
    finish(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_under_a_lease_takes_one_entry),
        cmocka_unit_test(a_lease_gives_way_and_a_dead_zones_expires),
        cmocka_unit_test(each_second_try_gets_its_own_partition),
        cmocka_unit_test(a_write_that_two_hosts_lose_gets_its_reply),
        cmocka_unit_test(a_refused_add_fails_no_other),
        cmocka_unit_test(a_write_waits_as_long_as_its_queue_moves),
        cmocka_unit_test(slow_changes_leave_their_places_to_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
