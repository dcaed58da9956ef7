/* Counts what the host copies, and holds live copies to one limit. Threads may share one. */
#pragma once

#include "host/stores/progress.h"
#include "host/stores/store.h"

struct Meter {
    guint64 bytes_per_second; /* 0: no limit. */
    GCancellable *stop;       /* The drivers' too. */
    gboolean is_closed;       /* To copies alone. Atomic. */

    GMutex lock; /* Guards what follows. */
    CopyProgress progress;
    gint64 paid_until_us; /* When the limit will have allowed all live bytes so far. */
};

/* Each copy is begun and ended once. file_transfer_count comes between. */
void meter_begin(const FileTransfer *transfer);
void meter_end(const FileTransfer *transfer);
CopyProgress meter_read(Meter *meter);
/* Fails once the host is stopping. */
gboolean meter_check_running(const Meter *meter, GError **error);
