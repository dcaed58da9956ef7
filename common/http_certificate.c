/* Loads a server's certificate with GnuTLS, and gives it to each new connection. */
#include "common/http_certificate.h"

#include <gnutls/abstract.h>

#include "common/error.h"

#define VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct HttpCertificate {
    char *cert_file, *key_file;
    gnutls_certificate_credentials_t current; /* Atomic. */
    GPtrArray *all;                           /* Connections may still use the earlier ones. */
    struct MHD_OptionItem options[4];
};

gboolean http_certificate_reload(HttpCertificate *certificate, GError **error)
{
    gnutls_certificate_credentials_t read = NULL;
    gnutls_certificate_allocate_credentials(&read);
    int result = gnutls_certificate_set_x509_key_file(read, certificate->cert_file,
                                                      certificate->key_file, GNUTLS_X509_FMT_PEM);
    if (result < 0) {
        gnutls_certificate_free_credentials(read);
        return FAIL(error, "cannot read a PEM certificate from %s, and its key from %s: %s",
                    certificate->cert_file, certificate->key_file, gnutls_strerror(result));
    }
    g_ptr_array_add(certificate->all, read);
    g_atomic_pointer_set(&certificate->current, read);
    return TRUE;
}

/* The server's own credentials are fixed when it starts, so each connection is given ours. */
void http_certificate_present(const HttpCertificate *certificate, struct MHD_Connection *connection)
{
    gnutls_credentials_set(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session,
        GNUTLS_CRD_CERTIFICATE, g_atomic_pointer_get(&certificate->current));
}

static void on_connection(void *certificate, struct MHD_Connection *connection,
                          void **state G_GNUC_UNUSED, enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        http_certificate_present(certificate, connection);
}

/* libmicrohttpd starts only with a certificate or a callback for one. This is never called. */
static int give_none(void)
{
    return -1;
}

HttpCertificate *http_certificate_load(const char *cert_file, const char *key_file, GError **error)
{
    HttpCertificate *certificate = g_new(HttpCertificate, 1);
    *certificate = (HttpCertificate){
        .cert_file = g_strdup(cert_file),
        .key_file = g_strdup(key_file),
        .all = g_ptr_array_new_with_free_func((GDestroyNotify)gnutls_certificate_free_credentials),
        .options = {{MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, certificate},
                    {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)give_none},
                    {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)VERSIONS}},
    };
    if (!http_certificate_reload(certificate, error))
        g_clear_pointer(&certificate, http_certificate_free);
    return certificate;
}

void http_certificate_free(HttpCertificate *certificate)
{
    if (certificate == NULL)
        return;
    g_ptr_array_unref(certificate->all);
    g_free(certificate->cert_file);
    g_free(certificate->key_file);
    g_free(certificate);
}

const struct MHD_OptionItem *http_certificate_options(const HttpCertificate *certificate)
{
    static const struct MHD_OptionItem none = {MHD_OPTION_END, 0, NULL};
    return certificate != NULL ? certificate->options : &none;
}
