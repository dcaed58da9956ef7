/* The certificate of an HTTPS server, which can be replaced while that runs. */
#pragma once

#include "common/http_server.h"

typedef struct HttpCertificate HttpCertificate;

/* The files are PEM. */
HttpCertificate *http_certificate_load(const char *cert_file, const char *key_file, GError **error);
/* For new connections. After a failure it stays as it was. */
gboolean http_certificate_reload(HttpCertificate *certificate, GError **error);
/* Only once its server has stopped. */
void http_certificate_free(HttpCertificate *certificate);

/* For MHD_OPTION_ARRAY, beside MHD_USE_TLS. With a NULL certificate there are none. */
const struct MHD_OptionItem *http_certificate_options(const HttpCertificate *certificate);
/* For each new connection of a server that sets MHD_OPTION_NOTIFY_CONNECTION after those. */
void http_certificate_present(const HttpCertificate *certificate,
                              struct MHD_Connection *connection);
