/* Shows a buffer to a driver's `put` as a store that has one file. */
#include "host/stores/from_memory.h"

#include "host/stores/file_transfer.h"
#include "host/stores/meter.h"

typedef struct {
    Store store;
    skep_bytes bytes;
    FileFacts facts;
} Memory;

static gboolean stat_file(Store *store, const Location *location G_GNUC_UNUSED, FileFacts *facts,
                          GError **error G_GNUC_UNUSED)
{
    *facts = ((const Memory *)store)->facts;
    return TRUE;
}

static gboolean read_file(Store *store, const Location *location G_GNUC_UNUSED, guint64 offset,
                          guint64 length, StoreBytesFn take, void *argument, GError **error)
{
    skep_bytes bytes = ((const Memory *)store)->bytes;
    return offset >= bytes.size || take(argument, (const char *)bytes.data + offset,
                                        MIN(length, bytes.size - offset), error);
}

gboolean write_from_memory(Store *target, Location *to, skep_bytes bytes, Meter *meter,
                           GError **error)
{
    Memory memory = {{.stat = stat_file, .read = read_file},
                     bytes,
                     {.bytes = bytes.size, .modified_ms = g_get_real_time() / 1000}};
    FileTransfer transfer = {&memory.store, target, to, to, .facts = memory.facts, .meter = meter};
    meter_begin(&transfer);
    transfer.is_placed = meter_check_running(meter, &transfer.error) &&
                         target->put(target, &transfer, &transfer.error);
    file_transfer_close_source(&transfer);
    g_autoptr(GPtrArray) placed = g_ptr_array_new();
    g_ptr_array_add(placed, &transfer);
    if (transfer.is_placed && target->commit != NULL)
        target->commit(target, placed);
    meter_end(&transfer);
    if (transfer.error != NULL)
        g_propagate_error(error, transfer.error);
    return transfer.error == NULL;
}
