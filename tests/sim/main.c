/* skep-sim: runs a range of seeds, or replays one as a trace. */
#include <stdio.h>

#include "chaos.h"

typedef struct {
    guint64 acknowledged;
    guint64 failed;
    guint64 unknown;
    guint64 crashes;
    guint64 broken;
    guint64 unmovable;
    guint64 lost_zones;
    guint64 missed_moves;
    guint64 unseen_exchanges;
    guint64 replays;
    guint64 overruns;
    guint64 warnings;
    guint64 reports;
} Tally;

static void count_write(G_GNUC_UNUSED void *id, void *value, void *data)
{
    const ClientWrite *write = value;
    Tally *tally = data;
    tally->acknowledged += write->status == SKEP_OK;
    tally->unknown += write->status == SKEP_UNKNOWN;
    tally->failed += write->status != SKEP_OK && write->status != SKEP_UNKNOWN;
}

typedef World *Run(guint64 seed, gboolean traced);

static int replay(Run *run, guint64 seed)
{
    g_autoptr(World) world = run(seed, TRUE);
    g_print("%s", world->scheduler.trace->str);
    return world->scheduler.failure != NULL;
}

static int run_seeds(Run *run, guint64 first, guint64 count, gboolean keep_going)
{
    Tally tally = {0};
    guint64 seed = first;
    for (; seed < first + count && (keep_going || tally.broken == 0); seed++) {
        g_autoptr(World) world = run(seed, FALSE);
        g_hash_table_foreach(world->writes, count_write, &tally);
        tally.crashes += world->processes->len - world->plan.zones;
        tally.unmovable += world->met_unmovable;
        tally.lost_zones += world->met_lost_zone;
        tally.missed_moves += world->met_missed_move;
        tally.unseen_exchanges += world->met_unseen_exchange;
        tally.replays += world->met_replay;
        tally.overruns += world->met_overrun;
        tally.warnings += world->met_warning;
        tally.reports += world->met_report;
        tally.broken += world->scheduler.failure != NULL;
        if (world->scheduler.failure != NULL)
            g_print("--trace %" G_GUINT64_FORMAT ": %s\n", seed, world->scheduler.failure);
    }
    g_print("%" G_GUINT64_FORMAT " seeds, %" G_GUINT64_FORMAT " failed. Writes: %" G_GUINT64_FORMAT
            " acknowledged, %" G_GUINT64_FORMAT " failed, %" G_GUINT64_FORMAT
            " unknown. Restarts: %" G_GUINT64_FORMAT ".\n",
            seed - first, tally.broken, tally.acknowledged, tally.failed, tally.unknown,
            tally.crashes);
    g_print("Seeds that met a limit: %" G_GUINT64_FORMAT
            " with files that cannot be moved back, %" G_GUINT64_FORMAT
            " with a zone lost in mid-rename, %" G_GUINT64_FORMAT
            " with a move that a stale zone missed, %" G_GUINT64_FORMAT
            " with an unseen exchange, %" G_GUINT64_FORMAT " with a replay that diverged.\n",
            tally.unmovable, tally.lost_zones, tally.missed_moves, tally.unseen_exchanges,
            tally.replays);
    if (run == bypass_chaos_run)
        g_print("Seeds with a direct write that Skep overran: %" G_GUINT64_FORMAT
                ", or removed with a warning: %" G_GUINT64_FORMAT
                ". Seeds that ended with something diverged or held: %" G_GUINT64_FORMAT ".\n",
                tally.overruns, tally.warnings, tally.reports);
    return tally.broken > 0;
}

int main(int argc, char **argv)
{
    gint64 first = 1;
    gint64 seeds = 2000;
    gint64 traced = -1;
    gboolean keep_going = FALSE;
    gboolean files = FALSE;
    gboolean bypass = FALSE;
    const GOptionEntry options[] = {
        {"first", 0, 0, G_OPTION_ARG_INT64, &first, "Start at this seed (1)", "SEED"},
        {"seeds", 0, 0, G_OPTION_ARG_INT64, &seeds, "Run this many (2000)", "COUNT"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &keep_going, "Go on after a failure", NULL},
        {"files", 0, 0, G_OPTION_ARG_NONE, &files, "Mirror files, and check the rows", NULL},
        {"bypass", 0, 0, G_OPTION_ARG_NONE, &bypass, "Write past the proxies too", NULL},
        {"trace", 0, 0, G_OPTION_ARG_INT64, &traced, "Replay one seed, step by step", "SEED"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- simulate zones under faults");
    g_option_context_add_main_entries(context, options, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1 || first < 0 ||
        seeds < 1 || (files && bypass)) {
        g_printerr("skep-sim: %s\n", error != NULL ? error->message : "see --help");
        return 2;
    }
    Run *run = files ? file_chaos_run : bypass ? bypass_chaos_run : chaos_run;
    return traced >= 0 ? replay(run, (guint64)traced)
                       : run_seeds(run, (guint64)first, (guint64)seeds, keep_going);
}
