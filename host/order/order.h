/*
 * An agreed order: one log of opaque entries that every zone reads and appends to.
 *
 * Every function blocks, for a bounded time but for `follow`, and several threads may call at once.
 * Errors are of host/base/error.h. tests/unit/host/conformance.c holds an order to this contract.
 */
#pragma once

#include <gio/gio.h>

#include "host/base/error.h"
#include "skep.h"

enum {
    ORDER_MAX_ENTRY_BYTES = 256 * 1024,
    ORDER_MAX_BATCH_BYTES = 1024 * 1024,
    ORDER_MAX_BATCH_ENTRIES = 256,
};

typedef struct {
    guint64 position; /* From 1, increasing, perhaps with gaps. */
    GBytes *bytes;
} OrderEntry;

/* An array of OrderEntry that owns their bytes. */
GArray *order_entries_new(void);
/* Takes `bytes`. */
void order_entries_add(GArray *entries, guint64 position, GBytes *bytes);
#define ORDER_ENTRY(entries, index) (&g_array_index(entries, OrderEntry, index))

/* Takes the next entries, at least one. `head` is the last position known. May block. */
typedef void (*OrderPageFn)(void *argument, GArray *entries, guint64 head);

typedef struct Order Order;

/* An implementation's own struct begins with this one. */
struct Order {
    const char *identity; /* Differs between any two logs. */

    /*
     * Appends a batch that is within the limits above, whole or not at all, with no other entry
     * in between. Fills in the positions. No entry lies between `*previous` and them; where that is
     * the position of the entry before, the host need not read them back. After any error but
     * UNKNOWN the batch never appears.
     */
    gboolean (*append)(Order *order, GArray *entries, guint64 *previous, GError **error);
    /*
     * Gives the entries from `position` on, once each and as they come, until `stop` is cancelled
     * (TRUE) or it fails: COMPACTED if some of them were trimmed, REPLACED if the log never got
     * as far as the position before.
     */
    gboolean (*follow)(Order *order, guint64 position, OrderPageFn function, void *argument,
                       GCancellable *stop, GError **error);
    /* The last position, or 0. It covers every append that returned before this call. */
    gboolean (*head)(Order *order, guint64 *head, GError **error);
    /* A number above any that it gave for that zone before. */
    gboolean (*next_incarnation)(Order *order, const char *zone, guint64 *incarnation,
                                 GError **error);
    /*
     * Stores a snapshot unless a later one is there. Then trims entries before `trim_before` and
     * those past the retention, at once or by the next calls, but none from the stored snapshot's
     * position on.
     */
    gboolean (*save_snapshot)(Order *order, guint64 position, GBytes *snapshot, guint64 trim_before,
                              GError **error);
    GBytes *(*load_snapshot)(Order *order, GError **error);
    /*
     * Gives each zone's last heartbeat, and then replaces that of `zone`. They are no entries, and
     * however many are sent, the order's storage stays bounded.
     */
    gboolean (*exchange_heartbeats)(Order *order, const char *zone, skep_bytes heartbeat,
                                    skep_record_fn record, void *argument, GError **error);
    void (*free)(Order *order);
};

void order_free(Order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Order, order_free)

/* For implementations of `follow`: checks `position` against the part of the log that is kept. */
gboolean order_check_position(guint64 position, guint64 floor, guint64 head, GError **error);
