/* TLS as a transformation of bytes. It does no I/O. */
#pragma once

#include <glib.h>

#include "skep.h"

/* The certificates and keys of one kind of connection. Threads may share it. */
typedef struct TlsContext TlsContext;

/* The files are PEM. */
TlsContext *tls_context_new_server(const char *cert_file, const char *key_file, GError **error);
/* With a NULL `ca_file`, it trusts the system's issuers. */
TlsContext *tls_context_new_client(const char *ca_file, GError **error);
/* Without certificates: each end proves that it knows `secret`, which never travels. */
TlsContext *tls_context_new_shared(const char *secret, gboolean is_server);
/* Reads its files again, for new connections. After a failure it goes on as it was. */
gboolean tls_context_reload(TlsContext *context, GError **error);
void tls_context_free(TlsContext *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsContext, tls_context_free)

typedef struct Tls Tls;

/* The server's certificate must name `host`, which is NULL for any end but a client with a CA. */
Tls *tls_new(TlsContext *context, const char *host);
void tls_free(Tls *tls);

gboolean tls_is_ready(const Tls *tls);
/* Appends what `wire` decrypts to. */
gboolean tls_receive(Tls *tls, skep_bytes wire, GByteArray *clear, GError **error);
/* Only once it is ready. */
gboolean tls_send(Tls *tls, skep_bytes clear, GError **error);
/* Appends what must go to the peer. Any other function may have left some. */
void tls_take_output(Tls *tls, GByteArray *wire);
