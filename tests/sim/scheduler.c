/* Runs the simulation's events in order of virtual time. */
#include "scheduler.h"

typedef struct {
    guint64 time;
    guint64 serial;
    const Gate *gate;
    Action action;
    void *data;
    GDestroyNotify release;
} Event;

static void free_event(void *data, G_GNUC_UNUSED void *unused)
{
    Event *event = data;
    if (event->release != NULL)
        event->release(event->data);
    g_free(event);
}

static int compare_events(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    const Event *left = a;
    const Event *right = b;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return left->serial < right->serial ? -1 : left->serial > right->serial;
}

void scheduler_init(Scheduler *scheduler, guint64 seed, gboolean traced)
{
    *scheduler = (Scheduler){
        .now = 1000,
        .random_state = seed,
        .events = g_sequence_new(NULL),
        .trace = traced ? g_string_new(NULL) : NULL,
    };
}

void scheduler_clear(Scheduler *scheduler)
{
    g_sequence_foreach(scheduler->events, free_event, NULL);
    g_sequence_free(scheduler->events);
    if (scheduler->trace != NULL)
        g_string_free(scheduler->trace, TRUE);
    g_free(scheduler->failure);
}

static void enqueue(Scheduler *scheduler, Event *event, guint64 time)
{
    event->time = time;
    event->serial = scheduler->serial++;
    g_sequence_insert_sorted(scheduler->events, event, compare_events, NULL);
}

void scheduler_add(Scheduler *scheduler, guint64 delay, const Gate *gate, Action action, void *data,
                   GDestroyNotify release)
{
    Event *event = g_new(Event, 1);
    *event = (Event){.gate = gate, .action = action, .data = data, .release = release};
    enqueue(scheduler, event, scheduler->now + delay);
}

gboolean scheduler_step(Scheduler *scheduler, guint64 deadline)
{
    if (scheduler->failure != NULL)
        return FALSE;
    GSequenceIter *first = g_sequence_get_begin_iter(scheduler->events);
    Event *event = g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
    if (event == NULL || event->time > deadline) {
        scheduler->now = MAX(scheduler->now, deadline);
        return FALSE;
    }
    g_sequence_remove(first);
    scheduler->now = event->time;
    const Gate *gate = event->gate;
    if (gate != NULL && !gate->closed && gate->held_until > scheduler->now) {
        enqueue(scheduler, event, gate->held_until);
        return TRUE;
    }
    if (gate == NULL || !gate->closed)
        event->action(event->data);
    free_event(event, NULL);
    return TRUE;
}

void scheduler_run(Scheduler *scheduler, guint64 duration)
{
    enum { MOST_EVENTS = 300000 };
    guint64 deadline = scheduler->now + duration;
    for (guint count = 0; scheduler_step(scheduler, deadline); count++) {
        if (count == MOST_EVENTS)
            scheduler_fail(scheduler, "progress: the zones are busy without end");
    }
}

/* SplitMix64, which unlike GRand is the same in every release and needs no set-up. */
guint64 scheduler_random(Scheduler *scheduler)
{
    guint64 bits = scheduler->random_state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

guint scheduler_between(Scheduler *scheduler, guint low, guint high)
{
    return low + (guint)(scheduler_random(scheduler) % ((guint64)high - low + 1));
}

gboolean scheduler_chance(Scheduler *scheduler, guint per_thousand)
{
    return scheduler_between(scheduler, 0, 999) < per_thousand;
}

void scheduler_note(Scheduler *scheduler, const char *who, const char *format, ...)
{
    if (scheduler->trace == NULL || scheduler->failure != NULL)
        return;
    g_string_append_printf(scheduler->trace, "%8.3f %-6s ", (double)scheduler->now / 1000, who);
    va_list values;
    va_start(values, format);
    g_string_append_vprintf(scheduler->trace, format, values);
    va_end(values);
    g_string_append_c(scheduler->trace, '\n');
}

void scheduler_fail(Scheduler *scheduler, const char *format, ...)
{
    if (scheduler->failure != NULL)
        return;
    va_list values;
    va_start(values, format);
    char *failure = g_strdup_vprintf(format, values);
    va_end(values);
    scheduler_note(scheduler, "FAILED", "%s", failure);
    scheduler->failure = failure;
}
