/* skep-proxy: the Thrift proxy that stands before one zone's metastore. */
#include <sys/resource.h>

#include "common/error.h"
#include "common/loader.h"
#include "common/log.h"
#include "common/program.h"
#include "proxy/server.h"

/* Each client takes two descriptors, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Without a login a client only names its user, and over HTTP there never is a login. */
static gboolean check_exposure(const Config *config, const Authenticator *authenticator,
                               const Settings *settings, GError **error)
{
    if (authenticator_authenticates(authenticator))
        return config->http == NULL || FAIL(error, "skep.proxy.http.listen: HTTP clients cannot "
                                                   "log in, and this proxy demands that");
    if (settings_flag(settings, "skep.proxy.allow.unauthenticated"))
        return TRUE;
    if (!address_is_loopback(config->listen))
        return FAIL(
            error,
            "live.hive.proxy.thrift.host: anybody who reaches %s could act as any user. Set "
            "live.hive.proxy.keytab, or set skep.proxy.allow.unauthenticated to true",
            config->listen->text);
    return config->http == NULL || address_is_loopback(config->http) ||
           FAIL(error,
                "skep.proxy.http.listen: anybody who reaches %s could act as any user. Set "
                "skep.proxy.allow.unauthenticated to true",
                config->http->text);
}

/* -1 for a NULL address. `setting` names the address in the log. */
static int listen_or_exit(const Address *address, const char *setting)
{
    g_autoptr(GError) error = NULL;
    int fd = address != NULL ? socket_listen(address, &error) : -1;
    if (error == NULL)
        return fd;
    log_error("%s: %s", setting, error->message);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    g_autoptr(Settings) settings = program_start(
        argc, argv, "skep-proxy",
        "Stands before a zone's Hive Metastore, and hands replicated writes to skepd.");
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_read(settings, &error);
    const skep_api *api = config == NULL ? NULL : loader_open(settings, &error);
    g_autoptr(Authenticator) authenticator =
        api == NULL ? NULL : authenticator_new(api, settings, &error);
    if (authenticator == NULL || !config_open_http_metastore(config, settings, api, &error) ||
        !check_exposure(config, authenticator, settings, &error)) {
        log_error("%s", error->message);
        return EXIT_BAD_SETTING;
    }
    int listener = listen_or_exit(config->listen,
                                  "live.hive.proxy.thrift.host and live.hive.proxy.thrift.port");
    int monitor = listen_or_exit(config->monitor, "skep.proxy.monitor.listen");
    int http = listen_or_exit(config->http, "skep.proxy.http.listen");
    raise_descriptor_limit();
    server_run(api, config, authenticator, listener, monitor, http);
    return EXIT_SUCCESS;
}
