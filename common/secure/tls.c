/* Runs OpenSSL on memory buffers. */
#include "common/secure/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "common/error.h"

#define SHARED_KEY_NAME "skep-link"

enum { SHARED_KEY_BYTES = 32, RECORD_BYTES = 16 << 10 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

struct TlsContext {
    gboolean is_server;
    char *cert_file, *key_file, *ca_file;
    guint8 shared_key[SHARED_KEY_BYTES];
    GMutex lock; /* Guards `current`. */
    SSL_CTX *current;
};

struct Tls {
    SSL *ssl;
    BIO *input, *output;
};

/* The first error in OpenSSL's queue is the cause of the others. */
static gboolean fail_with_cause(GError **error, const char *what, const char *subject)
{
    unsigned long code = ERR_get_error();
    const char *why =
        ERR_SYSTEM_ERROR(code) ? g_strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return FAIL(error, "%s%s: %s", what, subject, why != NULL ? why : "no reason given");
}

static SSL_CTX *new_ssl_context(gboolean is_server)
{
    SSL_CTX *made = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION);
    SSL_CTX_set_options(made, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(made, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(made, 0);
    SSL_CTX_set_verify(made, is_server ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    /* Or an encrypted key would make OpenSSL ask at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(made, (void *)"");
    return made;
}

static gboolean load_identity(SSL_CTX *made, const TlsContext *context, GError **error)
{
    if (SSL_CTX_use_certificate_chain_file(made, context->cert_file) != 1)
        return fail_with_cause(error, "cannot read a PEM certificate from ", context->cert_file);
    if (SSL_CTX_use_PrivateKey_file(made, context->key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(made) != 1)
        return fail_with_cause(error, "cannot read the certificate's unencrypted PEM key from ",
                               context->key_file);
    return TRUE;
}

static gboolean load_issuers(SSL_CTX *made, const TlsContext *context, GError **error)
{
    if (context->ca_file == NULL)
        return SSL_CTX_set_default_verify_paths(made) == 1 ||
               fail_with_cause(error, "cannot read the system's issuers", "");
    return SSL_CTX_load_verify_file(made, context->ca_file) == 1 ||
           fail_with_cause(error, "cannot read PEM certificates from ", context->ca_file);
}

gboolean tls_context_reload(TlsContext *context, GError **error)
{
    g_autoptr(SSL_CTX) made = new_ssl_context(context->is_server);
    if (!(context->is_server ? load_identity : load_issuers)(made, context, error))
        return FALSE;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&context->lock);
    SSL_CTX_free(context->current);
    context->current = g_steal_pointer(&made);
    return TRUE;
}

static TlsContext *context_new(gboolean is_server)
{
    TlsContext *context = g_new0(TlsContext, 1);
    context->is_server = is_server;
    g_mutex_init(&context->lock);
    return context;
}

TlsContext *tls_context_new_server(const char *cert_file, const char *key_file, GError **error)
{
    g_autoptr(TlsContext) context = context_new(TRUE);
    context->cert_file = g_strdup(cert_file);
    context->key_file = g_strdup(key_file);
    return tls_context_reload(context, error) ? g_steal_pointer(&context) : NULL;
}

TlsContext *tls_context_new_client(const char *ca_file, GError **error)
{
    g_autoptr(TlsContext) context = context_new(FALSE);
    context->ca_file = g_strdup(ca_file);
    return tls_context_reload(context, error) ? g_steal_pointer(&context) : NULL;
}

static unsigned give_key(SSL *ssl, const char *name G_GNUC_UNUSED, unsigned char *key,
                         unsigned room G_GNUC_UNUSED)
{
    const TlsContext *context = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    memcpy(key, context->shared_key, SHARED_KEY_BYTES);
    return SHARED_KEY_BYTES;
}

static unsigned name_and_give_key(SSL *ssl, const char *hint, char *name, unsigned name_room,
                                  unsigned char *key, unsigned room)
{
    g_strlcpy(name, SHARED_KEY_NAME, name_room);
    return give_key(ssl, hint, key, room);
}

/* The client trusts no issuer, so a server cannot get round the key by showing a certificate. */
TlsContext *tls_context_new_shared(const char *secret, gboolean is_server)
{
    TlsContext *context = context_new(is_server);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
    g_hmac_update(hmac, (const guchar *)SHARED_KEY_NAME, -1);
    g_hmac_get_digest(hmac, context->shared_key, &(gsize){SHARED_KEY_BYTES});
    SSL_CTX *made = context->current = new_ssl_context(is_server);
    SSL_CTX_set_app_data(made, context);
    SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256");
    if (is_server)
        SSL_CTX_set_psk_server_callback(made, give_key);
    else
        SSL_CTX_set_psk_client_callback(made, name_and_give_key);
    return context;
}

void tls_context_free(TlsContext *context)
{
    if (context == NULL)
        return;
    SSL_CTX_free(context->current);
    g_mutex_clear(&context->lock);
    g_free(context->cert_file);
    g_free(context->key_file);
    g_free(context->ca_file);
    g_free(context);
}

static void expect_host(SSL *ssl, const char *host)
{
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (SSL_set1_host(ssl, host) != 1)
        g_error("cannot ask TLS to verify a host's name");
    if (!g_hostname_is_ip_address(host))
        SSL_set_tlsext_host_name(ssl, host);
}

Tls *tls_new(TlsContext *context, const char *host)
{
    g_mutex_lock(&context->lock);
    SSL *ssl = SSL_new(context->current);
    g_mutex_unlock(&context->lock);
    Tls *tls = g_new(Tls, 1);
    *tls = (Tls){ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem())};
    SSL_set_bio(ssl, tls->input, tls->output);
    if (host != NULL)
        expect_host(ssl, host);
    if (context->is_server)
        SSL_set_accept_state(ssl);
    else
        SSL_connect(ssl);
    return tls;
}

void tls_free(Tls *tls)
{
    if (tls == NULL)
        return;
    SSL_free(tls->ssl);
    g_free(tls);
}

gboolean tls_is_ready(const Tls *tls)
{
    return SSL_is_init_finished(tls->ssl);
}

static gboolean check_read(const Tls *tls, int result, GError **error)
{
    int kind = SSL_get_error(tls->ssl, result);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_ZERO_RETURN)
        return TRUE;
    long verdict = SSL_get_verify_result(tls->ssl);
    if (verdict == X509_V_OK)
        return fail_with_cause(error, "TLS failed", "");
    ERR_clear_error();
    return FAIL(error, "its TLS certificate is refused: %s",
                X509_verify_cert_error_string(verdict));
}

/* A record at a time, as a memory BIO keeps the largest size that it has had. */
gboolean tls_receive(Tls *tls, skep_bytes wire, GByteArray *clear, GError **error)
{
    ERR_clear_error();
    for (gsize fed = 0; fed < wire.size; fed += RECORD_BYTES) {
        if (SSL_get_shutdown(tls->ssl) & SSL_RECEIVED_SHUTDOWN)
            return FAIL(error, "it sent more after ending TLS");
        BIO_write(tls->input, (const char *)wire.data + fed,
                  (int)MIN(wire.size - fed, RECORD_BYTES));
        guint8 record[RECORD_BYTES];
        int count = 0;
        while ((count = SSL_read(tls->ssl, record, sizeof record)) > 0)
            g_byte_array_append(clear, record, count);
        if (!check_read(tls, count, error))
            return FALSE;
    }
    return TRUE;
}

gboolean tls_send(Tls *tls, skep_bytes clear, GError **error)
{
    size_t written = 0;
    return SSL_write_ex(tls->ssl, clear.data, clear.size, &written) == 1 ||
           fail_with_cause(error, "TLS failed", "");
}

void tls_take_output(Tls *tls, GByteArray *wire)
{
    char *bytes = NULL;
    long size = BIO_get_mem_data(tls->output, &bytes);
    if (size <= 0)
        return;
    g_byte_array_append(wire, (const guint8 *)bytes, (guint)size);
    tls->output = BIO_new(BIO_s_mem());
    SSL_set0_wbio(tls->ssl, tls->output);
}
