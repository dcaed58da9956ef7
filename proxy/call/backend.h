/* One client's connection to the metastore, opened when needed and given the client's session. */
#pragma once

#include "proxy/core/proxy.h"
#include "proxy/secure/secure_dial.h"
#include "proxy/secure/session.h"

typedef struct {
    Proxy *proxy;
    const Session *session;
    Stream stream;
    Reader reader;
    guint address;
    gboolean is_new; /* It may reach another metastore than before. Its user clears this. */

    /* While it is being opened. */
    Dial *dial;
    SecureDial *secure_dial; /* In place of a dial, with TLS or SASL. */
    GError *open_failure;
    guint replayed;
    GByteArray *replay_reply; /* Set while a request of the session awaits its reply. */
} Backend;

/* `ready` is called whenever the backend may be able to go on. */
void backend_init(Backend *backend, Proxy *proxy, const Session *session, LoopFn ready,
                  void *owner);
/* It can be opened again. */
void backend_close(Backend *backend);
/* Closes it after a fault, and makes new connections prefer another metastore. */
void backend_abandon(Backend *backend);
/* Between calls: lets go of a connection that the metastore has closed or spoken on, or a swollen
 * one. */
void backend_check_idle(Backend *backend);
void backend_tick(Backend *backend);
/* As watchdog_finds_hung. */
gboolean backend_is_hung(const Backend *backend, guint64 silent_ms);

/*
 * With these two, FALSE and no error means not yet. After an error, abandon the backend. The codes
 * COMMON_PEER_LOST and COMMON_UNREACHABLE are for faults that a client would also meet directly.
 */
gboolean backend_open(Backend *backend, GError **error);
gboolean backend_read(Backend *backend, Fragment *fragment, GError **error);
