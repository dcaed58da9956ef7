/* Loads the proxy's keys and certificates, and identifies each client. */
#include "proxy/secure/authenticator.h"

#include "common/connector_options.h"
#include "common/error.h"
#include "common/log.h"
#include "common/secure/digest.h"
#include "common/secure/gssapi.h"
#include "common/secure/plain.h"

#define CERTIFICATE "skep.proxy.tls.cert.file"
#define KEY "skep.proxy.tls.key.file"
#define NAME_RULES "hadoop.security.auth_to_local"
#define PROTECTION "skep.proxy.protection.min"
#define PASSWORDS "skep.proxy.allow.passwords"
#define SECRET "skep.link.token.file"
#define KEYTAB "live.hive.proxy.keytab"

enum { WRAPPING_BYTES = 1024 }; /* More than any mechanism adds to a frame. */

static char *fetch_token(void *context, guint address, const char *user, const char *refused,
                         GError **error)
{
    const Authenticator *authenticator = context;
    char *token = NULL;
    char *why = NULL;
    skep_status status = authenticator->api->connector_token(authenticator->connector, address,
                                                             user, refused, &token, &why);
    if (status != SKEP_OK)
        (void)FAIL_AS(error, status == SKEP_UNKNOWN ? COMMON_PEER_LOST : 0, "%s", why);
    char *copy = g_strdup(token);
    authenticator->api->release(token);
    authenticator->api->release(why);
    return copy;
}

static gboolean prepare_metastore_side(Authenticator *authenticator, const Settings *settings,
                                       GError **error)
{
    g_autoptr(skep_connector_options) options = connector_options_read(settings, error);
    if (options == NULL ||
        (authenticator->login = login_new(options, fetch_token, authenticator, error)) == NULL)
        return FALSE;
    authenticator->secures_metastore = options->tls || login_uses_sasl(authenticator->login);
    authenticator->takes_passwords =
        options->password != NULL || settings_flag(settings, PASSWORDS);
    char *why = NULL;
    if (authenticator->api->connector_new(options, &authenticator->connector, &why) != SKEP_OK)
        (void)FAIL(error, "%s", why);
    authenticator->api->release(why);
    return authenticator->connector != NULL;
}

static gboolean prepare_tls(Authenticator *authenticator, const Settings *settings, GError **error)
{
    g_autofree char *certificate = settings_dup_path(settings, CERTIFICATE);
    g_autofree char *key = settings_dup_path(settings, KEY);
    if (certificate == NULL)
        return TRUE;
    authenticator->tls = tls_context_new_server(certificate, key, error);
    gboolean serves_http = settings_text(settings, "skep.proxy.http.listen") != NULL;
    if (authenticator->tls != NULL && serves_http)
        authenticator->http_certificate = http_certificate_load(certificate, key, error);
    g_prefix_error(error, CERTIFICATE " and " KEY ": ");
    return authenticator->tls != NULL && (!serves_http || authenticator->http_certificate != NULL);
}

static gboolean prepare_kerberos(Authenticator *authenticator, const Settings *settings,
                                 GError **error)
{
    if (login_kerberos(authenticator->login) == NULL)
        return TRUE;
    g_autofree char *secret = settings_read_token(settings, SECRET, error);
    if (secret == NULL || !token_check_strength(secret, SECRET, error))
        return FALSE;
    authenticator->key = seal_key_derive(secret);
    g_autofree char *realm = kerberos_dup_default_realm();
    authenticator->names = user_names_parse(settings_text(settings, NAME_RULES), realm, error);
    g_prefix_error(error, NAME_RULES ": ");
    return authenticator->names != NULL;
}

static gboolean check_settings(const Settings *settings, GError **error)
{
    if (settings_flag(settings, PASSWORDS) && settings_text(settings, CERTIFICATE) == NULL &&
        settings_protection(settings, PROTECTION) != SKEP_PROTECTION_AUTHENTICATION)
        return FAIL(error, "a login by password has no protection, which " PROTECTION
                           " demands; with " PASSWORDS ", set " CERTIFICATE);
    if (settings_flag(settings, PASSWORDS) && !settings_flag(settings, "skep.metastore.tls") &&
        settings_protection(settings, "skep.metastore.protection.min") !=
            SKEP_PROTECTION_AUTHENTICATION)
        return FAIL(error,
                    "a login by password has no protection, which skep.metastore.protection.min "
                    "demands; with " PASSWORDS ", set skep.metastore.tls");
    return settings_check_needs(settings, CERTIFICATE, KEY, error) &&
           settings_check_needs(settings, KEY, CERTIFICATE, error) &&
           settings_check_needs(settings, PROTECTION, KEYTAB, error) &&
           (settings_text(settings, "skep.metastore.password.file") != NULL ||
            settings_check_needs(settings, PASSWORDS, KEYTAB, error));
}

Authenticator *authenticator_new(const skep_api *api, const Settings *settings, GError **error)
{
    g_autoptr(Authenticator) authenticator = g_new0(Authenticator, 1);
    authenticator->api = api;
    authenticator->terms.least = settings_protection(settings, PROTECTION);
    authenticator->terms.max_frame_bytes =
        settings_number(settings, "skep.proxy.request.max.bytes") + WRAPPING_BYTES;
    if (!check_settings(settings, error) ||
        !prepare_metastore_side(authenticator, settings, error) ||
        !prepare_tls(authenticator, settings, error) ||
        !prepare_kerberos(authenticator, settings, error))
        return NULL;
    return g_steal_pointer(&authenticator);
}

void authenticator_free(Authenticator *authenticator)
{
    authenticator->api->connector_free(authenticator->connector);
    login_free(authenticator->login);
    tls_context_free(authenticator->tls);
    http_certificate_free(authenticator->http_certificate);
    user_names_free(authenticator->names);
    g_free(authenticator);
}

void authenticator_reload(Authenticator *authenticator)
{
    g_autoptr(GError) own = NULL;
    g_autoptr(GError) issuers = NULL;
    if ((authenticator->tls != NULL && !tls_context_reload(authenticator->tls, &own)) ||
        (authenticator->http_certificate != NULL &&
         !http_certificate_reload(authenticator->http_certificate, &own)))
        log_error("could not reload, so the old certificate stays: %s", own->message);
    if (!login_reload(authenticator->login, &issuers))
        log_error("could not reload: %s", issuers->message);
    authenticator->api->connector_reload(authenticator->connector, NULL);
    if (own == NULL && issuers == NULL)
        log_info("reloaded certificates and keys");
}

gboolean authenticator_authenticates(const Authenticator *authenticator)
{
    return login_uses_sasl(authenticator->login);
}

static GBytes *find_password(void *authenticator, GBytes *identifier)
{
    g_autoptr(Token) token = seal_open(&((const Authenticator *)authenticator)->key, identifier);
    return token != NULL ? g_bytes_ref(token->password) : NULL;
}

static Mechanism *choose_mechanism(void *context, const char *name, GError **error)
{
    Authenticator *authenticator = context;
    Kerberos *kerberos = login_kerberos(authenticator->login);
    if (kerberos != NULL && g_str_equal(name, MECHANISM_KERBEROS))
        return gssapi_server_new(kerberos, authenticator->terms.least);
    if (kerberos != NULL && g_str_equal(name, MECHANISM_TOKEN))
        return digest_server_new(find_password, authenticator, authenticator->terms);
    if (authenticator->takes_passwords && g_str_equal(name, MECHANISM_PASSWORD))
        return plain_server_new();
    return FAIL_NULL(error, "this proxy's SASL mechanisms are:%s%s",
                     kerberos != NULL ? " " MECHANISM_KERBEROS " " MECHANISM_TOKEN : "",
                     authenticator->takes_passwords ? " " MECHANISM_PASSWORD : "");
}

Channel *authenticator_new_channel(Authenticator *authenticator)
{
    return channel_new(authenticator->tls != NULL ? tls_new(authenticator->tls, NULL) : NULL,
                       authenticator_authenticates(authenticator)
                           ? sasl_layer_new_server(choose_mechanism, authenticator,
                                                   authenticator->terms.max_frame_bytes)
                           : NULL);
}

static char *identify_by_token(const Authenticator *authenticator, const char *name,
                               Session *session)
{
    gsize size = 0;
    guchar *decoded = g_base64_decode(name, &size);
    g_autoptr(GBytes) identifier = g_bytes_new_take(decoded, size);
    session->token = seal_open(&authenticator->key, identifier);
    return session->token != NULL ? token_dup_owner(session->token) : NULL;
}

gboolean authenticator_identify(const Authenticator *authenticator, const Mechanism *login,
                                Session *session, GError **error)
{
    session->is_authenticated = TRUE;
    if (login->password != NULL) {
        session->user = g_strdup(login->identity);
        session->password = g_strdup(login->password);
        return TRUE;
    }
    g_autofree char *principal = g_str_equal(login->name, MECHANISM_TOKEN)
                                     ? identify_by_token(authenticator, login->identity, session)
                                     : g_strdup(login->identity);
    if (principal == NULL)
        return FAIL(error, "the delegation token names no owner");
    session->user = user_names_map(authenticator->names, principal);
    return session->user != NULL ||
           FAIL(error, "no rule of " NAME_RULES " makes a user of %s", principal);
}
