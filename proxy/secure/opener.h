/* What a dial is to a plain metastore: connects and logs in, on a worker, as that may block. */
#pragma once

#include "common/secure/login.h"
#include "proxy/io/dial.h"

typedef struct Opener Opener;

/*
 * Gets a connection and the index of its address; or NULL, why each address failed, and the code
 * COMMON_UNREACHABLE if none takes connections, COMMON_PEER_LOST if a login was cut off, or 0.
 */
typedef void (*OpenerFn)(void *owner, Connection *connection, guint index, const char *failures,
                         int code);

/* Copies `identity`. `done` is called on a later turn, and the opener is gone by then. */
Opener *opener_start(Loop *loop, Login *login, Targets *targets, Identity identity, OpenerFn done,
                     void *owner);
void opener_cancel(Opener *opener);
