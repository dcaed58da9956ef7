/* Takes a new client through its TLS and SASL handshakes. */
#pragma once

#include "proxy/call/call.h"

typedef enum { HANDSHAKE_WAITING, HANDSHAKE_GRANTED, HANDSHAKE_REFUSED } Handshake;

/* Call it whenever the client or its backend may be able to go on. It logs a refusal. */
Handshake handshake_advance(Caller *caller);
