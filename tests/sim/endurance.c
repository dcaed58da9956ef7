/*
 * skep-endurance [WRITES]: sends a million writes on ever new names through two zones, and fails
 * unless memory, the log and the saved state level off. It also reports the engines' own speed.
 */
#include <malloc.h>
#include <time.h>

#include "sim.h"

enum { WRITERS = 8, SAMPLES = 10 };
enum { MEMORY, LOG, STATE, GAUGES };

/* A peak in the second half may pass the first half's by this factor. */
#define TOLERANCE 1.1

typedef struct {
    const ClientWrite *write;
    guint count;
} Writer;

typedef struct {
    World *world;
    Writer writers[WRITERS];
    guint64 done;
} Endurance;

static void write_next(Endurance *run, guint index)
{
    static const char *const cycle[][2] = {{"create", " +partitioned"},
                                           {"add-partitions", " 1"},
                                           {"alter", ""},
                                           {"alter-partitions", " 1"},
                                           {"drop", ""}};
    Writer *writer = &run->writers[index];
    World *world = run->world;
    if (writer->write != NULL && !writer->write->succeeded)
        scheduler_fail(&world->scheduler, "this failed: %s", writer->write->statement);
    if (writer->write != NULL) {
        g_hash_table_remove(world->writes, GUINT_TO_POINTER(writer->write->id));
        run->done++;
    }
    const char *const *step = cycle[writer->count % G_N_ELEMENTS(cycle)];
    g_autofree char *statement = g_strdup_printf("%s sales.t%u_%zu%s", step[0], index,
                                                 writer->count / G_N_ELEMENTS(cycle), step[1]);
    writer->count++;
    writer->write = sim_submit(&world->zones[index % world->plan.zones], statement);
}

static gsize saved_bytes(const Zone *zone)
{
    gsize bytes = 0;
    FOR_EACH_NODE (node, zone->saved)
        bytes += strlen(g_tree_node_key(node)) + g_bytes_get_size(g_tree_node_value(node));
    return bytes;
}

static void measure(const World *world, gsize *peaks)
{
    struct mallinfo2 heap = mallinfo2();
    GBytes *snapshot = world->order->snapshot;
    gsize log = world->order->bytes + (snapshot != NULL ? g_bytes_get_size(snapshot) : 0);
    peaks[MEMORY] = MAX(peaks[MEMORY], heap.uordblks + heap.hblkhd);
    peaks[LOG] = MAX(peaks[LOG], log);
    peaks[STATE] = MAX(peaks[STATE], saved_bytes(world->zones));
}

static void run_until(Endurance *run, guint64 writes, gsize *peaks)
{
    Scheduler *scheduler = &run->world->scheduler;
    for (guint round = 0; run->done < writes && scheduler->failure == NULL; round++) {
        for (guint i = 0; i < WRITERS; i++) {
            if (run->writers[i].write == NULL || run->writers[i].write->ended)
                write_next(run, i);
        }
        scheduler_run(scheduler, 5);
        if (round % 64 == 0)
            measure(run->world, peaks);
    }
}

static gboolean levels_off(gsize peaks[SAMPLES][GAUGES])
{
    for (guint gauge = 0; gauge < GAUGES; gauge++) {
        gsize halves[2] = {0};
        for (guint i = 0; i < SAMPLES; i++)
            halves[2 * i / SAMPLES] = MAX(halves[2 * i / SAMPLES], peaks[i][gauge]);
        /* Saved state is a few records, whose number goes with the writes under way. */
        if ((double)halves[1] > TOLERANCE * (double)halves[0] + 4096)
            return FALSE;
    }
    return TRUE;
}

/* By processor time, so that a busy machine does not skew it. */
static void report_rate(const Endurance *run, gint64 elapsed)
{
    double share = 1 - (double)run->world->model_microseconds / (double)elapsed;
    double seconds = share * (double)clock() / CLOCKS_PER_SEC;
    g_print("Leaving out the metastores' time, one core takes %.0f writes a second through both "
            "zones.\n",
            (double)run->done / seconds);
}

int main(int argc, char **argv)
{
    guint64 writes = 1000000;
    if (argc > 2 ||
        (argc == 2 && !g_ascii_string_to_unsigned(argv[1], 10, 100, G_MAXINT32, &writes, NULL))) {
        g_printerr("Usage: skep-endurance [WRITES, at least 100]\n");
        return 2;
    }
    Plan plan = sim_plan(2, FALSE);
    plan.unchecked = TRUE;
    g_autoptr(World) world = sim_new(&plan, 1, FALSE);
    Endurance run = {.world = world};
    gsize peaks[SAMPLES][GAUGES] = {0};
    gint64 start = g_get_monotonic_time();
    g_print("%10s %14s %14s %14s\n", "writes", "peak heap", "peak log", "peak state");
    for (guint i = 0; i < SAMPLES && world->scheduler.failure == NULL; i++) {
        run_until(&run, writes * (i + 1) / SAMPLES, peaks[i]);
        g_print("%10" G_GUINT64_FORMAT " %14zu %14zu %14zu\n", run.done, peaks[i][MEMORY],
                peaks[i][LOG], peaks[i][STATE]);
    }
    report_rate(&run, g_get_monotonic_time() - start);
    if (!levels_off(peaks))
        scheduler_fail(&world->scheduler, "the sizes keep growing");
    g_print("%s\n",
            world->scheduler.failure != NULL ? world->scheduler.failure : "The sizes level off.");
    return world->scheduler.failure != NULL;
}
