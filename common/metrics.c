/* Counts latencies in buckets, and formats samples. */
#include "common/metrics.h"

/* From a read on the same machine to a write of many partitions. */
static const gint64 BUCKET_LIMITS_US[LATENCY_BUCKETS] = {
    250,    500,    1000,    2500,    5000,    10000,    25000,    50000,    100000,
    250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000, 60000000, 300000000,
};

void latencies_add(Latencies *latencies, gint64 duration_us)
{
    guint bucket = 0;
    while (bucket < LATENCY_BUCKETS && duration_us > BUCKET_LIMITS_US[bucket])
        bucket++;
    if (bucket < LATENCY_BUCKETS)
        latencies->buckets[bucket]++;
    latencies->count++;
    latencies->total_us += (guint64)duration_us;
}

static void append_label(GString *labels, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(labels, "%s%s=\"%s\"", labels->len > 0 ? "," : "", name, escaped->str);
}

/* `limit` is that of a histogram's bucket, or NULL. */
static void append_line(GString *text, const char *name, const char *suffix,
                        const char *const *labels, const char *limit, double value)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (; labels != NULL && *labels != NULL; labels += 2)
        append_label(joined, labels[0], labels[1]);
    if (limit != NULL)
        append_label(joined, "le", limit);
    g_string_append_printf(text, "%s%s", name, suffix);
    if (joined->len > 0)
        g_string_append_printf(text, "{%s}", joined->str);
    g_string_append_printf(text, " %.15g\n", value);
}

void metrics_declare(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_sample(GString *text, const char *name, const char *const *labels, double value)
{
    append_line(text, name, "", labels, NULL, value);
}

void metrics_latencies(GString *text, const char *name, const char *const *labels,
                       const Latencies *latencies)
{
    guint64 so_far = 0;
    for (guint i = 0; i < LATENCY_BUCKETS; i++) {
        g_autofree char *limit =
            g_strdup_printf("%g", (double)BUCKET_LIMITS_US[i] / G_USEC_PER_SEC);
        so_far += latencies->buckets[i];
        append_line(text, name, "_bucket", labels, limit, (double)so_far);
    }
    append_line(text, name, "_bucket", labels, "+Inf", (double)latencies->count);
    append_line(text, name, "_sum", labels, NULL, (double)latencies->total_us / G_USEC_PER_SEC);
    append_line(text, name, "_count", labels, NULL, (double)latencies->count);
}

void metrics_gauge(GString *text, const char *name, const char *help, double value)
{
    metrics_declare(text, name, "gauge", help);
    metrics_sample(text, name, NULL, value);
}
