/* Gathers proposals into batches, and appends them from a few threads. */
#include "host/order/proposer.h"

#include "common/log.h"

/* An append to a distant site is slow, so after a short wait the next one starts beside it. */
enum { APPEND_THREADS = 3, NEXT_APPEND_US = 10 * 1000 };

/*
 * The writers of a large batch come back one by one, and an append costs nearly as much for one
 * entry as for fifty. So the next batch waits for half as many: as long as an append, at most this.
 */
enum { MAX_LINGER_US = 5 * 1000 };

struct Proposer {
    Order *order;
    Loop *loop;
    Feed *feed;
    ProposedFn proposed;
    void *context;
    GThread *threads[APPEND_THREADS];
    GSource *turn_end;
    gint failing;

    GMutex lock; /* Guards what follows. */
    GCond changed;
    GQueue batches;
    guint under_way;
    gint64 last_began;
    guint awaited_entries;
    gint64 awaited_until;
    gboolean is_gathering; /* The loop's turn that began the oldest batch has not ended. */
    gboolean closing;
};

typedef struct {
    GArray *entries, *ids;
    gsize bytes;
    skep_status outcome;
    ProposedFn proposed;
    void *context;
} ProposalBatch;

static void report(void *argument)
{
    g_autofree ProposalBatch *batch = argument;
    for (guint i = 0; i < batch->ids->len; i++)
        batch->proposed(batch->context, g_array_index(batch->ids, guint64, i), batch->outcome);
    g_array_unref(batch->ids);
    g_array_unref(batch->entries);
}

static void finish(Proposer *proposer, ProposalBatch *batch, skep_status outcome)
{
    batch->outcome = outcome;
    loop_post(proposer->loop, report, batch);
}

static void refuse_waiting(Proposer *proposer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proposer->lock);
    while (!g_queue_is_empty(&proposer->batches))
        finish(proposer, g_queue_pop_head(&proposer->batches), SKEP_UNAVAILABLE);
}

static void append(Proposer *proposer, ProposalBatch *batch)
{
    g_autoptr(GError) error = NULL;
    guint64 previous = 0;
    if (proposer->order->append(proposer->order, batch->entries, &previous, &error)) {
        if (g_atomic_int_exchange(&proposer->failing, FALSE))
            log_info("The order takes entries again");
        feed_add_appended(proposer->feed, previous, batch->entries);
        finish(proposer, batch, SKEP_OK);
        return;
    }
    if (HOST_ERROR_IS(error, REPLACED))
        loop_fail(proposer->loop, error);
    else if (!g_atomic_int_exchange(&proposer->failing, TRUE))
        log_warning("Cannot append to the order: %s", error->message);
    finish(proposer, batch, HOST_ERROR_IS(error, UNKNOWN) ? SKEP_UNKNOWN : SKEP_UNAVAILABLE);
    /* Otherwise each would wait out the failures of all before it. */
    refuse_waiting(proposer);
}

static gint64 due_time(const Proposer *proposer, const ProposalBatch *batch)
{
    if (proposer->under_way > 0)
        return proposer->last_began + NEXT_APPEND_US;
    gboolean can_grow = proposer->batches.length == 1;
    return can_grow && batch->entries->len < proposer->awaited_entries ? proposer->awaited_until
                                                                       : 0;
}

/* Holds the lock, except while it waits. */
static ProposalBatch *next_batch(Proposer *proposer)
{
    while (!proposer->closing) {
        const ProposalBatch *oldest = g_queue_peek_head(&proposer->batches);
        if (oldest == NULL || proposer->is_gathering)
            g_cond_wait(&proposer->changed, &proposer->lock);
        else if (g_get_monotonic_time() < due_time(proposer, oldest))
            g_cond_wait_until(&proposer->changed, &proposer->lock, due_time(proposer, oldest));
        else
            return g_queue_pop_head(&proposer->batches);
    }
    /* The last turn may have ended a claim, which other zones would have to wait out. */
    return proposer->under_way == 0 ? g_queue_pop_head(&proposer->batches) : NULL;
}

static void *run(void *argument)
{
    Proposer *proposer = argument;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proposer->lock);
    for (ProposalBatch *batch; (batch = next_batch(proposer)) != NULL; proposer->under_way--) {
        guint entries = batch->entries->len;
        gint64 began = proposer->last_began = g_get_monotonic_time();
        proposer->under_way++;
        if (!g_queue_is_empty(&proposer->batches))
            g_cond_signal(&proposer->changed);
        g_mutex_unlock(&proposer->lock);
        append(proposer, batch);
        g_mutex_lock(&proposer->lock);
        gint64 ended = g_get_monotonic_time();
        proposer->awaited_entries = entries / 2;
        proposer->awaited_until = ended + MIN(ended - began, MAX_LINGER_US);
    }
    return NULL;
}

/* A turn often proposes many entries. Sent at once, its first would cost an append of its own. */
static void on_turn_end(void *argument)
{
    Proposer *proposer = argument;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proposer->lock);
    proposer->is_gathering = FALSE;
    g_cond_signal(&proposer->changed);
}

static ProposalBatch *batch_with_room(Proposer *proposer, gsize size)
{
    ProposalBatch *batch = g_queue_peek_tail(&proposer->batches);
    if (batch != NULL && batch->entries->len < ORDER_MAX_BATCH_ENTRIES &&
        batch->bytes + size <= ORDER_MAX_BATCH_BYTES)
        return batch;
    batch = g_new0(ProposalBatch, 1);
    batch->entries = order_entries_new();
    batch->ids = g_array_new(FALSE, FALSE, sizeof(guint64));
    batch->proposed = proposer->proposed;
    batch->context = proposer->context;
    proposer->is_gathering |= g_queue_is_empty(&proposer->batches);
    g_queue_push_tail(&proposer->batches, batch);
    g_source_set_ready_time(proposer->turn_end, 0);
    return batch;
}

void proposer_add(Proposer *proposer, guint64 id, skep_bytes entry)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&proposer->lock);
    ProposalBatch *batch = batch_with_room(proposer, entry.size);
    order_entries_add(batch->entries, 0, g_bytes_new(entry.data, entry.size));
    g_array_append_val(batch->ids, id);
    batch->bytes += entry.size;
    if (batch->entries->len == proposer->awaited_entries)
        g_source_set_ready_time(proposer->turn_end, 0);
}

Proposer *proposer_new(Order *order, Loop *loop, Feed *feed, ProposedFn proposed, void *context)
{
    Proposer *proposer = g_new(Proposer, 1);
    *proposer = (Proposer){order, loop, feed, proposed, .context = context};
    proposer->turn_end = loop_add_alarm(loop, on_turn_end, proposer);
    g_mutex_init(&proposer->lock);
    g_cond_init(&proposer->changed);
    for (guint i = 0; i < APPEND_THREADS; i++)
        proposer->threads[i] = g_thread_new("proposer", run, proposer);
    return proposer;
}

void proposer_free(Proposer *proposer)
{
    g_mutex_lock(&proposer->lock);
    proposer->closing = TRUE;
    g_cond_broadcast(&proposer->changed);
    g_mutex_unlock(&proposer->lock);
    for (guint i = 0; i < APPEND_THREADS; i++)
        g_thread_join(proposer->threads[i]);
    source_clear(&proposer->turn_end);
    g_cond_clear(&proposer->changed);
    g_mutex_clear(&proposer->lock);
    g_free(proposer);
}
