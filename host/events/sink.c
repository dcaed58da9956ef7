/* What the sinks share: their HTTP client. */
#include "host/events/sink.h"

static gboolean is_cancelled(void *sink)
{
    return event_log_is_closed(((Sink *)sink)->log);
}

HttpClient *sink_client_new(Sink *sink, const Settings *settings)
{
    g_autofree char *ca_file = settings_dup_path(settings, "skep.events.ca.file");
    return external_client_new(
        (HttpOptions){.ca_file = ca_file,
                      .timeout_ms = settings_number(settings, "skep.events.timeout.ms"),
                      .is_cancelled = is_cancelled,
                      .argument = sink});
}
