/* Reads bearer tokens and sends responses, with libmicrohttpd. */
#include "common/http_server.h"

char *http_dup_bearer(struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *value =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    gboolean is_bearer = value != NULL && g_ascii_strncasecmp(value, scheme, strlen(scheme)) == 0;
    return g_strstrip(g_strdup(is_bearer ? value + strlen(scheme) : ""));
}

struct MHD_Response *http_response(const char *type, const void *body, gsize size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

enum MHD_Result http_send(struct MHD_Connection *connection, guint status,
                          struct MHD_Response *response)
{
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result http_send_text(struct MHD_Connection *connection, guint status, const char *text)
{
    return http_send(connection, status, http_response("text/plain", text, strlen(text)));
}
