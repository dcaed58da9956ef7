/* Calls a metastore on Hive 4's HTTP transport, with one POST each. Any thread. */
#pragma once

#include <glib.h>

#include "skep.h"

typedef struct HttpTransport HttpTransport;

/* Copies what it needs. */
HttpTransport *http_transport_new(const skep_connector_options *options,
                                  const GPtrArray *addresses);
void http_transport_free(HttpTransport *transport);

/* Ends as skep_connector.call does. With a NULL `user`, it names the process's own. Blocks. */
skep_status http_transport_call(HttpTransport *transport, const char *user, skep_bytes request,
                                guint32 timeout_ms, GBytes **reply, GError **error);
