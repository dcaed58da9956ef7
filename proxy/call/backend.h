/*
 * A backend is one client's own connection to the metastore. It is opened on demand, and the
 * client's set_ugi and settings are replayed on it first.
 */
#pragma once

#include "proxy/core/proxy.h"
#include "proxy/secure/secure_dial.h"
#include "proxy/secure/session.h"

typedef struct {
    Proxy *proxy;
    const Session *session;
    Stream stream;
    Reader reader;
    guint address;   /* An index into the metastores' addresses. */
    gboolean is_new; /* Set when it closes, so that the interpreter starts afresh. */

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
/*
 * Call it between calls. It closes a connection that the metastore has closed or has sent something
 * on, or whose SASL layer still keeps the memory of a large frame.
 */
void backend_check_idle(Backend *backend);
void backend_tick(Backend *backend);
/* Whether a metastore that has been silent for so long has hung: see watchdog.h. */
gboolean backend_is_hung(const Backend *backend, guint64 silent_ms);

/*
 * These two return FALSE with no error when they must wait. After an error, abandon the backend.
 * COMMON_PEER_LOST and COMMON_UNREACHABLE mean a fault that the client would have met without Skep.
 */
gboolean backend_open(Backend *backend, GError **error);
gboolean backend_read(Backend *backend, Fragment *fragment, GError **error);
