/* Chooses how to log in to a metastore, and retries with a fresh ticket or token. */
#include "common/secure/login.h"

#include "common/error.h"
#include "common/secure/digest.h"
#include "common/secure/gssapi.h"
#include "common/secure/plain.h"

#define DEFAULT_SERVICE "hive"

enum {
    DEFAULT_CONNECT_TIMEOUT_MS = 3000,
    DEFAULT_MAX_FRAME_BYTES = 256 << 20,
    /* A metastore that has just started accepts at once, but is slow over its first call. */
    HANDSHAKE_TIMEOUT_FACTOR = 5,
};

struct Login {
    GPtrArray *addresses;
    guint32 connect_timeout_ms;
    TlsContext *tls;
    SaslTerms terms;
    Kerberos *kerberos;
    char *service;
    char *user, *password;
    TokenSourceFn tokens;
    void *context;
};

static gboolean check_options(const skep_connector_options *options, GError **error)
{
    if ((options->keytab == NULL) != (options->principal == NULL))
        return FAIL(error, "a keytab and a principal go together");
    if (options->password != NULL && (options->user == NULL || options->keytab != NULL))
        return FAIL(error, "a password needs a user, and no keytab");
    if (options->protection > SKEP_PROTECTION_PRIVACY ||
        (options->protection != SKEP_PROTECTION_AUTHENTICATION && options->keytab == NULL))
        return FAIL(error, "integrity and privacy need Kerberos");
    if (options->framed && (options->keytab != NULL || options->password != NULL))
        return FAIL(error, "a metastore with SASL does not use the framed transport");
    if (options->http_path != NULL && (options->keytab != NULL || options->password != NULL))
        return FAIL(error, "a metastore on the HTTP transport has no SASL");
    return options->tls || options->tls_ca_file == NULL ||
           FAIL(error, "a file of issuers is named, but TLS is off");
}

Login *login_new(const skep_connector_options *options, TokenSourceFn tokens, void *context,
                 GError **error)
{
    g_autoptr(Login) login = g_new(Login, 1);
    *login = (Login){
        .addresses = address_parse_list(options->uris ?: "", "thrift", error),
        .connect_timeout_ms = options->connect_timeout_ms ?: DEFAULT_CONNECT_TIMEOUT_MS,
        .terms = {options->protection, options->max_frame_bytes ?: DEFAULT_MAX_FRAME_BYTES},
        .service = g_strdup(options->service_principal ?: DEFAULT_SERVICE),
        .user = g_strdup(options->user),
        .password = g_strdup(options->password),
        .tokens = tokens,
        .context = context,
    };
    g_prefix_error(error, "uris: ");
    if (login->addresses == NULL || !check_options(options, error) ||
        (options->tls && !(login->tls = tls_context_new_client(options->tls_ca_file, error))) ||
        (options->keytab != NULL &&
         !(login->kerberos = kerberos_new(options->principal, options->keytab, error))))
        return NULL;
    return g_steal_pointer(&login);
}

void login_free(Login *login)
{
    if (login == NULL)
        return;
    g_clear_pointer(&login->addresses, g_ptr_array_unref);
    tls_context_free(login->tls);
    kerberos_free(login->kerberos);
    g_free(login->service);
    g_free(login->user);
    g_free(login->password);
    g_free(login);
}

gboolean login_uses_sasl(const Login *login)
{
    return login->kerberos != NULL || login->password != NULL;
}

Kerberos *login_kerberos(const Login *login)
{
    return login->kerberos;
}

GPtrArray *login_addresses(const Login *login)
{
    return login->addresses;
}

guint32 login_handshake_timeout_ms(const Login *login)
{
    return (guint32)MIN((guint64)login->connect_timeout_ms * HANDSHAKE_TIMEOUT_FACTOR, G_MAXUINT32);
}

gboolean login_reload(Login *login, GError **error)
{
    gboolean has_keys = login->kerberos == NULL || kerberos_check_keytab(login->kerberos, error);
    if (login->kerberos != NULL && has_keys)
        kerberos_forget_tickets(login->kerberos);
    return (login->tls == NULL || tls_context_reload(login->tls, has_keys ? error : NULL)) &&
           has_keys;
}

/* One try. */
typedef struct {
    Login *login;
    const Address *address;
    guint32 timeout_ms;
    gboolean refused; /* The metastore was there, and the handshake failed: try other secrets. */
} Attempt;

/* Takes `mechanism`, which may be NULL. */
static Connection *open_with(Attempt *attempt, Mechanism *mechanism, GError **error)
{
    const Login *login = attempt->login;
    Channel *channel = channel_new(
        login->tls != NULL ? tls_new(login->tls, attempt->address->host) : NULL,
        mechanism != NULL ? sasl_layer_new_client(mechanism, login->terms.max_frame_bytes) : NULL);
    guint32 connect_ms = MIN(login->connect_timeout_ms, attempt->timeout_ms);
    g_autoptr(Connection) connection =
        connection_new(socket_connect(attempt->address, connect_ms, error), channel);
    if (connection->fd < 0)
        return NULL;
    gint64 wait_ms = MIN(login_handshake_timeout_ms(login), attempt->timeout_ms);
    GError *failure = NULL;
    if (connection_shake_hands(connection, g_get_monotonic_time() + wait_ms * 1000, &failure))
        return g_steal_pointer(&connection);
    attempt->refused = failure->code != COMMON_TIMED_OUT;
    g_propagate_error(error, failure);
    return NULL;
}

static Connection *open_with_ticket(Attempt *attempt, GError **error)
{
    const Login *login = attempt->login;
    g_autofree char *service = kerberos_expand(login->service, attempt->address->host);
    return open_with(attempt, gssapi_client_new(login->kerberos, service, login->terms.least),
                     error);
}

/* A ticket may be for a key that the metastore has since replaced. */
static Connection *open_as_principal(Attempt *attempt, GError **error)
{
    Connection *connection = open_with_ticket(attempt, error);
    if (!attempt->refused)
        return connection;
    g_clear_error(error);
    kerberos_forget_tickets(attempt->login->kerberos);
    return open_with_ticket(attempt, error);
}

static Connection *open_with_token(Attempt *attempt, const char *text, GError **error)
{
    g_autoptr(Token) token = token_decode(text);
    if (token != NULL)
        return open_with(attempt, digest_client_new(token, attempt->login->terms), error);
    return FAIL_NULL(error, "it gave a malformed delegation token");
}

/* A token may have expired, or the metastore may have restarted and forgotten it. */
static Connection *open_as_user(Attempt *attempt, guint address, const char *user, GError **error)
{
    const Login *login = attempt->login;
    g_autofree char *usual = login->tokens(login->context, address, user, NULL, error);
    Connection *connection = usual != NULL ? open_with_token(attempt, usual, error) : NULL;
    if (!attempt->refused)
        return connection;
    g_clear_error(error);
    g_autofree char *fresh = login->tokens(login->context, address, user, usual, error);
    return fresh != NULL ? open_with_token(attempt, fresh, error) : NULL;
}

Connection *login_open(Login *login, guint address, Identity identity, guint32 timeout_ms,
                       GError **error)
{
    Attempt attempt = {login, login->addresses->pdata[address], timeout_ms, FALSE};
    if (!login_uses_sasl(login))
        return open_with(&attempt, NULL, error);
    if (identity.token != NULL)
        return open_with(&attempt, digest_client_new(identity.token, login->terms), error);
    if (identity.password != NULL && login->tls == NULL &&
        login->terms.least != SKEP_PROTECTION_AUTHENTICATION)
        return FAIL_NULL(error,
                         "without TLS, a login by password cannot have the %s that is demanded",
                         protection_name(login->terms.least));
    if (identity.password != NULL)
        return open_with(&attempt, plain_client_new(identity.user, identity.password), error);
    if (login->kerberos == NULL)
        return open_with(&attempt, plain_client_new(login->user, login->password), error);
    return identity.user != NULL ? open_as_user(&attempt, address, identity.user, error)
                                 : open_as_principal(&attempt, error);
}
