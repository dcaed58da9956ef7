/* One request and its reply, on a socket. Blocks. */
#pragma once

#include "common/secure/connection.h"
#include "wire/codec.h"

typedef struct {
    Connection *connection;
    skep_protocol protocol;
    gboolean framed;
    guint32 timeout_ms;
} Exchange;

/*
 * SKEP_OK with `*reply`, SKEP_UNAVAILABLE if the request did not leave whole, else SKEP_UNKNOWN.
 * After a failure the socket is of no further use.
 */
skep_status exchange_call(const Exchange *exchange, skep_bytes request, GBytes **reply,
                          GError **error);
/* Takes `arguments`. A reply that holds an exception is an error. */
Message *exchange_ask(const Exchange *exchange, const char *method, Value *arguments,
                      GError **error);
/* Gives a new connection its session: set_ugi, then setMetaConf for each setting. */
gboolean exchange_begin_session(const Exchange *exchange, const skep_session *session,
                                GError **error);
/* Whether the reply answers that request, by their headers. */
gboolean exchange_check_reply(skep_bytes request, skep_bytes reply, GError **error);
