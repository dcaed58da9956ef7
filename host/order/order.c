/* What the implementations of an order share. */
#include "host/order/order.h"

static void clear_entry(void *entry)
{
    g_bytes_unref(((OrderEntry *)entry)->bytes);
}

GArray *order_entries_new(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(OrderEntry));
    g_array_set_clear_func(entries, clear_entry);
    return entries;
}

void order_entries_add(GArray *entries, guint64 position, GBytes *bytes)
{
    OrderEntry entry = {position, bytes};
    g_array_append_val(entries, entry);
}

void order_free(Order *order)
{
    order->free(order);
}

gboolean order_check_position(guint64 position, guint64 floor, guint64 head, GError **error)
{
    if (position > head + 1)
        return HOST_FAIL(error, REPLACED,
                         "The log ends at position %" G_GUINT64_FORMAT
                         ", but this zone has read up to %" G_GUINT64_FORMAT
                         ": it was restored from an older copy",
                         head, position - 1);
    return position >= floor ||
           HOST_FAIL(error, COMPACTED, "The entries before %" G_GUINT64_FORMAT " were trimmed",
                     floor);
}
