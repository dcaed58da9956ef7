/* Opens connections to a metastore, with the TLS and the login that it asks for. Any thread. */
#pragma once

#include "common/secure/connection.h"
#include "common/secure/kerberos.h"
#include "common/secure/token.h"
#include "common/socket.h"

/*
 * Gives a delegation token of `user`, as text, for the metastore at the index `address`. `refused`
 * is NULL, or a token that has just failed and must not be given again.
 */
typedef char *(*TokenSourceFn)(void *context, guint address, const char *user, const char *refused,
                               GError **error);

/* Whom a connection is for. With nothing set, for Skep itself. */
typedef struct {
    const char *user;
    const char *password; /* The user's own, to log in with. */
    const Token *token;   /* The user's own delegation token. */
} Identity;

typedef struct Login Login;

/* Copies what it needs of `options`. */
Login *login_new(const skep_connector_options *options, TokenSourceFn tokens, void *context,
                 GError **error);
void login_free(Login *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Login, login_free)

/* Without SASL, the metastore learns the user only from set_ugi. */
gboolean login_uses_sasl(const Login *login);
/* Borrows. NULL without a keytab. */
Kerberos *login_kerberos(const Login *login);
/* Reads the CA certificates again, and forgets its Kerberos tickets. */
gboolean login_reload(Login *login, GError **error);

/* Of Address: the options' `uris`. */
GPtrArray *login_addresses(const Login *login);
/* How long a new connection's first exchanges may take. */
guint32 login_handshake_timeout_ms(const Login *login);
/* Blocks. `timeout_ms` can only shorten its usual waits. */
Connection *login_open(Login *login, guint address, Identity identity, guint32 timeout_ms,
                       GError **error);
