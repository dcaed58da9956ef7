/* Sends the event log to one sink, in order and at least once, on a thread of its own. */
#pragma once

#include "host/events/sink.h"

typedef struct SinkWorker SinkWorker;

/* Borrows both for its life. A new sink starts with the next event. */
SinkWorker *sink_worker_start(Sink *sink, EventLog *log, GError **error);
/* Only once the log is closed. */
void sink_worker_stop(SinkWorker *worker);

/* {"name", "backlog", "delivered"}, and "error" while the sink fails. */
json_t *sink_worker_status(SinkWorker *worker);
