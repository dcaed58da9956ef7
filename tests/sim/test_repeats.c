/* A write is given again under its id, after its host has crashed or not, at every moment. */
#include "script.h"

enum { WRITE_ID = 7, LAST_MOMENT_MS = 60, PATIENCE_MS = 60000 };

typedef struct {
    const skep_api *api;
    guint count;
    skep_status status;
    gboolean succeeded;
} Answer;

static void take_answer(void *data, skep_status status, skep_bytes reply)
{
    Answer *answer = data;
    answer->count++;
    answer->status = status;
    answer->succeeded = answer->api->reply_succeeded(reply);
}

static void submit(Zone *zone, GBytes *request, Answer *answer)
{
    skep_session session = {.size = sizeof session, .write_id = WRITE_ID};
    *answer = (Answer){.api = zone->world->api};
    answer->api->engine_write(zone->process->engine, &session, bytes_view(request), take_answer,
                              answer);
}

static GBytes *make_request(const Zone *zone, const char *statement)
{
    ClientWrite *write = client_write_new(WRITE_ID, statement, zone->model);
    GBytes *request = message_encode(write->request);
    client_write_free(write);
    return request;
}

static World *start_with_tables(void)
{
    Plan plan = sim_plan(2, SEPARATE);
    plan.unchecked = TRUE; /* The checker takes each submission for a write of its own. */
    World *world = sim_new(&plan, 1, TRUE);
    run(world->zones,
        "create sales.a +partitioned; create sales.c +partitioned; add-partitions sales.a 1");
    sim_settle(world);
    return world;
}

/* Whether the second submission succeeds. */
static gboolean repeat(World *world, const char *statement, guint moment_ms, gboolean crashes)
{
    Zone *zone = world->zones;
    g_autoptr(GBytes) request = make_request(zone, statement);
    Answer first;
    Answer second;
    submit(zone, request, &first);
    scheduler_run(&world->scheduler, moment_ms);
    if (crashes) {
        process_crash(zone);
        process_start(zone);
    }
    submit(zone, request, &second);
    scheduler_run(&world->scheduler, PATIENCE_MS);
    finish(world);
    EXPECT(world, first.count == 1 && second.count == 1);
    EXPECT(world, crashes || first.succeeded == second.succeeded);
    EXPECT(world, second.status == SKEP_OK || (crashes && second.status == SKEP_UNKNOWN));
    return second.succeeded;
}

static void a_repeat_succeeds_and_takes_effect_once(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *statement, *made, *gone;
    } WRITES[] = {
        {"create sales.b", "b", "none"},
        {"rename sales.a sales.b", "b/p=1", "a"},
        {"drop sales.a", "c", "a"},
        {"add-partitions sales.a 2", "a/p=2", "none"},
        {"drop-partitions sales.a 1", "a", "a/p=1"},
        {"alter sales.a", "a", "none"},
        {"rename-partition sales.a 1 2", "a/p=2", "a/p=1"},
        {"exchange sales.a sales.c 1", "c/p=1", "a/p=1"},
        {"create-function sales.f", "a", "none"},
        {"grant sales.a", "a", "none"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(WRITES); i++) {
        for (guint moment = 0; moment <= 2 * LAST_MOMENT_MS; moment++) {
            g_autoptr(World) world = start_with_tables();
            EXPECT(world, repeat(world, WRITES[i].statement, moment / 2, moment % 2));
            for (const Zone *zone = world->zones; zone < world->zones + 2; zone++)
                EXPECT(world, has_path(zone, WRITES[i].made) && !has_path(zone, WRITES[i].gone));
        }
    }
}

static void a_repeat_of_a_refused_write_never_succeeds(G_GNUC_UNUSED void **state)
{
    static const char *const WRITES[] = {"create sales.a", "add-partitions sales.a 1",
                                         "drop sales.b", "rename sales.a sales.c"};
    for (guint i = 0; i < G_N_ELEMENTS(WRITES); i++) {
        for (guint moment = 0; moment <= 2 * LAST_MOMENT_MS; moment++) {
            g_autoptr(World) world = start_with_tables();
            EXPECT(world, !repeat(world, WRITES[i], moment / 2, moment % 2));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeat_succeeds_and_takes_effect_once),
        cmocka_unit_test(a_repeat_of_a_refused_write_never_succeeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
