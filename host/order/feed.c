/* Reads the order into a bounded queue, which the loop's thread drains. */
#include "host/order/feed.h"

#include "common/log.h"

enum {
    MAX_QUEUED_BYTES = 4 * 1024 * 1024,
    ENTRIES_PER_TURN = 256,
    RETRY_US = 200 * 1000,
};

struct Feed {
    Order *order;
    Loop *loop;
    FeedSink sink;
    GSource *alarm;
    GThread *thread;
    gboolean paused;
    guint64 next_to_deliver;

    GMutex lock; /* Guards what follows. */
    GCond changed;
    GCancellable *reading; /* The present read, or NULL. */
    GQueue queue;          /* Of OrderEntry. */
    gsize queued_bytes;
    guint64 next_to_queue, head, delivered;
    OrderEntry last; /* The last that was queued. */
    /* A read has failed. The log may have been restored since, so `last` must be found again. */
    gboolean must_verify_last;
    GBytes *snapshot; /* To hand over after the queue. */
    gboolean closing;
};

/* One read from a position, which lasts until the next replaces it. */
typedef struct {
    Feed *feed;
    GCancellable *stop;
    gboolean warned;
} Read;

static gsize footprint(const OrderEntry *entry)
{
    return sizeof *entry + g_bytes_get_size(entry->bytes);
}

static void entry_free(void *entry)
{
    g_bytes_unref(((OrderEntry *)entry)->bytes);
    g_free(entry);
}

static void enqueue(Feed *feed, GArray *entries, guint64 head)
{
    feed->head = MAX(feed->head, head);
    for (guint i = 0; i < entries->len; i++) {
        const OrderEntry *entry = ORDER_ENTRY(entries, i);
        if (entry->position < feed->next_to_queue)
            continue;
        g_bytes_ref(entry->bytes);
        g_queue_push_tail(&feed->queue, g_memdup2(entry, sizeof *entry));
        feed->queued_bytes += footprint(entry);
        feed->next_to_queue = entry->position + 1;
        g_bytes_unref(feed->last.bytes);
        feed->last = (OrderEntry){entry->position, g_bytes_ref(entry->bytes)};
        g_source_set_ready_time(feed->alarm, 0);
    }
}

void feed_add_appended(Feed *feed, guint64 previous, GArray *entries)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&feed->lock);
    if (feed->reading != NULL && !feed->must_verify_last && previous < feed->next_to_queue &&
        feed->queued_bytes < MAX_QUEUED_BYTES)
        enqueue(feed, entries, ORDER_ENTRY(entries, entries->len - 1)->position);
}

static void end_read(Feed *feed)
{
    g_cancellable_cancel(feed->reading);
    g_clear_object(&feed->reading);
    g_cond_broadcast(&feed->changed);
}

static gboolean find_last_again(Feed *feed, const OrderEntry *found)
{
    feed->must_verify_last = FALSE;
    if (found->position == feed->last.position && g_bytes_equal(found->bytes, feed->last.bytes))
        return TRUE;
    g_autoptr(GError) error =
        g_error_new(HOST_ERROR, HOST_ERROR_REPLACED,
                    "Entry %" G_GUINT64_FORMAT " is no longer the one that this zone read: the log "
                    "was restored from an older copy",
                    feed->last.position);
    loop_fail(feed->loop, error);
    end_read(feed);
    return FALSE;
}

static void take_page(void *argument, GArray *entries, guint64 head)
{
    Read *read = argument;
    Feed *feed = read->feed;
    read->warned = FALSE;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&feed->lock);
    while (feed->reading == read->stop && feed->queued_bytes >= MAX_QUEUED_BYTES)
        g_cond_wait(&feed->changed, &feed->lock);
    if (feed->reading != read->stop)
        return;
    if (!feed->must_verify_last || find_last_again(feed, ORDER_ENTRY(entries, 0)))
        enqueue(feed, entries, head);
}

/* Follows until something ends it. If the entry that it needs was trimmed, gives the snapshot. */
static GBytes *follow(Read *read, guint64 position, GError **error)
{
    Order *order = read->feed->order;
    if (order->follow(order, position, take_page, read, read->stop, error) ||
        !HOST_ERROR_IS(*error, COMPACTED))
        return NULL;
    g_clear_error(error);
    return order->load_snapshot(order, error);
}

static void handle_error(Read *read, const GError *error)
{
    Feed *feed = read->feed;
    if (HOST_ERROR_IS(error, REPLACED)) {
        loop_fail(feed->loop, error);
        end_read(feed);
        return;
    }
    if (!read->warned)
        log_warning("Cannot read the order, and will keep trying: %s", error->message);
    read->warned = TRUE;
    feed->must_verify_last = feed->last.bytes != NULL;
    gint64 deadline = g_get_monotonic_time() + RETRY_US;
    while (feed->reading == read->stop && g_cond_wait_until(&feed->changed, &feed->lock, deadline))
        continue;
}

/* Holds the lock, except while it waits. */
static void run_read(Feed *feed)
{
    g_autoptr(GCancellable) stop = g_object_ref(feed->reading);
    Read read = {feed, stop, FALSE};
    while (feed->reading == stop) {
        guint64 position = feed->must_verify_last ? feed->last.position : feed->next_to_queue;
        g_autoptr(GError) error = NULL;
        g_mutex_unlock(&feed->lock);
        g_autoptr(GBytes) snapshot = follow(&read, position, &error);
        g_mutex_lock(&feed->lock);
        if (feed->reading != stop)
            return;
        if (error != NULL) {
            handle_error(&read, error);
        } else if (feed->next_to_queue != position) {
            feed->must_verify_last = FALSE; /* What it needs next may still be there. */
        } else {
            feed->snapshot = g_steal_pointer(&snapshot);
            end_read(feed);
            g_source_set_ready_time(feed->alarm, 0);
        }
    }
}

static void *run(void *argument)
{
    Feed *feed = argument;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&feed->lock);
    while (!feed->closing) {
        if (feed->reading != NULL)
            run_read(feed);
        else
            g_cond_wait(&feed->changed, &feed->lock);
    }
    return NULL;
}

/* Returns whether there may be more. */
static gboolean deliver_one(Feed *feed)
{
    g_mutex_lock(&feed->lock);
    OrderEntry *entry = g_queue_pop_head(&feed->queue);
    g_autoptr(GBytes) snapshot = entry == NULL ? g_steal_pointer(&feed->snapshot) : NULL;
    guint64 head = feed->head;
    if (entry != NULL) {
        feed->queued_bytes -= footprint(entry);
        feed->delivered = entry->position;
        g_cond_broadcast(&feed->changed);
    }
    g_mutex_unlock(&feed->lock);

    if (snapshot != NULL)
        feed->sink.compacted(feed->sink.context, snapshot);
    if (entry == NULL)
        return FALSE;
    feed->next_to_deliver = entry->position + 1;
    feed->sink.deliver(feed->sink.context, entry, head);
    entry_free(entry);
    return TRUE;
}

static void deliver(void *argument)
{
    Feed *feed = argument;
    for (int i = 0; i < ENTRIES_PER_TURN; i++)
        if (feed->paused || !deliver_one(feed))
            return;
    g_source_set_ready_time(feed->alarm, 0);
}

static void discard(Feed *feed)
{
    end_read(feed);
    g_queue_clear_full(&feed->queue, entry_free);
    feed->queued_bytes = 0;
    feed->must_verify_last = FALSE;
    g_clear_pointer(&feed->last.bytes, g_bytes_unref);
    g_clear_pointer(&feed->snapshot, g_bytes_unref);
}

void feed_read_from(Feed *feed, guint64 position)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&feed->lock);
    feed->paused = FALSE;
    position = MAX(position, 1);
    if (feed->reading != NULL && position == feed->next_to_deliver) {
        g_source_set_ready_time(feed->alarm, 0);
        return;
    }
    /* With gaps in positions, a restored log may go on past the last entry without having it. */
    GBytes *last = position == feed->last.position ? g_steal_pointer(&feed->last.bytes) : NULL;
    discard(feed);
    feed->last.bytes = last;
    feed->must_verify_last = last != NULL;
    feed->reading = g_cancellable_new();
    feed->next_to_deliver = feed->next_to_queue = position;
    feed->delivered = position - 1;
}

void feed_pause(Feed *feed)
{
    feed->paused = TRUE;
}

gboolean feed_wait(Feed *feed, guint64 position, gint64 deadline)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&feed->lock);
    while (feed->delivered < position)
        if (!g_cond_wait_until(&feed->changed, &feed->lock, deadline))
            return FALSE;
    return TRUE;
}

Feed *feed_new(Order *order, Loop *loop, const FeedSink *sink)
{
    Feed *feed = g_new(Feed, 1);
    *feed = (Feed){order, loop, *sink, .paused = TRUE};
    g_mutex_init(&feed->lock);
    g_cond_init(&feed->changed);
    feed->alarm = loop_add_alarm(loop, deliver, feed);
    feed->thread = g_thread_new("feed", run, feed);
    return feed;
}

void feed_free(Feed *feed)
{
    g_mutex_lock(&feed->lock);
    feed->closing = TRUE;
    discard(feed);
    g_mutex_unlock(&feed->lock);
    g_thread_join(feed->thread);
    source_clear(&feed->alarm);
    g_cond_clear(&feed->changed);
    g_mutex_clear(&feed->lock);
    g_free(feed);
}
