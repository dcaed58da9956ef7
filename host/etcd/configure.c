/* Checks the etcd settings, and makes a client from them. */
#include "host/etcd/configure.h"

#include <errno.h>
#include <unistd.h>

#define SETTING(name) "skep.order.etcd." name

static gboolean find_file(const Settings *settings, const char *name, char **path, GError **error)
{
    if (settings_text(settings, name) == NULL)
        return TRUE;
    *path = settings_dup_path(settings, name);
    return access(*path, R_OK) == 0 ||
           HOST_FAIL(error, FAILED, "%s: cannot read %s: %s", name, *path, g_strerror(errno));
}

static gboolean require_together(const Settings *settings, const char *one, const char *other,
                                 GError **error)
{
    return (settings_text(settings, one) == NULL) == (settings_text(settings, other) == NULL) ||
           HOST_FAIL(error, FAILED, "Set both %s and %s, or neither", one, other);
}

gboolean etcd_configure(const Settings *settings, Keyspace *space, GError **error)
{
    g_autofree char *ca = NULL, *certificate = NULL, *key = NULL, *password = NULL;
    if (!settings_require(settings, SETTING("endpoints"), error) ||
        !require_together(settings, SETTING("cert.file"), SETTING("key.file"), error) ||
        !require_together(settings, SETTING("user"), SETTING("password.file"), error) ||
        !find_file(settings, SETTING("ca.file"), &ca, error) ||
        !find_file(settings, SETTING("cert.file"), &certificate, error) ||
        !find_file(settings, SETTING("key.file"), &key, error))
        return FALSE;
    const char *user = settings_text(settings, SETTING("user"));
    if (user != NULL) {
        password = settings_read_token(settings, SETTING("password.file"), error);
        if (password == NULL)
            return FALSE;
    }
    space->prefix = settings_text(settings, SETTING("prefix"));
    space->may_compact = settings_flag(settings, SETTING("compact"));
    if (!g_str_has_suffix(space->prefix, "/"))
        return HOST_FAIL(error, FAILED, SETTING("prefix") " must end with '/'");
    const EtcdOptions options = {
        .endpoints = settings_text(settings, SETTING("endpoints")),
        .timeout_ms = settings_number(settings, SETTING("timeout.ms")),
        .ca_file = ca,
        .certificate_file = certificate,
        .key_file = key,
        .user = user,
        .password = password,
    };
    space->etcd = etcd_new(&options, error);
    g_prefix_error(error, SETTING("endpoints") ": ");
    return space->etcd != NULL;
}
