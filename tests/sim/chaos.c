/* Draws a run's plan, writes and faults from its seed. */
#include "chaos.h"

#include "connector.h"
#include "iceberg.h"
#include "workload.h"

enum { TELLING_MS = 2000 };

typedef struct Chaos Chaos;
typedef void (*Incident)(Chaos *chaos, Zone *zone);

struct Chaos {
    World *world;
    Workload workload;
    Committers *committers; /* In an Iceberg run, they take the workload's place. */
    guint incidents;        /* A mask of those that this run has. */
    Zone *copied;           /* With the copy of its state, once that is taken. */
    GTree *copy;
    gboolean has_skipper; /* The last zone's host skips entries, and takes no clients. */
};

/* Each run has only some kinds of fault, so that frequent ones do not hide rare ones. */
guint chaos_rate(Scheduler *dice, guint most)
{
    return scheduler_chance(dice, 200) ? scheduler_between(dice, most / 5, most) : 0;
}

static Faults choose_faults(Scheduler *dice)
{
    Faults faults = {0};
    faults.proposal_delayed = chaos_rate(dice, 100);
    faults.proposal_doubled = chaos_rate(dice, 300);
    faults.proposal_refused = chaos_rate(dice, 100);
    faults.proposal_unknown = chaos_rate(dice, 100);
    faults.redelivery = chaos_rate(dice, 200);
    faults.call_slow = chaos_rate(dice, 50);
    faults.call_unsent = chaos_rate(dice, 50);
    faults.call_rejected = chaos_rate(dice, 50);
    faults.call_throws = chaos_rate(dice, 300);
    faults.call_unanswered = chaos_rate(dice, 60);
    faults.call_late = chaos_rate(dice, 150);
    faults.save_failed = chaos_rate(dice, 100);
    faults.crash = chaos_rate(dice, 10);
    return faults;
}

Plan chaos_choose_plan(Scheduler *dice)
{
    guint zones =
        scheduler_chance(dice, 800) ? scheduler_between(dice, 2, 3) : scheduler_between(dice, 4, 5);
    Plan plan = sim_plan(zones, scheduler_chance(dice, 500));
    plan.protocol = scheduler_chance(dice, 100) ? SKEP_PROTOCOL_COMPACT : SKEP_PROTOCOL_BINARY;
    plan.max_entry_size = scheduler_chance(dice, 400) ? 1024 : plan.max_entry_size;
    plan.latency = scheduler_chance(dice, 200) ? 20 : scheduler_between(dice, 1, 4);
    plan.options.workers = scheduler_chance(dice, 200) ? scheduler_between(dice, 1, 2) : 0;
    plan.options.batch_size = scheduler_chance(dice, 400) ? scheduler_between(dice, 1, 2) : 0;
    plan.options.checkpoint_entries =
        scheduler_chance(dice, 500) ? scheduler_between(dice, 3, 20) : 0;
    plan.options.max_backlog_bytes = scheduler_chance(dice, 100) ? 2000 : 0;
    plan.log_limit = scheduler_chance(dice, 50) ? 20 : 0;
    plan.faults = choose_faults(dice);
    return plan;
}

/* A moment, or about as long as a lease, or longer than the settling time. */
guint chaos_pick_duration(Scheduler *scheduler)
{
    static const guint longest[] = {50, 2000, 8000, 8000, 30000};
    return scheduler_between(scheduler, 0,
                             longest[scheduler_between(scheduler, 0, G_N_ELEMENTS(longest) - 1)]);
}

static void crash_soon(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    zone->crash_countdown = scheduler_between(scheduler_of(zone), 1, 40);
}

static void hang(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    process_hang(zone, chaos_pick_duration(scheduler_of(zone)));
}

static void cut_off(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    sim_cut(zone, chaos_pick_duration(scheduler_of(zone)));
}

static void lose_majority(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    guint duration = chaos_pick_duration(scheduler_of(zone));
    for (guint i = 0; i < zone->world->plan.zones; i++)
        sim_cut(&zone->world->zones[i], duration);
}

static void stop_metastore(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    guint duration = chaos_pick_duration(scheduler_of(zone));
    scheduler_note(scheduler_of(zone), zone->name, "LOSES ITS METASTORE for %u ms", duration);
    zone->metastore_throws = scheduler_chance(scheduler_of(zone), 500);
    zone->metastore_down_until = scheduler_of(zone)->now + duration;
}

static void fill_disk(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    guint duration = chaos_pick_duration(scheduler_of(zone));
    scheduler_note(scheduler_of(zone), zone->name, "HAS A FULL DISK for %u ms", duration);
    zone->disk_full_until = scheduler_of(zone)->now + duration;
}

static gboolean any_zone_is(const World *world, gboolean (*test)(const Zone *))
{
    for (guint i = 0; i < world->plan.zones; i++) {
        if (test(&world->zones[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean was_evicted(const Zone *zone)
{
    return zone->was_evicted;
}

/*
 * Clients use the database only once its rule is active, so nothing needs a transfer. An evicted
 * zone's proxy would not know of the rule.
 */
static void add_rule(Chaos *chaos, Zone *zone)
{
    if (chaos->workload.late_rule_active || any_zone_is(chaos->world, was_evicted))
        return;
    g_autoptr(json_t) rule = sim_command(zone, "rules.addHive",
                                         "{\"dbNamePattern\":\"late\",\"tableNamePattern\":\"*\"}");
    chaos->workload.late_rule_active = json_is_true(json_object_get(rule, "active"));
}

static void toggle_redundant_rule(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    g_autoptr(json_t) removed = sim_command(zone, "rules.remove", "{\"ruleIdentity\":\"spare\"}");
    if (removed == NULL)
        json_decref(sim_command(
            zone, "rules.addHive",
            "{\"ruleIdentity\":\"spare\",\"dbNamePattern\":\"sales\",\"tableNamePattern\":\"a\"}"));
}

static void evict(const Zone *evicted, Zone *through)
{
    g_autofree char *arguments = g_strdup_printf("{\"zone\":\"%s\"}", evicted->name);
    json_decref(sim_command(through, "zone.evict", arguments));
}

/* The last zone is lost for good, and another evicts it. */
static void lose_zone(Chaos *chaos, Zone *zone)
{
    Zone *lost = &chaos->world->zones[chaos->world->plan.zones - 1];
    if (lost == zone || lost->index < 2)
        return;
    lost->left = TRUE;
    lost->downtime = G_MAXUINT;
    process_crash(lost);
    evict(lost, zone);
}

/* The last zone is evicted, dead or alive, and joins again when its host next starts. */
static void evict_for_a_while(Chaos *chaos, Zone *zone)
{
    Zone *away = &chaos->world->zones[chaos->world->plan.zones - 1];
    if (away == zone || away->left)
        return;
    away->was_evicted = TRUE;
    away->downtime = chaos_pick_duration(scheduler_of(zone));
    if (scheduler_chance(scheduler_of(zone), 500))
        process_crash(away);
    evict(away, zone);
    if (scheduler_chance(scheduler_of(zone), 500))
        process_crash(away);
}

static void start_check(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    json_decref(sim_command(zone, "check.start", "{\"simpleCheck\":false}"));
}

/* Nothing bypasses the proxies, so it must find nothing to do, whatever else goes on. */
static void start_repair(G_GNUC_UNUSED Chaos *chaos, Zone *zone)
{
    g_autofree char *arguments = g_strdup_printf("{\"truthZone\":\"%s\"}", zone->name);
    json_decref(sim_command(zone, "repair.start", arguments));
}

static gboolean may_meet(const Chaos *chaos, Incident incident);

/*
 * Its database is read-only, or its storage takes no new folder. A repair or a full backlog would
 * rightly end the wait, and an inherited commit does not wait.
 */
static void refuse_writes(Chaos *chaos, Zone *zone)
{
    static const char *const CALLS[] = {NULL, NULL, "create_", "add_partitions", "drop_"};
    if (may_meet(chaos, start_repair) || chaos->world->plan.options.max_backlog_bytes != 0 ||
        chaos->committers != NULL)
        return;
    Scheduler *scheduler = scheduler_of(zone);
    guint duration = chaos_pick_duration(scheduler);
    zone->refused_calls = CALLS[scheduler_between(scheduler, 0, G_N_ELEMENTS(CALLS) - 1)];
    zone->refuses_until = scheduler->now + duration;
    scheduler_note(scheduler, zone->name, "REFUSES %s for %u ms", zone->refused_calls ?: "writes",
                   duration);
}

/* The first COMMON_INCIDENTS need no Chaos. */
static const Incident incidents[] = {crash_soon,
                                     crash_soon,
                                     hang,
                                     cut_off,
                                     lose_majority,
                                     stop_metastore,
                                     fill_disk,
                                     add_rule,
                                     lose_zone,
                                     toggle_redundant_rule,
                                     start_check,
                                     start_repair,
                                     evict_for_a_while,
                                     refuse_writes,
                                     refuse_writes};

void chaos_strike(Zone *zone, guint incident)
{
    incidents[incident](NULL, zone);
}

static gboolean may_meet(const Chaos *chaos, Incident incident)
{
    for (guint i = 0; i < G_N_ELEMENTS(incidents); i++) {
        if (incidents[i] == incident && (chaos->incidents & (1U << i)) != 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_had_time_to_tell(const Zone *zone)
{
    const Faults *faults = &zone->world->plan.faults;
    guint64 since = zone->applied_at;
    return faults->proposal_delayed + faults->proposal_refused + faults->proposal_unknown +
                   faults->save_failed ==
               0 &&
           since != 0 && since + TELLING_MS < scheduler_of(zone)->now && zone->process != NULL &&
           zone->incarnation == 1 && zone->process->gate.held_until < since &&
           zone->outage.until < since && zone->disk_full_until < since && !zone->was_evicted;
}

/* Only the state knows of a call that has no verdict yet, so a restore leaves that as a bypass. */
static void restore_state(Chaos *chaos)
{
    Zone *zone = chaos->copied;
    if (zone->left || zone_has_unpublished_write(zone))
        return;
    zone->must_notice |= has_had_time_to_tell(zone);
    process_restore_state(zone, g_steal_pointer(&chaos->copy));
    chaos->copied = NULL;
}

/* At any moment of the work that a statement causes. */
static void copy_or_restore(Chaos *chaos)
{
    Scheduler *scheduler = &chaos->world->scheduler;
    if (!scheduler_chance(scheduler, 300))
        return;
    scheduler_run(scheduler, scheduler_between(scheduler, 0, 30 * chaos->world->plan.latency));
    if (chaos->copy != NULL) {
        restore_state(chaos);
        return;
    }
    chaos->copy = process_copy_state(chaos->copied);
    chaos->copied->copied_at = scheduler->now;
    chaos->copied->applied_at = 0;
}

/* Each is a fault of its own, and is kept from those with which it would be a double one. */
static void choose_host_faults(Chaos *chaos)
{
    World *world = chaos->world;
    Scheduler *scheduler = &world->scheduler;
    Zone *last = &world->zones[world->plan.zones - 1];
    if (chaos->committers != NULL)
        return;
    if (world->plan.faults.call_late == 0 && scheduler_chance(scheduler, 150)) {
        chaos->copied = last;
    } else if (world->plan.log_limit == 0 && !may_meet(chaos, evict_for_a_while) &&
               scheduler_chance(scheduler, 150)) {
        chaos->has_skipper = TRUE;
        last->skips.chance = scheduler_between(scheduler, 5, 40);
    }
}

static Zone *pick_zone(const Chaos *chaos)
{
    World *world = chaos->world;
    guint zones = world->plan.zones - (chaos->has_skipper ? 1 : 0);
    for (;;) {
        Zone *zone = &world->zones[scheduler_between(&world->scheduler, 0, zones - 1)];
        if (!zone->left)
            return zone;
    }
}

guint chaos_pick_pause(World *world)
{
    Scheduler *scheduler = &world->scheduler;
    if (scheduler_chance(scheduler, 150))
        return chaos_pick_duration(scheduler);
    return scheduler_between(scheduler, 0,
                             world->plan.latency * (scheduler_chance(scheduler, 500) ? 10 : 60));
}

/* Jobs that add partitions to one table come in crowds. */
static void submit_companions(Chaos *chaos, Zone *zone, const char *statement)
{
    Scheduler *scheduler = scheduler_of(zone);
    char *next = NULL;
    while ((next = workload_next_companion(&chaos->workload, zone, statement)) != NULL) {
        scheduler_run(scheduler, scheduler_between(scheduler, 0, 2 * chaos->world->plan.latency));
        sim_submit(zone, next);
        g_free(next);
    }
}

static void take_turn(Chaos *chaos)
{
    World *world = chaos->world;
    Scheduler *scheduler = &world->scheduler;
    Zone *zone = pick_zone(chaos);
    zone->downtime = chaos_pick_duration(scheduler);
    if (chaos->committers != NULL) {
        committers_commit(chaos->committers, zone);
    } else {
        g_autofree char *statement = workload_next(&chaos->workload, zone);
        sim_submit(zone, statement);
        submit_companions(chaos, zone, statement);
    }
    guint incident = scheduler_between(scheduler, 0, G_N_ELEMENTS(incidents) - 1);
    if ((chaos->incidents & (1U << incident)) && scheduler_chance(scheduler, 700)) {
        scheduler_run(scheduler, scheduler_between(scheduler, 0, 15 * world->plan.latency));
        incidents[incident](chaos, scheduler_chance(scheduler, 600) ? zone : pick_zone(chaos));
    }
    if (chaos->copied != NULL)
        copy_or_restore(chaos);
    scheduler_run(scheduler, chaos_pick_pause(world));
}

/* No claim or doubt may outlast the faults: each name must still take a write. */
static void probe(World *world)
{
    for (guint i = 0; i < world->plan.zones; i++) {
        Zone *zone = &world->zones[(i + world->last_write) % world->plan.zones];
        if (zone->left || zone->has_unmovable) /* That one refuses to drop what diverged. */
            continue;
        if (sim_write(zone, "drop-database sales +cascade +keep")->status != SKEP_OK)
            scheduler_fail(&world->scheduler, "progress: %s takes no writes after the faults",
                           zone->name);
        sim_finish(world);
        return;
    }
}

/* A zone that a trimmed log has left behind does differ, and so does one that has diverged. */
static void check_no_false_alarm(World *world)
{
    if (world->met_unmovable || any_zone_is(world, sim_may_fall_behind))
        return;
    g_autoptr(json_t) list = sim_command(&world->zones[0], "task.list", NULL);
    size_t index = 0;
    json_t *task = NULL;
    json_array_foreach (json_object_get(list, "tasks"), index, task) {
        json_t *counts = json_object_get(task, "counts");
        /* These say what a task could not do, and not that anything differs. */
        json_object_del(counts, "failed");
        json_object_del(counts, "undone");
        json_object_del(counts, "unconfirmed");
        const char *state = NULL;
        json_t *count = NULL;
        json_object_foreach (counts, state, count) {
            if (json_integer_value(count) > 0)
                scheduler_fail(&world->scheduler, "false alarm: task %s found something %s",
                               json_string_value(json_object_get(task, "taskIdentity")), state);
        }
    }
}

World *chaos_run(guint64 seed, gboolean traced)
{
    Scheduler dice = {.random_state = seed};
    Plan plan = chaos_choose_plan(&dice);
    gboolean iceberg = seed % 8 == 0;
    plan.shared_storage |= iceberg;
    plan.unchecked = iceberg;
    plan.heartbeats = seed % 5 == 0;
    Chaos chaos = {.world = sim_new(&plan, scheduler_random(&dice), traced)};
    chaos.committers = iceberg ? committers_new(chaos.world) : NULL;
    Scheduler *scheduler = &chaos.world->scheduler;
    chaos.workload = workload_choose(scheduler);
    for (guint i = 0; i < G_N_ELEMENTS(incidents); i++)
        chaos.incidents |= scheduler_chance(scheduler, 300) ? 1U << i : 0;
    choose_host_faults(&chaos);
    guint turns = scheduler_between(scheduler, 4, scheduler_chance(scheduler, 100) ? 60 : 16);
    for (guint i = 0; i < turns && scheduler->failure == NULL; i++)
        take_turn(&chaos);
    if (iceberg) {
        /* A lost zone's commit is completed once another waits for its claim. */
        sim_settle(chaos.world);
        for (guint i = 0; i < plan.zones; i++) {
            if (!chaos.world->zones[i].left)
                committers_commit(chaos.committers, &chaos.world->zones[i]);
        }
    }
    gboolean sound = sim_finish(chaos.world) == NULL;
    if (sound)
        check_no_false_alarm(chaos.world);
    if (sound && iceberg)
        committers_verify(chaos.committers);
    else if (sound && scheduler_chance(scheduler, 300))
        probe(chaos.world);
    g_clear_pointer(&chaos.copy, g_tree_unref);
    g_clear_pointer(&chaos.committers, committers_free);
    return chaos.world;
}
