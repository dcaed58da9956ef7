/* The command line of `skepd init`, and the files that it writes. */
#include "install/init/init.h"

#include <locale.h>
#include <stdio.h>

#include "common/error.h"
#include "common/program.h"
#include "common/redact.h"
#include "common/setting_table.h"
#include "common/socket.h"
#include "install/init/hive_site.h"

#define URIS "live.hive.proxy.remote.thrift.uris"
#define KEYTAB "live.hive.proxy.keytab"
#define PRINCIPAL "live.hive.proxy.principal"
#define HTTP_LISTEN "skep.proxy.http.listen"
#define PROXY_HOST "live.hive.proxy.thrift.host"
#define PROXY_PORT "live.hive.proxy.thrift.port"
/* The services may only read the first, and write only to the second. */
#define SERVICE_SETTINGS "/etc/skep"
#define SERVICE_STATE "/var/lib/skep"

typedef struct {
    char *from, *folder, *zone, *host, *port, *order, *keytab;
    GStrv assignments;
    gboolean lacks_proxy;
} Options;

static void options_clear(Options *options)
{
    g_free(options->from);
    g_free(options->folder);
    g_free(options->zone);
    g_free(options->host);
    g_free(options->port);
    g_free(options->order);
    g_free(options->keytab);
    g_strfreev(options->assignments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* Values are read as file names, which GLib leaves as they are in every locale. */
static gboolean parse_options(char **argv, Options *options, GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"from", 0, 0, text, &options->from, "The hive-site.xml of the zone's clients", "FILE"},
        {"dir", 0, 0, text, &options->folder, "Where to write; by default here", "FOLDER"},
        {"zone", 0, 0, text, &options->zone, "The zone's name; by default this machine's", "NAME"},
        {"host", 0, 0, text, &options->host, "Where the proxy listens; by default loopback",
         "ADDRESS"},
        {"port", 0, 0, text, &options->port,
         "The proxy's port; the link and the API take the next two", "PORT"},
        {"order", 0, 0, text, &options->order, "etcd's URLs, or the file of the embedded log",
         "URLS|FILE"},
        {"keytab", 0, 0, text, &options->keytab, "Skep's keytab, for Kerberos", "FILE"},
        {"no-proxy", 0, 0, G_OPTION_ARG_NONE, &options->lacks_proxy, "The zone will run only skepd",
         NULL},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->assignments,
         "A setting, or a property or variable of FILE; may be repeated", "NAME=VALUE"},
        G_OPTION_ENTRY_NULL,
    };
    g_set_prgname("skepd init");
    g_autoptr(GOptionContext) context = g_option_context_new("--from FILE");
    g_option_context_set_summary(context, "Writes a new zone's live-hive-site.xml and tokens.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &words, error))
        return FALSE;
    if (words[1] != NULL)
        return FAIL(error, "Unexpected argument %s. See skepd init --help", words[1]);
    return options->from != NULL || FAIL(error, "--from FILE is required. See skepd init --help");
}

static gboolean choose_ports(Draft *draft, const char *given, GError **error)
{
    guint64 port = 0;
    if (given == NULL)
        return TRUE;
    if (!g_ascii_string_to_unsigned(given, 10, 1, G_MAXUINT16 - 2, &port, NULL))
        return FAIL(error, "--port must be a number from 1 to %d", G_MAXUINT16 - 2);
    g_autofree char *link = g_strdup_printf("127.0.0.1:%u", (guint)port + 1);
    g_autofree char *api = g_strdup_printf("%u", (guint)port + 2);
    return draft_set(draft, PROXY_PORT, given, error) &&
           draft_set(draft, "skep.link.addresses", link, error) &&
           draft_set(draft, "skep.api.port", api, error);
}

static gboolean choose_order(Draft *draft, const char *given, GError **error)
{
    if (given == NULL)
        return TRUE;
    if (strstr(given, "://") != NULL)
        return draft_set(draft, "skep.order", "etcd", error) &&
               draft_set(draft, "skep.order.embedded.path", "", error) &&
               draft_set(draft, "skep.order.etcd.endpoints", given, error);
    if (*given == '\0' || strchr(given, ':') != NULL)
        return FAIL(error, "--order takes a file, or URLs that start with http:// or https://");
    g_autofree char *path = g_canonicalize_filename(given, NULL);
    return draft_set(draft, "skep.order.embedded.path", path, error);
}

static gboolean choose_keytab(Draft *draft, const char *given, GError **error)
{
    if (given == NULL)
        return TRUE;
    g_autofree char *path = g_canonicalize_filename(given, NULL);
    return draft_is_pinned(draft, KEYTAB) || draft_pin(draft, KEYTAB, path, error);
}

static gboolean choose_files(Draft *draft, const char *path, GError **error)
{
    gboolean is_service = g_str_has_prefix(path, SERVICE_SETTINGS "/");
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *state =
        is_service ? g_strconcat(SERVICE_STATE, folder + strlen(SERVICE_SETTINGS), NULL)
                   : g_strdup("state");
    const char *order = is_service ? SERVICE_STATE "/order.db" : "order.db";
    return draft_set(draft, "skep.state.dir", state, error) &&
           draft_set(draft, "skep.order.embedded.path", order, error) &&
           draft_set(draft, "skep.link.token.file", "link.token", error) &&
           draft_set(draft, "skep.api.token.file", "api.token", error);
}

/* Whether the name is Skep's, a typo for one that is, or the start of one. */
static gboolean is_meant_as_setting(const char *name)
{
    guint distance = 0;
    const Setting *nearest = setting_nearest(name, &distance);
    return distance <= SETTING_TYPO_DISTANCE || g_str_has_prefix(name, "skep.") ||
           g_str_has_prefix(name, "live.hive.") || g_str_has_prefix(nearest->name, name);
}

static gboolean assign(Draft *draft, HiveSite *site, char *const *assignments, GError **error)
{
    for (; assignments != NULL && *assignments != NULL; assignments++) {
        g_auto(GStrv) parts = g_strsplit(*assignments, "=", 2);
        if (g_strv_length(parts) != 2)
            return FAIL(error, "--set takes NAME=VALUE, not \"%s\"", *assignments);
        const char *name = g_strstrip(parts[0]);
        if (setting_find(name) == NULL && hive_site_override(site, name, g_strstrip(parts[1])))
            continue;
        if (!is_meant_as_setting(name))
            return FAIL(error, "%s is neither a setting, nor a property or variable of the files",
                        name);
        if (!draft_pin(draft, name, parts[1], error))
            return FALSE;
    }
    return TRUE;
}

static guint64 proxy_port(const Draft *draft)
{
    return g_ascii_strtoull(draft_get(draft, PROXY_PORT), NULL, 10);
}

/* Clients that speak HTTP to the metastore go on doing so, at the port after the API's. */
static gboolean choose_http_port(Draft *draft, GError **error)
{
    if (!g_str_equal(draft_get(draft, "skep.metastore.transport"), "http") ||
        draft_get(draft, HTTP_LISTEN) != NULL)
        return TRUE;
    guint64 port = proxy_port(draft) + 3;
    if (port > G_MAXUINT16)
        return FAIL(error, "--port leaves no room for the HTTP port");
    g_autoptr(Address) address = address_new(draft_get(draft, PROXY_HOST), port);
    return draft_set(draft, HTTP_LISTEN, address->text, error);
}

/* Where clients will find the proxy. */
static Address *dup_proxy_address(const Draft *draft)
{
    gboolean is_http = g_str_equal(draft_get(draft, "skep.metastore.transport"), "http") &&
                       draft_get(draft, HTTP_LISTEN) != NULL;
    g_autoptr(GPtrArray) http =
        is_http ? address_parse_list(draft_get(draft, HTTP_LISTEN), NULL, NULL) : NULL;
    const Address *first = http != NULL ? http->pdata[0] : NULL;
    const char *host = first != NULL ? first->host : draft_get(draft, PROXY_HOST);
    gboolean is_any = g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::");
    return address_new(is_any ? g_get_host_name() : host,
                       first != NULL ? first->port : proxy_port(draft));
}

static gboolean check_draft(const Draft *draft, GError **error)
{
    if (draft_get(draft, "skep.zone.name") == NULL)
        return FAIL(error, "The zone's name is empty");
    if (draft_get(draft, URIS) == NULL)
        return FAIL(error, URIS " is empty");
    return TRUE;
}

static gboolean check_proxy_address(const Draft *draft, GError **error)
{
    g_autoptr(Address) proxy = dup_proxy_address(draft);
    g_autoptr(GPtrArray) metastores = address_parse_list(draft_get(draft, URIS), "thrift", NULL);
    const char *const here[] = {proxy->host, "localhost", "127.0.0.1", NULL};
    for (guint i = 0; metastores != NULL && i < metastores->len; i++) {
        const Address *metastore = metastores->pdata[i];
        if (metastore->port == proxy->port && g_strv_contains(here, metastore->host))
            return FAIL(error,
                        "The metastore's address, %s, would be the proxy's own. Give a file "
                        "that names the real metastore, or another --port",
                        metastore->text);
    }
    return TRUE;
}

static gboolean has_login(const Draft *draft)
{
    return draft_get(draft, KEYTAB) != NULL ||
           draft_get(draft, "skep.metastore.password.file") != NULL;
}

static gboolean check_login(const Draft *draft, Expectations expected, GError **error)
{
    gboolean logs_in = has_login(draft);
    if ((expected.login || logs_in) && draft_get(draft, HTTP_LISTEN) != NULL)
        return FAIL(error, "Skep has no login over the HTTP transport");
    if (expected.login && !logs_in)
        return FAIL(error, "The metastore wants a login. Add --keytab FILE or, if it takes only "
                           "passwords, --set skep.metastore.user and skep.metastore.password.file");
    if (draft_get(draft, KEYTAB) != NULL && draft_get(draft, PRINCIPAL) == NULL)
        return FAIL(error, "The file names no Kerberos principal. Add --set " PRINCIPAL "=NAME");
    return TRUE;
}

/* Otherwise the proxy would not start, or its clients could not connect. */
static gboolean check_proxy_security(const Draft *draft, Expectations expected, GError **error)
{
    if (expected.tls && (draft_get(draft, "skep.proxy.tls.cert.file") == NULL ||
                         draft_get(draft, "skep.proxy.tls.key.file") == NULL))
        return FAIL(error, "The clients use TLS, so the proxy needs a certificate. Add --set "
                           "skep.proxy.tls.cert.file=FILE and --set skep.proxy.tls.key.file=FILE");
    g_autoptr(Address) listen = address_new(draft_get(draft, PROXY_HOST), 1);
    if (has_login(draft) ||
        g_str_equal(draft_get(draft, "skep.proxy.allow.unauthenticated"), "true") ||
        address_is_loopback(listen))
        return TRUE;
    return FAIL(error,
                "With no login, whoever reaches %s could act as any user. To accept that, add "
                "--set skep.proxy.allow.unauthenticated=true",
                listen->host);
}

static gboolean compose(Draft *draft, HiveSite *site, const Options *options, const char *path,
                        GError **error)
{
    Expectations expected = {0};
    return assign(draft, site, options->assignments, error) &&
           draft_set(draft, "skep.zone.name", options->zone ?: g_get_host_name(), error) &&
           draft_set(draft, PROXY_HOST, options->host ?: "", error) &&
           choose_ports(draft, options->port, error) && choose_files(draft, path, error) &&
           choose_order(draft, options->order, error) &&
           choose_keytab(draft, options->keytab, error) &&
           hive_site_read(site, draft, &expected, error) && choose_http_port(draft, error) &&
           check_draft(draft, error) && check_login(draft, expected, error) &&
           (options->lacks_proxy ||
            (check_proxy_address(draft, error) && check_proxy_security(draft, expected, error)));
}

static void print_proxy_advice(const Draft *draft, const HiveSite *site, const Options *options)
{
    puts("A proxy is optional. Once skep-proxy runs with it too, change this for the clients:\n");
    g_autoptr(Address) proxy = dup_proxy_address(draft);
    g_autofree char *uri = g_strconcat("thrift://", proxy->text, NULL);
    const char *principal = draft_get(draft, PRINCIPAL);
    gboolean is_same = g_strcmp0(principal, draft_get(draft, "metastore.service.principal")) == 0;
    hive_site_advise(site, uri, is_same ? NULL : principal);
    puts("");
    if (options->host == NULL && g_str_equal(proxy->host, "127.0.0.1"))
        puts("For clients on other machines, first set " PROXY_HOST ".");
}

static void print_advice(const Draft *draft, const HiveSite *site, const Options *options,
                         const char *path)
{
    printf("Wrote %s, for zone %s before %s. Start skepd with it.\n", path,
           draft_get(draft, "skep.zone.name"), draft_get(draft, URIS));
    if (!options->lacks_proxy)
        print_proxy_advice(draft, site, options);
    if (options->order == NULL && g_str_equal(draft_get(draft, "skep.order"), "embedded"))
        puts("Zones find each other only through one shared order: see skep.order, or --order.");
}

static gboolean initialize(const Options *options, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(options->folder ?: ".", NULL);
    g_autofree char *path = g_build_filename(folder, "live-hive-site.xml", NULL);
    g_autoptr(Draft) draft = draft_new();
    g_autoptr(HiveSite) site = hive_site_load(options->from, error);
    if (site == NULL || !compose(draft, site, options, path, error) ||
        !draft_write(draft, path, error))
        return FALSE;
    print_advice(draft, site, options, path);
    return TRUE;
}

int init_run(char **argv)
{
    (void)setlocale(LC_CTYPE, "");
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    if (parse_options(argv, &options, &error) && initialize(&options, &error))
        return EXIT_SUCCESS;
    g_autofree char *why = redact_text(error->message);
    fprintf(stderr, "skepd init: %s\n", why);
    return EXIT_BAD_SETTING;
}
