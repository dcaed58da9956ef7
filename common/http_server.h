/* What the programs' HTTP servers share. */
#pragma once

#include <glib.h>
#include <microhttpd.h>

/* The request's bearer token, or an empty text. */
char *http_dup_bearer(struct MHD_Connection *connection);

/* Copies `body`. Its headers forbid caching, and sniffing of the type. */
struct MHD_Response *http_response(const char *type, const void *body, gsize size);
/* Takes `response`. */
enum MHD_Result http_send(struct MHD_Connection *connection, guint status,
                          struct MHD_Response *response);
enum MHD_Result http_send_text(struct MHD_Connection *connection, guint status, const char *text);
