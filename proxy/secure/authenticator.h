/* Authenticates the proxy's clients, and holds the keys with which it logs in to the metastore. */
#pragma once

#include "common/http_certificate.h"
#include "common/secure/login.h"
#include "common/settings.h"
#include "proxy/secure/seal.h"
#include "proxy/secure/session.h"
#include "proxy/secure/user_names.h"

typedef struct {
    const skep_api *api;
    skep_connector *connector; /* For what the proxy asks of the metastore on its own. */
    Login *login;
    gboolean secures_metastore; /* Connections to it need `login`. */

    TlsContext *tls;                   /* For clients, or NULL. */
    HttpCertificate *http_certificate; /* The same, if there is an HTTP port. */
    SaslTerms terms;
    gboolean takes_passwords;
    UserNames *names; /* NULL without Kerberos. */
    SealKey key;
} Authenticator;

Authenticator *authenticator_new(const skep_api *api, const Settings *settings, GError **error);
void authenticator_free(Authenticator *authenticator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Authenticator, authenticator_free)
/* Reads its files again, and logs how that went. */
void authenticator_reload(Authenticator *authenticator);

/* Whether every client must prove who it is. */
gboolean authenticator_authenticates(const Authenticator *authenticator);
/* For a new client. NULL if it needs none. */
Channel *authenticator_new_channel(Authenticator *authenticator);
/* Sets the session's user from a login. The metastore must still check a token or password. */
gboolean authenticator_identify(const Authenticator *authenticator, const Mechanism *login,
                                Session *session, GError **error);
