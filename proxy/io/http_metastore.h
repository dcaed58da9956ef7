/*
 * Makes a metastore on Hive 4's HTTP transport look like one on a framed socket. A thread at the
 * socket's other end makes each call through the library's connector.
 */
#pragma once

#include "proxy/io/dial.h"
#include "skep.h"

typedef struct HttpMetastore HttpMetastore;

/* Takes `connector`. */
HttpMetastore *http_metastore_new(const skep_api *api, skep_connector *connector,
                                  const Upstreams *upstreams, guint timeout_ms);
/* Calls that are under way keep it alive. */
void http_metastore_unref(HttpMetastore *metastore);

/* A socket, or -1. */
int http_metastore_open(HttpMetastore *metastore, GError **error);
