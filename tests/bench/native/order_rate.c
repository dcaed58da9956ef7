/*
 * Usage: order-rate SETTINGS_FILE MILLISECONDS
 * Appends batches to the order that the settings name, and prints the entries per second.
 */
#include <stdio.h>
#include <stdlib.h>

#include "storage.h"

enum { BATCH_ENTRIES = 100, ENTRY_BYTES = 1024 };

int main(int argc, char **argv)
{
    require(argc == 3, "usage: order-rate SETTINGS MILLISECONDS");
    g_autoptr(GError) error = NULL;
    const Storage *storage = open_storage(argv[1], loop_new());

    g_autoptr(GArray) batch = order_entries_new();
    for (int i = 0; i < BATCH_ENTRIES; i++)
        order_entries_add(batch, 0, g_bytes_new_take(g_malloc0(ENTRY_BYTES), ENTRY_BYTES));
    gint64 started = now_ns();
    gint64 entries = 0;
    for (; now_ns() - started < number_from(argv[2]) * G_GINT64_CONSTANT(1000000);
         entries += BATCH_ENTRIES) {
        guint64 previous = 0;
        storage->order->append(storage->order, batch, &previous, &error);
        require_no_error(error);
    }
    printf("%f\n", 1e9 * (double)entries / (double)(now_ns() - started));
    return EXIT_SUCCESS;
}
