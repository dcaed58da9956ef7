/* Reads the REST server's address, limits, users and certificate from the settings. */
#include "api/access.h"

#include "common/error.h"

#define CERTIFICATE "skep.api.tls.cert.file"
#define KEY "skep.api.tls.key.file"

static gboolean load_certificate(ApiAccess *access, const Settings *settings, GError **error)
{
    if (!settings_check_needs(settings, CERTIFICATE, KEY, error) ||
        !settings_check_needs(settings, KEY, CERTIFICATE, error))
        return FALSE;
    g_autofree char *certificate = settings_dup_path(settings, CERTIFICATE);
    g_autofree char *key = settings_dup_path(settings, KEY);
    if (certificate == NULL)
        return settings_flag(settings, "skep.api.allow.unencrypted") ||
               address_is_loopback(access->address) ||
               FAIL(error,
                    "skep.api.host: tokens would reach %s in clear. Set " CERTIFICATE
                    ", or set skep.api.allow.unencrypted to true",
                    access->address->text);
    access->certificate = http_certificate_load(certificate, key, error);
    g_prefix_error(error, CERTIFICATE " and " KEY ": ");
    return access->certificate != NULL;
}

ApiAccess *api_access_new(const Settings *settings, Audit *audit, GError **error)
{
    ApiAccess *access = g_new(ApiAccess, 1);
    *access = (ApiAccess){
        .address = address_new(settings_text(settings, "skep.api.host"),
                               settings_number(settings, "skep.api.port")),
        .users = users_load(settings, error),
        .audit = audit,
        .max_body_bytes = settings_number(settings, "skep.api.body.max.bytes"),
        .max_connections = settings_number(settings, "skep.api.connections.max"),
        .max_per_address = settings_number(settings, "skep.api.connections.per.address.max"),
        .idle_seconds = (settings_number(settings, "skep.api.idle.timeout.ms") + 999) / 1000,
    };
    if (access->users == NULL || !load_certificate(access, settings, error))
        g_clear_pointer(&access, api_access_free);
    return access;
}

void api_access_free(ApiAccess *access)
{
    address_free(access->address);
    http_certificate_free(access->certificate);
    g_clear_pointer(&access->users, users_free);
    g_free(access);
}

gboolean api_access_reload(ApiAccess *access, GError **error)
{
    gboolean has_users = users_reload(access->users, error);
    return (access->certificate == NULL ||
            http_certificate_reload(access->certificate, has_users ? error : NULL)) &&
           has_users;
}
