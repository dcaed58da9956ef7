/* Turns the metastore's settings into the library's connector options. */
#include "common/connector_options.h"

#include "common/error.h"

#define KEYTAB "live.hive.proxy.keytab"
#define PRINCIPAL "live.hive.proxy.principal"
#define PASSWORD "skep.metastore.password.file"
#define PROTECTION "skep.metastore.protection.min"
#define ISSUERS "skep.metastore.tls.ca.file"

skep_protection settings_protection(const Settings *settings, const char *name)
{
    return settings_is(settings, name, "privacy")     ? SKEP_PROTECTION_PRIVACY
           : settings_is(settings, name, "integrity") ? SKEP_PROTECTION_INTEGRITY
                                                      : SKEP_PROTECTION_AUTHENTICATION;
}

static gboolean check_together(const Settings *settings, GError **error)
{
    if (settings_text(settings, PASSWORD) != NULL && settings_text(settings, KEYTAB) != NULL)
        return FAIL(error, "set " PASSWORD " or " KEYTAB ", not both");
    return settings_check_needs(settings, KEYTAB, PRINCIPAL, error) &&
           settings_check_needs(settings, PRINCIPAL, KEYTAB, error) &&
           settings_check_needs(settings, PROTECTION, KEYTAB, error) &&
           settings_check_needs(settings, PASSWORD, "skep.metastore.user", error) &&
           settings_check_needs(settings, ISSUERS, "skep.metastore.tls", error);
}

skep_connector_options *connector_options_read(const Settings *settings, GError **error)
{
    char *password = NULL;
    if (!check_together(settings, error) ||
        (settings_text(settings, PASSWORD) != NULL &&
         (password = settings_read_token(settings, PASSWORD, error)) == NULL))
        return NULL;
    gboolean compact = settings_is(settings, "skep.metastore.protocol", "compact");
    const skep_connector_options options = {
        .size = sizeof options,
        .uris = settings_text(settings, "live.hive.proxy.remote.thrift.uris"),
        .user = settings_text(settings, "skep.metastore.user"),
        .protocol = compact ? SKEP_PROTOCOL_COMPACT : SKEP_PROTOCOL_BINARY,
        .framed = settings_flag(settings, "skep.metastore.framed"),
        .connect_timeout_ms = settings_number(settings, "skep.metastore.connect.timeout.ms"),
        .keytab = settings_dup_path(settings, KEYTAB),
        .principal = settings_text(settings, PRINCIPAL),
        .service_principal = settings_text(settings, "metastore.service.principal"),
        .password = password,
        .protection = settings_protection(settings, PROTECTION),
        .max_frame_bytes = settings_number(settings, "skep.metastore.frame.max.bytes"),
        .tls = settings_flag(settings, "skep.metastore.tls"),
        .tls_ca_file = settings_dup_path(settings, ISSUERS),
        .http_path = settings_is(settings, "skep.metastore.transport", "http")
                         ? settings_text(settings, "skep.metastore.http.path")
                         : NULL,
    };
    return g_memdup2(&options, sizeof options);
}

void connector_options_free(skep_connector_options *options)
{
    g_free((char *)options->keytab);
    g_free((char *)options->password);
    g_free((char *)options->tls_ca_file);
    g_free(options);
}

gboolean connector_open(const skep_api *api, const Settings *settings, const char *uris,
                        skep_connector **connector, GError **error)
{
    g_autoptr(skep_connector_options) options = connector_options_read(settings, error);
    if (options == NULL)
        return FALSE;
    options->uris = uris;
    char *message = NULL;
    gboolean ok =
        api->connector_new(options, connector, &message) == SKEP_OK || FAIL(error, "%s", message);
    api->release(message);
    return ok;
}
