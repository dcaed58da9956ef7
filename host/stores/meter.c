/* Counts bytes as they are copied, and makes live copies wait for their share of the limit. */
#include "host/stores/meter.h"

enum { NAP_US = 50 * 1000, BURST_US = 100 * 1000 };

void meter_begin(const FileTransfer *transfer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transfer->meter->lock);
    transfer->meter->progress.waiting_files++;
    transfer->meter->progress.waiting_bytes += transfer->facts.bytes;
}

void meter_end(const FileTransfer *transfer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transfer->meter->lock);
    CopyProgress *progress = &transfer->meter->progress;
    guint64 uncounted = transfer->facts.bytes - transfer->counted;
    progress->waiting_files--;
    progress->waiting_bytes -= uncounted;
    progress->partial_bytes -= transfer->counted;
    if (transfer->is_placed && transfer->error == NULL) {
        progress->files++;
        progress->bytes += uncounted;
    }
}

CopyProgress meter_read(Meter *meter)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter->lock);
    return meter->progress;
}

gboolean meter_check_running(const Meter *meter, GError **error)
{
    return !g_atomic_int_get(&meter->is_closed) ||
           STORE_FAIL(error, UNAVAILABLE, "the host is stopping");
}

gboolean file_transfer_is_limited(const FileTransfer *transfer)
{
    return transfer->is_live && transfer->meter->bytes_per_second != 0;
}

/* Gives the time until which the copy must wait. */
static gint64 add_bytes(FileTransfer *transfer, guint64 bytes)
{
    Meter *meter = transfer->meter;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&meter->lock);
    guint64 new_bytes = MIN(bytes, transfer->facts.bytes - transfer->counted);
    transfer->counted += new_bytes;
    meter->progress.bytes += new_bytes;
    meter->progress.partial_bytes += new_bytes;
    meter->progress.waiting_bytes -= new_bytes;
    if (!file_transfer_is_limited(transfer))
        return 0;
    meter->paid_until_us =
        MAX(meter->paid_until_us, g_get_monotonic_time() - BURST_US) +
        (gint64)((double)bytes * G_USEC_PER_SEC / (double)meter->bytes_per_second);
    return meter->paid_until_us;
}

gboolean file_transfer_count(FileTransfer *transfer, guint64 bytes, GError **error)
{
    gint64 until = add_bytes(transfer, bytes);
    while (meter_check_running(transfer->meter, error)) {
        gint64 left = until - g_get_monotonic_time();
        if (left <= 0)
            return TRUE;
        g_usleep(MIN(left, NAP_US));
    }
    return FALSE;
}
