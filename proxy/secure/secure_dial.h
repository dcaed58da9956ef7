/* Connects to a metastore with TLS or SASL. Unlike a Dial it may block, so a worker does it. */
#pragma once

#include "common/secure/login.h"
#include "proxy/io/dial.h"

typedef struct SecureDial SecureDial;

/*
 * Gets a connection and the index of its address; or NULL, why each address failed, and the code
 * COMMON_UNREACHABLE if none takes connections, COMMON_PEER_LOST if a login was cut off, or 0.
 */
typedef void (*SecureDialFn)(void *owner, Connection *connection, guint index, const char *failures,
                             int code);

/* Copies `identity`. `done` is called on a later turn, and the dial is gone by then. */
SecureDial *secure_dial_start(Loop *loop, Login *login, Upstreams *upstreams, Identity identity,
                              SecureDialFn done, void *owner);
void secure_dial_cancel(SecureDial *dial);
