/* Draws a run with writers that bypass the proxies from its seed. */
#include "bypass.h"
#include "chaos.h"
#include "workload.h"

enum { PURGE = COMMON_INCIDENTS, INCIDENTS, MOST_CONFIRMATIONS = 4 };

typedef struct {
    World *world;
    Workload workload;
    gboolean has_one_writer; /* Then all writes go straight to the first zone's metastore. */
    guint direct_share;      /* In a thousand writes. */
    guint incidents;         /* A mask of those that this run has. */
    gboolean may_lack_events;
} BypassChaos;

static void strike(BypassChaos *chaos, Zone *zone, guint incident)
{
    if (incident != PURGE) {
        chaos_strike(zone, incident);
        return;
    }
    scheduler_note(scheduler_of(zone), zone->name, "HAS ITS EVENT LOG PURGED");
    model_purge_log(zone->model);
    chaos->may_lack_events = TRUE;
}

static Zone *pick_zone(World *world)
{
    return &world->zones[scheduler_between(&world->scheduler, 0, world->plan.zones - 1)];
}

static void take_turn(BypassChaos *chaos)
{
    World *world = chaos->world;
    Scheduler *scheduler = &world->scheduler;
    Zone *zone = chaos->has_one_writer ? world->zones : pick_zone(world);
    zone->downtime = chaos_pick_duration(scheduler);
    g_autofree char *statement = workload_next(&chaos->workload, zone);
    if (chaos->has_one_writer || scheduler_chance(scheduler, chaos->direct_share))
        sim_bypass(zone, statement);
    else
        sim_submit(zone, statement);
    guint incident = scheduler_between(scheduler, 0, INCIDENTS - 1);
    if ((chaos->incidents & (1U << incident)) != 0 && scheduler_chance(scheduler, 500)) {
        scheduler_run(scheduler, scheduler_between(scheduler, 0, 50 * world->plan.latency));
        strike(chaos, scheduler_chance(scheduler, 600) ? zone : pick_zone(world), incident);
    }
    scheduler_run(scheduler, chaos_pick_pause(world));
}

/* The only writer's removals are real, so its operator confirms those that no event explains. */
static void confirm_removals(const BypassChaos *chaos)
{
    World *world = chaos->world;
    for (guint i = 0; i < MOST_CONFIRMATIONS; i++) {
        bypass_scan(world);
        g_autoptr(json_t) reports = bypass_list_reports(world->zones);
        FOR_EACH_ITEM (report, reports) {
            if (!chaos->may_lack_events && member_flag(report, "awaitsConfirmation") &&
                !member_is(report, "kind", "grant") && !member_is(report, "kind", "function"))
                scheduler_fail(&world->scheduler, "bypass: the log is whole, yet %s is held: %s",
                               member_text(report, "object"), member_text(report, "reason"));
        }
        g_autoptr(json_t) confirmed = sim_command(world->zones, "follower.confirm", "{}");
        if (confirmed == NULL)
            return;
    }
}

World *bypass_chaos_run(guint64 seed, gboolean traced)
{
    Scheduler dice = {.random_state = seed};
    Plan plan = chaos_choose_plan(&dice);
    gboolean has_log = scheduler_chance(&dice, 850);
    plan.zones = MIN(plan.zones, 3);
    plan.log_limit = 0;
    plan.faults.index_failed = chaos_rate(&dice, 50);
    bypass_plan(&plan, has_log);
    BypassChaos chaos = {sim_new(&plan, scheduler_random(&dice), traced),
                         .has_one_writer = seed % 2 == 1, .may_lack_events = !has_log};
    Scheduler *scheduler = &chaos.world->scheduler;
    chaos.workload = workload_choose(scheduler);
    chaos.direct_share = scheduler_between(scheduler, 100, 900);
    for (guint i = 0; i < INCIDENTS; i++)
        chaos.incidents |= scheduler_chance(scheduler, 300) ? 1U << i : 0;
    guint turns = scheduler_between(scheduler, 4, scheduler_chance(scheduler, 100) ? 40 : 16);
    for (guint i = 0; i < turns && scheduler->failure == NULL; i++)
        take_turn(&chaos);
    if (chaos.has_one_writer)
        confirm_removals(&chaos);
    bypass_finish(chaos.world, !chaos.has_one_writer);
    return chaos.world;
}
