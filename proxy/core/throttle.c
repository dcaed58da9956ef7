/* Suppresses repeated warnings. */
#include "proxy/core/throttle.h"

#include "common/log.h"

enum { MAX_WARNINGS_A_MINUTE = 100 };

struct Throttle {
    GHashTable *logged; /* Hashes of texts, which may be long. */
    guint left_out;
    gint64 minute_end;
};

Throttle *throttle_new(void)
{
    Throttle *throttle = g_new0(Throttle, 1);
    throttle->logged = g_hash_table_new(NULL, NULL);
    return throttle;
}

void throttle_free(Throttle *throttle)
{
    g_hash_table_unref(throttle->logged);
    g_free(throttle);
}

void throttle_warn(Throttle *throttle, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_size(throttle->logged) < MAX_WARNINGS_A_MINUTE &&
        g_hash_table_add(throttle->logged, GUINT_TO_POINTER(g_str_hash(text))))
        log_warning("%s", text);
    else
        throttle->left_out++;
}

void throttle_tick(Throttle *throttle, gint64 now)
{
    if (now < throttle->minute_end)
        return;
    if (throttle->left_out > 0)
        log_warning("%u more warnings in the last minute were left out", throttle->left_out);
    g_hash_table_remove_all(throttle->logged);
    throttle->left_out = 0;
    throttle->minute_end = now + G_TIME_SPAN_MINUTE;
}
