/* Follows an order on a thread of its own, and hands the entries to the loop's thread. */
#pragma once

#include "host/base/loop.h"
#include "host/order/order.h"

typedef struct Feed Feed;

/* Called on the loop's thread, and never from within a feed_* function. */
typedef struct {
    void *context;
    void (*deliver)(void *context, const OrderEntry *entry, guint64 head);
    void (*compacted)(void *context, GBytes *snapshot);
} FeedSink;

/* It starts paused. If the log turns out to be replaced, it fails the loop. */
Feed *feed_new(Order *order, Loop *loop, const FeedSink *sink);
void feed_free(Feed *feed);

/* On the loop's thread. */
void feed_read_from(Feed *feed, guint64 position);
void feed_pause(Feed *feed);

/* Any thread: entries just appended after `previous`, which then need not be read back. */
void feed_add_appended(Feed *feed, guint64 previous, GArray *entries);
/* Any other thread: waits until all up to `position` is delivered. FALSE at the deadline. */
gboolean feed_wait(Feed *feed, guint64 position, gint64 deadline);
