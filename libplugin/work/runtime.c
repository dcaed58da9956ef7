/* Writes to the host's log. */
#include "work/runtime.h"

void runtime_log_write(const Runtime *runtime, skep_log_level level, guint64 claim,
                       const char *format, ...)
{
    if (runtime->host.log == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    runtime->host.log(runtime->host.context, level, claim, message);
}
