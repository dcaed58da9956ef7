/* Makes Iceberg commits, and checks that no acknowledged one is lost. */
#include "iceberg.h"

#include <string.h>

enum { POLL_MS = 20, MOST_SENDS = 3 };

typedef enum { FATE_OPEN, FATE_ACKNOWLEDGED, FATE_SEEN, FATE_REFUSED } Fate;

/* Commit N has the pointer ".../mN". The table starts at m0. */
typedef struct {
    Committers *committers;
    Zone *zone;
    guint number;
    guint base;
    const ClientWrite *write; /* Its latest send. */
    guint sends;
    Fate fate; /* What its client believes. */
} Commit;

struct Committers {
    World *world;
    GPtrArray *commits; /* By number. */
};

/* The number of the commit that the zone shows, or -1. */
static int shown_by(const Zone *zone)
{
    const Stored *table = model_table(zone->model, "sales", "ice");
    if (table == NULL)
        return -1;
    const Value *parameters = value_field(table->value, TBL_PARAMETERS);
    const char *pointer = value_lookup_text(parameters, "metadata_location");
    return (int)g_ascii_strtoll(strrchr(pointer, 'm') + 1, NULL, 10);
}

static gboolean is_in_chain(const Commit *commit, int head)
{
    const GPtrArray *commits = commit->committers->commits;
    while (head > (int)commit->number)
        head = (int)((const Commit *)commits->pdata[head])->base;
    return head == (int)commit->number;
}

static void follow_up(void *data);

static void send_commit(Commit *commit)
{
    g_autofree char *statement =
        g_strdup_printf("commit sales.ice m%u m%u", commit->base, commit->number);
    commit->write = commit->sends++ == 0 ? sim_submit(commit->zone, statement)
                                         : sim_resend(commit->zone, commit->write);
    scheduler_add(scheduler_of(commit->zone), POLL_MS, NULL, follow_up, commit, NULL);
}

/* A plain failure speaks only for its own send. "Modified" makes a client delete its files. */
static Fate judge(const Commit *commit)
{
    const ClientWrite *write = commit->write;
    if (write->succeeded)
        return FATE_ACKNOWLEDGED;
    gboolean failed = write->status != SKEP_OK && write->status != SKEP_UNKNOWN;
    if (strstr(write->error, "The table has been modified") || (failed && commit->sends == 1))
        return FATE_REFUSED;
    return is_in_chain(commit, shown_by(commit->zone)) ? FATE_SEEN : FATE_OPEN;
}

static void follow_up(void *data)
{
    static const char *const beliefs[] = {"unknown", "acknowledged", "seen", "refused"};
    Commit *commit = data;
    Scheduler *scheduler = scheduler_of(commit->zone);
    if (!commit->write->ended) {
        scheduler_add(scheduler, POLL_MS, NULL, follow_up, commit, NULL);
        return;
    }
    commit->fate = judge(commit);
    scheduler_note(scheduler, commit->zone->name, "m%u is %s", commit->number,
                   beliefs[commit->fate]);
    if (commit->fate == FATE_OPEN && commit->sends < MOST_SENDS && scheduler_chance(scheduler, 600))
        send_commit(commit);
}

Committers *committers_new(World *world)
{
    Committers *committers = g_new(Committers, 1);
    *committers = (Committers){world, g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(committers->commits, g_new0(Commit, 1));
    Faults faults = world->plan.faults;
    world->plan.faults = (Faults){0};
    if (!sim_write(world->zones, "create sales.ice +external +elsewhere +iceberg")->succeeded)
        scheduler_fail(&world->scheduler, "progress: the Iceberg table cannot be made");
    world->plan.faults = faults;
    return committers;
}

void committers_free(Committers *committers)
{
    g_ptr_array_unref(committers->commits);
    g_free(committers);
}

void committers_commit(Committers *committers, Zone *zone)
{
    int base = shown_by(zone);
    if (base < 0)
        return;
    Commit *commit = g_new(Commit, 1);
    *commit = (Commit){.committers = committers,
                       .zone = zone,
                       .number = committers->commits->len,
                       .base = (guint)base};
    g_ptr_array_add(committers->commits, commit);
    send_commit(commit);
}

static void verify_zone(const Committers *committers, const Zone *zone, int head)
{
    if (shown_by(zone) != head)
        scheduler_fail(scheduler_of(zone), "promise 7: %s ends at m%d, and another zone at m%d",
                       zone->name, shown_by(zone), head);
    for (guint i = 1; i < committers->commits->len; i++) {
        const Commit *commit = committers->commits->pdata[i];
        if (commit->fate == FATE_OPEN ||
            is_in_chain(commit, head) != (commit->fate == FATE_REFUSED))
            continue;
        scheduler_fail(scheduler_of(zone), "promise 7: m%u %s", i,
                       commit->fate == FATE_REFUSED ? "was refused, yet is in the table"
                       : commit->fate == FATE_SEEN  ? "was seen by its client, yet is lost"
                                                    : "was acknowledged, yet is lost");
    }
}

void committers_verify(Committers *committers)
{
    const Zone *first = NULL;
    for (guint i = 0; i < committers->world->plan.zones; i++) {
        const Zone *zone = &committers->world->zones[i];
        if (zone->left)
            continue;
        first = first != NULL ? first : zone;
        verify_zone(committers, zone, shown_by(first));
    }
}
