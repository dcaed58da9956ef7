/* Counts calls by route, and writes the counts as metrics. */
#include "proxy/core/call_counts.h"

#define DURATIONS "skep_proxy_call_duration_seconds"
#define FAILURES "skep_proxy_call_failures_total"

void call_counts_add_call(CallCounts *counts, const skep_call *classified, gint64 duration_us)
{
    skep_kind kind = classified != NULL ? classified->kind : SKEP_KIND_READ;
    skep_route route = classified != NULL ? classified->route : SKEP_ROUTE_METASTORE;
    /* A newer library may know more of either. */
    if (route < G_N_ELEMENTS(counts->calls[0]))
        latencies_add(&counts->calls[kind < G_N_ELEMENTS(counts->calls) ? kind : 0][route],
                      duration_us);
}

void call_counts_write(const CallCounts *counts, GString *text)
{
    static const char *const kinds[] = {"unknown", "read", "write",       "local",
                                        "session", "lock", "transaction", "secret"};
    static const char *const routes[] = {"metastore", "host", "refused"};
    metrics_declare(text, DURATIONS, "histogram", "Calls, from their first byte to their reply.");
    for (guint kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        for (guint route = 0; route < G_N_ELEMENTS(routes); route++) {
            if (counts->calls[kind][route].count > 0)
                metrics_latencies(text, DURATIONS,
                                  LABELS("kind", kinds[kind], "route", routes[route]),
                                  &counts->calls[kind][route]);
        }
    }
    metrics_declare(text, FAILURES, "counter",
                    "Calls that were malformed, or that the metastore or host did not answer.");
    metrics_sample(text, FAILURES, NULL, (double)counts->failures);
}
