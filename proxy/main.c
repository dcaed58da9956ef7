/* skep-proxy: the Thrift proxy that stands before one zone's metastore. */
#include <sys/resource.h>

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

/* Over HTTP a client names its user, and proves nothing. */
static gboolean may_serve_http(const Address *address, const Authenticator *authenticator,
                               const Settings *settings)
{
    if (authenticator_authenticates(authenticator))
        log_error(
            "skep.proxy.http.listen: HTTP clients cannot log in, and this proxy demands that");
    else if (!address_is_loopback(address) &&
             !settings_flag(settings, "skep.proxy.allow.unauthenticated"))
        log_error("skep.proxy.http.listen: anybody who reaches %s could act as any user. Set "
                  "skep.proxy.allow.unauthenticated to true",
                  address->text);
    else
        return TRUE;
    return FALSE;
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
    if (authenticator == NULL || !config_open_http_metastore(config, settings, api, &error)) {
        log_error("%s", error->message);
        return EXIT_BAD_SETTING;
    }
    if (!address_is_loopback(config->listen) && !authenticator_authenticates(authenticator) &&
        !settings_flag(settings, "skep.proxy.allow.unauthenticated")) {
        log_error("live.hive.proxy.thrift.host: anybody who reaches %s could act as any user. Set "
                  "live.hive.proxy.keytab, or set skep.proxy.allow.unauthenticated to true",
                  config->listen->text);
        return EXIT_BAD_SETTING;
    }
    if (config->http != NULL && !may_serve_http(config->http, authenticator, settings))
        return EXIT_BAD_SETTING;
    int listener = socket_listen(config->listen, &error);
    if (listener < 0) {
        log_error("live.hive.proxy.thrift.host and live.hive.proxy.thrift.port: %s",
                  error->message);
        return EXIT_FAILURE;
    }
    int monitor = config->monitor != NULL ? socket_listen(config->monitor, &error) : -1;
    if (error != NULL) {
        log_error("skep.proxy.monitor.listen: %s", error->message);
        return EXIT_FAILURE;
    }
    int http = config->http != NULL ? socket_listen(config->http, &error) : -1;
    if (error != NULL) {
        log_error("skep.proxy.http.listen: %s", error->message);
        return EXIT_FAILURE;
    }
    raise_descriptor_limit();
    server_run(api, config, authenticator, listener, monitor, http);
    return EXIT_SUCCESS;
}
