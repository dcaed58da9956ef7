/* Connects to the first of several addresses that accepts, without blocking. */
#pragma once

#include "common/socket.h"
#include "proxy/io/loop.h"

/* Servers that can stand in for each other. */
typedef struct {
    GPtrArray *addresses;
    guint preferred; /* The one to try first. */
    guint timeout_ms;
} Upstreams;

/* Makes later dials start after that address. */
void upstreams_avoid(Upstreams *upstreams, guint index);
const char *upstreams_name(const Upstreams *upstreams, guint index);
/* Whether any address takes a connection, which tells a failed login from an outage. Blocks. */
gboolean upstreams_are_listening(const Upstreams *upstreams);

typedef struct Dial Dial;

/* Gets a socket and the index of its address, or -1 and why each address failed. */
typedef void (*DialFn)(void *owner, int fd, guint index, const char *failures);

/* `done` is called on a later turn, and the dial is gone by then. */
Dial *dial_start(Loop *loop, Upstreams *upstreams, DialFn done, void *owner);
void dial_cancel(Dial *dial);
/* Call it now and then, so that an address which does not answer is given up. */
void dial_tick(Dial *dial);
