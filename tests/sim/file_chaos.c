/* Draws the plan, statements and faults of a run that mirrors files from its seed. */
#include "chaos.h"

#include <string.h>

#include "engines.h"
#include "model/call.h"
#include "rows.h"
#include "store.h"

/* What a run dwells on. Narrow runs reach deeper states than broad ones. */
enum {
    REPLACING = 1 << 0,
    MOVES = 1 << 1,
    DROPS = 1 << 2,
    PARTITIONS = 1 << 3,
    EXTERNAL = 1 << 4,
    SPARK = 1 << 5,
    SILENT = 1 << 6,
    BUCKETS = 1 << 7,
    DELTA = 1 << 8,
    LEFT_OUT = 1 << 9,
    LOST_INDEX = 1 << 10,
    EQUAL_ROWS = 1 << 11,
    LAST_TRAIT = EQUAL_ROWS
};

typedef struct {
    World *world;
    Scheduler *dice;
    Engines *engines;
    guint traits, tables;
    guint incidents; /* A mask of those that this run has. */
} Run;

/* T is a table, U another, and V and W are partitions. O is the table with a partition if it must.
 */
static const struct {
    guint traits, weight;
    const char *template;
} choices[] = {
    {0, 6, "insert O"},
    {REPLACING, 6, "overwrite O"},
    {REPLACING, 2, "compact O"},
    {REPLACING, 1, "empty O"},
    {REPLACING, 1, "truncate O"},
    {MOVES, 3, "rename T U"},
    {MOVES | PARTITIONS, 2, "rename-partition T V W"},
    {MOVES | PARTITIONS, 2, "exchange T U V"},
    {DROPS, 2, "drop T"},
    {DROPS | PARTITIONS, 2, "drop-partitions T V"},
};

static gboolean has(const Run *run, guint trait, guint per_thousand)
{
    return (run->traits & trait) != 0 && scheduler_chance(run->dice, per_thousand);
}

static const char *pick_template(const Run *run, gboolean only_rows)
{
    for (;;) {
        guint i = scheduler_between(run->dice, 0, G_N_ELEMENTS(choices) - 1);
        guint traits = run->traits & ~(only_rows ? MOVES | DROPS : 0U);
        if ((choices[i].traits & ~traits) == 0 &&
            scheduler_between(run->dice, 1, 6) <= choices[i].weight)
            return choices[i].template;
    }
}

static void add_flag(const Run *run, GString *text, guint trait, guint chance, const char *flag)
{
    if (has(run, trait, chance))
        g_string_append(text, flag);
}

/* Equal files in a folder that is new to the zones are taken for seeded ones, and count once. */
static void add_writing_flags(const Run *run, GString *text, gboolean is_new_folder)
{
    add_flag(run, text, SPARK, 600, " +spark");
    add_flag(run, text, SILENT, 500, " +silent");
    add_flag(run, text, BUCKETS, g_str_has_prefix(text->str, "compact") ? 0 : 500, " +buckets");
    add_flag(run, text, EQUAL_ROWS, is_new_folder ? 0 : 500, " +again");
    add_flag(run, text, G_MAXUINT, 300, " +event");
}

static char *pick_creation(const Run *run, const char *table)
{
    gboolean is_partitioned = has(run, PARTITIONS, 850);
    gboolean is_external = has(run, EXTERNAL, 600);
    if (!is_partitioned && !is_external && scheduler_chance(run->dice, 500))
        return g_strconcat("insert ", table, NULL);
    return g_strconcat("create ", table, is_partitioned ? " +partitioned" : "",
                       is_external ? " +external" : "", is_external ? " +elsewhere" : "", NULL);
}

static gboolean is_everywhere(const World *world, const char *name, const Zone *zone)
{
    const Stored *own = find_object(zone, name);
    for (guint i = 0; own != NULL && i < world->plan.zones; i++) {
        const Stored *other = find_object(&world->zones[i], name);
        if (other == NULL || !g_str_equal(tag_of(other), tag_of(own)))
            return FALSE;
    }
    return own != NULL;
}

static char *pick_statement(const Run *run, const Zone *zone)
{
    guint number = scheduler_between(run->dice, 0, run->tables - 1);
    g_autofree char *usual = g_strdup_printf("sales.%c", 'a' + number);
    gboolean is_delta = has(run, DELTA, 800);
    gboolean is_namesake = has(run, LEFT_OUT, 400) && zone->index + 1 < run->world->plan.zones;
    const char *table = is_delta ? DELTA_TABLE : is_namesake ? LEFT_OUT_TABLE : usual;
    const Stored *stored = find_object(zone, table);
    if (stored == NULL)
        return is_delta ? g_strdup("create " DELTA_TABLE " +external") : pick_creation(run, table);
    const char *template = pick_template(run, is_delta);
    if (is_delta && g_str_has_prefix(template, "truncate"))
        template = "compact O";
    GString *text = g_string_new(template);
    gboolean is_partitioned = value_count(value_field(stored->value, TBL_KEYS)) > 0;
    gboolean is_first = scheduler_chance(run->dice, 650);
    g_autofree char *other = g_strdup_printf("sales.%c", 'a' + (number + 1) % MAX(run->tables, 2));
    g_string_replace(text, "O", is_partitioned ? "T V" : "T", 1);
    g_string_replace(text, "T", table, 1);
    g_string_replace(text, "U", is_namesake ? RENAMED_NAMESAKE : other, 1);
    g_string_replace(text, "V", is_first ? "1" : "2", 1);
    g_string_replace(text, "W", is_first ? "2" : "1", 1);
    g_autofree char *object =
        g_strjoin(is_first ? "/p=1" : "/p=2", table, is_partitioned ? "" : NULL, NULL);
    if (strchr(template, 'O') != NULL)
        add_writing_flags(run, text, !is_everywhere(run->world, object, zone));
    return g_string_free(text, FALSE);
}

static Zone *pick_zone(const Run *run)
{
    return &run->world->zones[scheduler_between(run->dice, 0, run->world->plan.zones - 1)];
}

static void stop_store(Zone *zone)
{
    guint duration = chaos_pick_duration(scheduler_of(zone));
    scheduler_note(scheduler_of(zone), zone->name, "LOSES ITS STORE for %u ms", duration);
    zone->store_down_until = scheduler_of(zone)->now + duration;
}

static void strike(const Run *run, Zone *zone)
{
    guint incident = scheduler_between(run->dice, 0, COMMON_INCIDENTS);
    if ((run->incidents & (1U << incident)) == 0 || !scheduler_chance(run->dice, 700))
        return;
    scheduler_run(run->dice, scheduler_between(run->dice, 0, 25 * run->world->plan.latency));
    Zone *victim = scheduler_chance(run->dice, 400) ? zone : pick_zone(run);
    if (incident == COMMON_INCIDENTS)
        stop_store(victim);
    else
        chaos_strike(victim, incident);
}

static void come_to_rest(Run *run)
{
    Faults faults = run->world->plan.faults;
    engines_finish(run->engines);
    run->world->plan.faults = faults;
    if (has(run, LOST_INDEX, 800))
        store_lose_index(pick_zone(run));
}

static void take_turn(Run *run)
{
    Zone *zone = pick_zone(run);
    zone->downtime = chaos_pick_duration(run->dice);
    g_autofree char *statement = pick_statement(run, zone);
    engines_submit(run->engines, zone, statement);
    strike(run, zone);
    scheduler_run(run->dice, chaos_pick_pause(run->world));
    if (scheduler_chance(run->dice, (run->traits & LOST_INDEX) != 0 ? 200 : 50))
        come_to_rest(run);
}

static Plan choose_plan(Scheduler *dice)
{
    Plan plan = chaos_choose_plan(dice);
    plan.zones = MIN(plan.zones, 4);
    plan.shared_storage = FALSE;
    plan.mirrors = plan.unchecked = TRUE;
    plan.log_limit = 0;
    plan.faults.call_late = 0;
    plan.faults.store_slow = chaos_rate(dice, 30);
    plan.faults.store_failed = chaos_rate(dice, 50);
    plan.faults.listing_paged = chaos_rate(dice, 600);
    plan.faults.index_failed = chaos_rate(dice, 60);
    plan.faults.files_stuck = chaos_rate(dice, 600);
    for (guint i = 0; i < plan.zones; i++)
        plan.stores[i] = scheduler_chance(dice, 500) ? STORE_S3 : STORE_HDFS;
    return plan;
}

static guint choose_traits(Scheduler *dice)
{
    guint traits = scheduler_chance(dice, 700) ? REPLACING : 0;
    for (guint trait = MOVES; trait <= LAST_TRAIT; trait <<= 1)
        traits |= scheduler_chance(dice, trait < DELTA ? 400 : 120) ? trait : 0;
    return traits;
}

World *file_chaos_run(guint64 seed, gboolean traced)
{
    Scheduler dice = {.random_state = seed};
    Plan plan = choose_plan(&dice);
    guint traits = choose_traits(&dice);
    if ((traits & LOST_INDEX) != 0) /* Only its index tells a zone which files a call has left. */
        plan.faults.files_stuck = 0;
    World *world = sim_new(&plan, scheduler_random(&dice), traced);
    g_autoptr(Engines) engines = engines_new(world);
    Run run = {world, &world->scheduler, engines, .traits = traits};
    run.tables = scheduler_between(&dice, 1, (run.traits & MOVES) != 0 ? 2 : 1);
    for (guint i = 0; i <= COMMON_INCIDENTS; i++)
        run.incidents |= scheduler_chance(&dice, 300) ? 1U << i : 0;
    if ((run.traits & LEFT_OUT) != 0) {
        sim_settle(world);
        world->plan.faults = plan.faults;
        engines_add_left_out_table(engines);
    }
    guint turns = scheduler_between(&dice, 4, scheduler_chance(&dice, 100) ? 40 : 14);
    for (guint i = 0; i < turns && world->scheduler.failure == NULL; i++)
        take_turn(&run);
    engines_finish(engines);
    return world;
}
