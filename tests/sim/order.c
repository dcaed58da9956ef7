/* Accepts, delays, repeats and loses proposals, and delivers the log. */
#include "order.h"

#include "base/base.h"
#include "wire/codec.h"

typedef struct {
    guint64 position;
    GBytes *bytes;
} LogEntry;

typedef struct {
    OrderReader *reader;
    guint64 id;
    GBytes *bytes;
    skep_status outcome;
} Proposed;

static void free_entry(void *data)
{
    g_bytes_unref(((LogEntry *)data)->bytes);
    g_free(data);
}

static void clear_proposed(void *data)
{
    g_bytes_unref(((Proposed *)data)->bytes);
}

static void release_proposed(void *data)
{
    g_rc_box_release_full(data, clear_proposed);
}

Order *order_new(Scheduler *scheduler, const Plan *plan)
{
    Order *order = g_new(Order, 1);
    *order = (Order){
        .scheduler = scheduler,
        .plan = plan,
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .readers = g_ptr_array_new(),
        .heartbeats = g_tree_new_full(compare_strings, NULL, NULL, (GDestroyNotify)g_bytes_unref)};
    return order;
}

void order_free(Order *order)
{
    g_ptr_array_unref(order->entries);
    g_ptr_array_unref(order->readers);
    g_tree_unref(order->heartbeats);
    g_bytes_unref(order->snapshot);
    g_free(order);
}

gboolean order_is_reachable(const OrderReader *reader)
{
    return reader->outage->until <= reader->order->scheduler->now;
}

static guint latency(const Order *order)
{
    return scheduler_between(order->scheduler, 0, order->plan->latency);
}

static const LogEntry *first_from(const Order *order, guint64 position)
{
    const LogEntry *found = NULL;
    for (guint i = order->entries->len; i > 0; i--) {
        const LogEntry *entry = order->entries->pdata[i - 1];
        if (entry->position < position)
            break;
        found = entry;
    }
    return found;
}

static void deliver(void *data);

static void schedule_delivery(OrderReader *reader, guint64 delay)
{
    if (reader->scheduled || reader->next == 0 || reader->next > reader->order->head)
        return;
    reader->scheduled = TRUE;
    scheduler_add(reader->order->scheduler, delay, reader->gate, deliver, reader, NULL);
}

static gboolean skips(OrderReader *reader, guint64 position)
{
    Skips *faults = reader->skips;
    if ((faults->countdown == 0 || --faults->countdown > 0) && position != faults->always &&
        !scheduler_chance(reader->order->scheduler, faults->chance))
        return FALSE;
    scheduler_note(reader->order->scheduler, reader->zone, "SKIPS #%" G_GUINT64_FORMAT, position);
    return faults->has_skipped = TRUE;
}

static void deliver_next(OrderReader *reader)
{
    Order *order = reader->order;
    Scheduler *scheduler = order->scheduler;
    if (reader->next <= order->trimmed) {
        scheduler_note(scheduler, reader->zone, "finds the log trimmed, and gets the snapshot");
        reader->next = 0;
        reader->api->engine_compacted(reader->engine, bytes_view(order->snapshot));
        return;
    }
    const LogEntry *entry = first_from(order, reader->next);
    if (entry == NULL)
        return;
    gboolean repeated = scheduler_chance(scheduler, order->plan->faults.redelivery);
    if (repeated)
        entry = first_from(order, entry->position - MIN(entry->position, 3));
    reader->next = MAX(reader->next, entry->position + 1);
    if (skips(reader, entry->position))
        return;
    scheduler_note(scheduler, reader->zone, "reads #%" G_GUINT64_FORMAT, entry->position);
    reader->api->engine_deliver(reader->engine, entry->position, bytes_view(entry->bytes),
                                order->head);
}

static void deliver(void *data)
{
    OrderReader *reader = data;
    reader->scheduled = FALSE;
    if (!order_is_reachable(reader)) {
        schedule_delivery(reader, MIN(reader->outage->until - reader->order->scheduler->now, 1000));
        return;
    }
    if (reader->next != 0)
        deliver_next(reader);
    schedule_delivery(reader, latency(reader->order) / 2);
}

void order_read_from(OrderReader *reader, guint64 position)
{
    if (!g_ptr_array_find(reader->order->readers, reader, NULL))
        g_ptr_array_add(reader->order->readers, reader);
    reader->next = MAX(position, 1);
    schedule_delivery(reader, latency(reader->order));
}

void order_pause(OrderReader *reader)
{
    reader->next = 0;
}

static void append(void *data)
{
    const Proposed *proposed = data;
    Order *order = proposed->reader->order;
    LogEntry *entry = g_new(LogEntry, 1);
    order->head +=
        scheduler_chance(order->scheduler, 100) ? scheduler_between(order->scheduler, 2, 5) : 1;
    *entry = (LogEntry){order->head, g_bytes_ref(proposed->bytes)};
    g_ptr_array_add(order->entries, entry);
    order->bytes += g_bytes_get_size(entry->bytes);
    scheduler_note(order->scheduler, "order",
                   "#%" G_GUINT64_FORMAT " is proposal %" G_GINT64_MODIFIER "x of %s, %zu bytes",
                   order->head, proposed->id, proposed->reader->zone,
                   g_bytes_get_size(entry->bytes));
    for (guint i = 0; i < order->readers->len; i++)
        schedule_delivery(order->readers->pdata[i], latency(order));
}

static void report(void *data)
{
    const Proposed *proposed = data;
    const OrderReader *reader = proposed->reader;
    if (proposed->outcome != SKEP_OK)
        scheduler_note(reader->order->scheduler, reader->zone,
                       "hears that proposal %" G_GINT64_MODIFIER "x %s", proposed->id,
                       proposed->outcome == SKEP_UNKNOWN ? "may have landed" : "will never land");
    reader->api->engine_proposed(reader->engine, proposed->id, proposed->outcome);
}

static void append_after(Proposed *proposed, guint delay)
{
    Order *order = proposed->reader->order;
    order->calm_from = MAX(order->calm_from, order->scheduler->now + delay);
    scheduler_add(order->scheduler, delay, NULL, append, g_rc_box_acquire(proposed),
                  release_proposed);
}

/* Settles what becomes of a proposal, and gives the delay until its engine hears of that. */
static guint decide(const Order *order, Proposed *proposed)
{
    Scheduler *scheduler = order->scheduler;
    const Faults *faults = &order->plan->faults;
    guint timeout = order->plan->options.order_timeout_ms;
    gboolean reachable = order_is_reachable(proposed->reader);
    if (scheduler_chance(scheduler, reachable ? faults->proposal_refused : 500)) {
        proposed->outcome = SKEP_UNAVAILABLE;
        return latency(order);
    }
    if (!reachable || scheduler_chance(scheduler, faults->proposal_unknown)) {
        proposed->outcome = SKEP_UNKNOWN;
        if (scheduler_chance(scheduler, reachable ? 600 : 100))
            append_after(proposed, scheduler_between(scheduler, 0,
                                                     scheduler_chance(scheduler, 500) ? 9 : 30000));
        return scheduler_between(scheduler, 0, timeout);
    }
    guint delay = scheduler_chance(scheduler, faults->proposal_delayed)
                      ? scheduler_between(scheduler, 0, 3 * timeout)
                      : latency(order);
    append_after(proposed, delay);
    if (scheduler_chance(scheduler, faults->proposal_doubled))
        append_after(proposed, scheduler_between(scheduler, 0,
                                                 scheduler_chance(scheduler, 500) ? 99 : 30000));
    return delay + latency(order);
}

void order_propose(OrderReader *reader, guint64 id, skep_bytes entry)
{
    Order *order = reader->order;
    if (entry.size > order->plan->max_entry_size)
        scheduler_fail(order->scheduler, "contract: %s proposes %zu bytes", reader->zone,
                       entry.size);
    Proposed *proposed = g_rc_box_new(Proposed);
    *proposed = (Proposed){reader, id, g_bytes_new(entry.data, entry.size), SKEP_OK};
    guint delay = decide(order, proposed);
    order->calm_from = MAX(order->calm_from, order->scheduler->now + delay);
    scheduler_add(order->scheduler, delay, reader->gate, report, proposed, release_proposed);
}

static void trim(Order *order, guint64 trim_before)
{
    guint limit = order->plan->log_limit;
    guint count = 0;
    for (; count < order->entries->len; count++) {
        const LogEntry *entry = order->entries->pdata[count];
        gboolean excess = limit > 0 && order->entries->len - count > limit;
        if (entry->position >= order->snapshot_position ||
            (entry->position >= trim_before && !excess))
            break;
        order->trimmed = entry->position;
        order->bytes -= g_bytes_get_size(entry->bytes);
    }
    g_ptr_array_remove_range(order->entries, 0, count);
}

void order_save_snapshot(Order *order, guint64 position, skep_bytes snapshot, guint64 trim_before)
{
    if (position > order->snapshot_position) {
        g_bytes_unref(order->snapshot);
        order->snapshot = g_bytes_new(snapshot.data, snapshot.size);
        order->snapshot_position = position;
    }
    trim(order, trim_before);
    scheduler_note(order->scheduler, "order",
                   "has a snapshot at #%" G_GUINT64_FORMAT
                   ", and is trimmed to #%" G_GUINT64_FORMAT,
                   order->snapshot_position, order->trimmed);
}
