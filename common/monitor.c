/* Serves the metrics and health pages. */
#include "common/monitor.h"

#include "common/metrics.h"
#include "common/socket.h"

#define METRICS "/metrics"
#define LIVE "/health/live"
#define READY "/health/ready"

static enum MHD_Result send_text(struct MHD_Connection *connection, guint status, const char *text)
{
    return http_send(connection, status,
                     http_response("text/plain; version=0.0.4; charset=utf-8", text, strlen(text)));
}

static enum MHD_Result send_metrics(const Monitored *monitored, struct MHD_Connection *connection)
{
    g_autoptr(GString) text = g_string_new(NULL);
    metrics_declare(text, "skep_build_info", "gauge", "The release of this program.");
    metrics_sample(text, "skep_build_info", LABELS("release", SKEP_RELEASE), 1);
    monitored->write_metrics(monitored->context, text);
    return send_text(connection, MHD_HTTP_OK, text->str);
}

gboolean monitor_has_page(const char *method, const char *path)
{
    static const char *const paths[] = {METRICS, LIVE, READY, NULL};
    return (g_str_equal(method, MHD_HTTP_METHOD_GET) ||
            g_str_equal(method, MHD_HTTP_METHOD_HEAD)) &&
           g_strv_contains(paths, path);
}

enum MHD_Result monitor_respond(const Monitored *monitored, struct MHD_Connection *connection,
                                const char *path, gboolean has_token)
{
    if (!g_str_equal(path, METRICS)) {
        gboolean (*test)(void *) =
            g_str_equal(path, READY) ? monitored->is_ready : monitored->is_live;
        return test == NULL || test(monitored->context)
                   ? send_text(connection, MHD_HTTP_OK, "yes\n")
                   : send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "no\n");
    }
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    if (has_token || sockaddr_is_loopback(peer))
        return send_metrics(monitored, connection);
    return send_text(connection, MHD_HTTP_UNAUTHORIZED,
                     "From another machine, send the header 'Authorization: Bearer TOKEN'\n");
}
