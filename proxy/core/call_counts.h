/* Counts the proxy's calls, for its metrics. */
#pragma once

#include "common/metrics.h"
#include "skep.h"

typedef struct {
    Latencies calls[SKEP_KIND_SECRET + 1][SKEP_ROUTE_REFUSE + 1];
    guint64 failures; /* The calls that the proxy itself had to answer with an error. */
} CallCounts;

/* `classified` is NULL for a call that streamed through. */
void call_counts_add_call(CallCounts *counts, const skep_call *classified, gint64 duration_us);
void call_counts_write(const CallCounts *counts, GString *text);
