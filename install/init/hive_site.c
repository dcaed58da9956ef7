/* Derives Skep's settings from a metastore's hive-site.xml. */
#include "install/init/hive_site.h"

#include <stdio.h>

#include "common/error.h"
#include "common/hadoop_conf.h"
#include "common/settings.h"

#define URIS "live.hive.proxy.remote.thrift.uris"
#define KEYTAB "live.hive.proxy.keytab"
#define SERVICE_PRINCIPAL "metastore.service.principal"
#define TRANSPORT "skep.metastore.transport"

typedef enum {
    ADDRESS,
    DISCOVERY,
    PORT,
    BIND_HOST,
    COMPACT,
    FRAMED,
    CLIENT_MODE,
    SERVER_MODE,
    CLIENT_PATH,
    SERVER_PATH,
    MESSAGE_SIZE,
    SASL,
    AUTH_MODE,
    PRINCIPAL,
    SSL,
    PROPERTY_COUNT
} Property;

/* From Hive 3 on, the first name counts if both are set. Hive 2 knows only the second. */
enum { CURRENT, OLD, NAME_COUNT };

/* clang-format off */
#define METASTORE(ending) {"metastore." ending, "hive.metastore." ending}
/* clang-format on */

static const struct {
    const char *names[NAME_COUNT];
    const char *setting; /* Once that is pinned, the property is not needed. */
} PROPERTIES[PROPERTY_COUNT] = {
    [ADDRESS] = {{"metastore.thrift.uris", "hive.metastore.uris"}, URIS},
    [DISCOVERY] = {METASTORE("service.discovery.mode"), URIS},
    [PORT] = {{"metastore.thrift.port", "hive.metastore.port"}, URIS},
    [BIND_HOST] = {METASTORE("thrift.bind.host"), URIS},
    [COMPACT] = {METASTORE("thrift.compact.protocol.enabled"), "skep.metastore.protocol"},
    [FRAMED] = {METASTORE("thrift.framed.transport.enabled"), "skep.metastore.framed"},
    [CLIENT_MODE] = {METASTORE("client.thrift.transport.mode"), TRANSPORT},
    [SERVER_MODE] = {METASTORE("server.thrift.transport.mode"), TRANSPORT},
    [CLIENT_PATH] = {METASTORE("client.thrift.http.path"), "skep.metastore.http.path"},
    [SERVER_PATH] = {METASTORE("server.thrift.http.path"), "skep.metastore.http.path"},
    [MESSAGE_SIZE] = {METASTORE("server.max.message.size"), "skep.proxy.request.max.bytes"},
    [SASL] = {METASTORE("sasl.enabled"), KEYTAB},
    [AUTH_MODE] = {METASTORE("client.auth.mode"), "skep.metastore.password.file"},
    [PRINCIPAL] = {METASTORE("kerberos.principal"), SERVICE_PRINCIPAL},
    [SSL] = {METASTORE("use.SSL"), "skep.metastore.tls"},
};

struct HiveSite {
    char *path;
    HadoopConf *conf;
    HadoopConf *server2; /* HiveServer2 alone reads this file, after the others. */
};

G_GNUC_PRINTF(1, 2)
static void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "skepd init: note: %s\n", text);
}

/* ---- The files ---- */

static gboolean add_neighbour(const HiveSite *site, HadoopConf *conf, const char *name,
                              GError **error)
{
    g_autofree char *own = g_path_get_basename(site->path);
    g_autofree char *path =
        g_strdup_printf("%.*s%s", (int)(strlen(site->path) - strlen(own)), site->path, name);
    return (!g_str_equal(name, own) && !g_file_test(path, G_FILE_TEST_EXISTS)) ||
           hadoop_conf_add_file(conf, path, error);
}

/* In MetastoreConf's order. What lies beside a file of another name may be another cluster's. */
static gboolean add_files(const HiveSite *site, GError **error)
{
    static const char *const order[] = {"core-site.xml", "hive-site.xml", "hivemetastore-site.xml",
                                        "metastore-site.xml", NULL};
    g_autofree char *own = g_path_get_basename(site->path);
    if (!g_strv_contains(order, own))
        return hadoop_conf_add_file(site->conf, site->path, error);
    for (const char *const *name = order; *name != NULL; name++)
        if (!add_neighbour(site, site->conf, *name, error))
            return FALSE;
    g_autoptr(GError) problem = NULL;
    if (!add_neighbour(site, site->server2, "hiveserver2-site.xml", &problem))
        note("HiveServer2's own file may name the metastore too. %s", problem->message);
    return TRUE;
}

static void note_misspellings(const HadoopConf *conf)
{
    if (hadoop_conf_misspelt_tag(conf) != NULL)
        note("%s is ignored, as Hadoop knows tags only in lower case",
             hadoop_conf_misspelt_tag(conf));
    for (Property property = 0; property < PROPERTY_COUNT; property++) {
        for (gsize i = 0; i < NAME_COUNT; i++) {
            const char *name = PROPERTIES[property].names[i];
            const char *misspelt = hadoop_conf_find_misspelt(conf, name);
            if (misspelt != NULL)
                note("\"%s\" is ignored, as Hive knows only \"%s\"", misspelt, name);
        }
    }
}

HiveSite *hive_site_load(const char *path, GError **error)
{
    g_autoptr(HiveSite) site = g_new(HiveSite, 1);
    *site = (HiveSite){g_strdup(path), hadoop_conf_new(), hadoop_conf_new()};
    if (!add_files(site, error))
        return NULL;
    note_misspellings(site->conf);
    return g_steal_pointer(&site);
}

void hive_site_free(HiveSite *site)
{
    g_free(site->path);
    hadoop_conf_free(site->conf);
    hadoop_conf_free(site->server2);
    g_free(site);
}

gboolean hive_site_override(HiveSite *site, const char *name, const char *value)
{
    gboolean is_known = hadoop_conf_mentions(site->conf, name);
    for (Property property = 0; property < PROPERTY_COUNT; property++)
        for (gsize i = 0; i < NAME_COUNT; i++)
            is_known |= g_str_equal(name, PROPERTIES[property].names[i]);
    if (is_known)
        hadoop_conf_override(site->conf, name, value);
    return is_known;
}

/* ---- Reading ---- */

typedef struct {
    const HadoopConf *conf;
    Draft *draft;
    GError *error; /* The first. What is read after it does not count. */
} SiteReader;

static const char *name_in_force(const HadoopConf *conf, Property property)
{
    const char *const *names = PROPERTIES[property].names;
    if (hadoop_conf_is_overridden(conf, names[CURRENT]))
        return names[CURRENT];
    return hadoop_conf_is_overridden(conf, names[OLD]) ||
                   hadoop_conf_files_of(conf, names[CURRENT]) == NULL
               ? names[OLD]
               : names[CURRENT];
}

/* A value that cannot be worked out is none, and an error only if it is needed. */
static char *read_raw(SiteReader *reader, Property property)
{
    const char *name = name_in_force(reader->conf, property);
    const char *setting = PROPERTIES[property].setting;
    char *value = NULL;
    g_autoptr(GError) problem = NULL;
    if (!hadoop_conf_get(reader->conf, name, &value, &problem) && reader->error == NULL &&
        !draft_is_pinned(reader->draft, setting))
        (void)FAIL(&reader->error, "%s: %s. Add --set %s=VALUE, or --set %s=VALUE", name,
                   problem->message, name, setting);
    return value;
}

/* Trimmed, and never NULL. */
static char *read_text(SiteReader *reader, Property property)
{
    g_autofree char *raw = read_raw(reader, property);
    return settings_dup_trimmed(raw != NULL ? raw : "");
}

static char *read_either(SiteReader *reader, Property first, Property second)
{
    g_autofree char *text = read_text(reader, first);
    return *text != '\0' ? g_steal_pointer(&text) : read_text(reader, second);
}

/* Hive takes all else for false, and trims the value only under the old name. */
static gboolean read_flag(SiteReader *reader, Property property)
{
    const char *name = name_in_force(reader->conf, property);
    g_autofree char *raw = read_raw(reader, property);
    if (raw == NULL)
        return FALSE;
    if (g_str_equal(name, PROPERTIES[property].names[OLD]))
        g_strstrip(raw);
    gboolean is_true = g_ascii_strcasecmp(raw, "true") == 0;
    if (!is_true && g_ascii_strcasecmp(g_strstrip(raw), "false") != 0 && *raw != '\0')
        note("%s is not exactly true or false, so Hive takes it for false", name);
    return is_true;
}

static void put(SiteReader *reader, const char *setting, const char *value)
{
    if (reader->error == NULL)
        draft_set(reader->draft, setting, value, &reader->error);
}

/* A metastore's own file may say only where it listens. */
static char *read_listener(SiteReader *reader)
{
    static const char *const everywhere[] = {"", "0.0.0.0", "::", NULL};
    g_autofree char *port = read_text(reader, PORT);
    g_autofree char *host = read_text(reader, BIND_HOST);
    if (*port == '\0')
        return g_strdup("");
    if (g_strv_contains(everywhere, host))
        return g_strconcat("thrift://127.0.0.1:", port, NULL);
    return g_strdup_printf(strchr(host, ':') ? "thrift://[%s]:%s" : "thrift://%s:%s", host, port);
}

static void read_address(SiteReader *reader)
{
    if (draft_is_pinned(reader->draft, URIS))
        return;
    g_autofree char *discovery = read_text(reader, DISCOVERY);
    if (*discovery != '\0' && reader->error == NULL)
        (void)FAIL(&reader->error,
                   "%s is set, so its URIs are ZooKeeper's. Name the metastores themselves: "
                   "--set " URIS "=thrift://HOST:PORT",
                   name_in_force(reader->conf, DISCOVERY));
    g_autofree char *uris = read_text(reader, ADDRESS);
    g_autofree char *listener = *uris == '\0' ? read_listener(reader) : NULL;
    put(reader, URIS, listener != NULL ? listener : uris);
    if (draft_get(reader->draft, URIS) == NULL && reader->error == NULL)
        (void)FAIL(&reader->error,
                   "%s is empty or not set, and there is no hive.metastore.port. Each client of "
                   "this file runs an embedded metastore, which Skep cannot connect to. Give "
                   "the file of a metastore service's clients, or add: --set " URIS
                   "=thrift://HOST:PORT",
                   name_in_force(reader->conf, ADDRESS));
}

static void read_wire(SiteReader *reader)
{
    put(reader, "skep.metastore.protocol", read_flag(reader, COMPACT) ? "compact" : "");
    put(reader, "skep.metastore.framed", read_flag(reader, FRAMED) ? "true" : "");
    g_autofree char *mode = read_either(reader, CLIENT_MODE, SERVER_MODE);
    put(reader, TRANSPORT, g_ascii_strcasecmp(mode, "http") == 0 ? "http" : "");
    if (!g_str_equal(draft_get(reader->draft, TRANSPORT), "http"))
        return;
    g_autofree char *path = read_either(reader, CLIENT_PATH, SERVER_PATH);
    put(reader, "skep.metastore.http.path", path);
}

/* A request that the metastore finds too large ends its connection without an answer. */
static void read_limit(SiteReader *reader)
{
    const char *setting = PROPERTIES[MESSAGE_SIZE].setting;
    g_autofree char *limit = read_text(reader, MESSAGE_SIZE);
    guint64 usual = g_ascii_strtoull(draft_get(reader->draft, setting), NULL, 10);
    if (!draft_is_pinned(reader->draft, setting) &&
        g_ascii_string_to_unsigned(limit, 10, 1, usual - 1, NULL, NULL))
        put(reader, setting, limit);
}

/* With the metastore's principal as the proxy's own, clients need no second change. */
static void read_principal(SiteReader *reader)
{
    g_autofree char *principal = read_text(reader, PRINCIPAL);
    put(reader, SERVICE_PRINCIPAL, principal);
    put(reader, "live.hive.proxy.principal",
        *principal == '\0' && draft_is_pinned(reader->draft, SERVICE_PRINCIPAL)
            ? draft_get(reader->draft, SERVICE_PRINCIPAL)
            : principal);
}

/* Whether the user has pinned the property's setting to nothing, or to false. */
static gboolean is_declined(const SiteReader *reader, Property property)
{
    const char *setting = PROPERTIES[property].setting;
    const char *value = draft_get(reader->draft, setting);
    return draft_is_pinned(reader->draft, setting) &&
           (value == NULL || g_str_equal(value, "false"));
}

static Expectations read_security(SiteReader *reader)
{
    gboolean kerberos = !is_declined(reader, SASL) && read_flag(reader, SASL);
    gboolean tls = !is_declined(reader, SSL) && read_flag(reader, SSL);
    gboolean has_keytab = draft_get(reader->draft, KEYTAB) != NULL;
    g_autofree char *mode = kerberos || has_keytab || is_declined(reader, AUTH_MODE)
                                ? g_strdup("")
                                : read_text(reader, AUTH_MODE);
    put(reader, "skep.metastore.tls", tls ? "true" : "");
    if (kerberos || has_keytab)
        read_principal(reader);
    return (Expectations){kerberos || g_ascii_strcasecmp(mode, "plain") == 0, tls};
}

gboolean hive_site_read(const HiveSite *site, Draft *draft, Expectations *expected, GError **error)
{
    SiteReader reader = {site->conf, draft, NULL};
    read_address(&reader);
    read_wire(&reader);
    read_limit(&reader);
    *expected = read_security(&reader);
    if (reader.error != NULL)
        g_propagate_prefixed_error(error, reader.error, "%s: ", site->path);
    return reader.error == NULL;
}

/* ---- Advice ---- */

/* The files that set it, with commas between; or NULL. Clients differ in which they read. */
static char *dup_files_of(const HiveSite *site, const char *name)
{
    const GPtrArray *lists[] = {hadoop_conf_files_of(site->conf, name),
                                hadoop_conf_files_of(site->server2, name)};
    GString *files = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (guint j = 0; lists[i] != NULL && j < lists[i]->len; j++)
            g_string_append_printf(files, "%s%s", files->len > 0 ? ", " : "",
                                   (const char *)lists[i]->pdata[j]);
    return g_string_free(files, files->len == 0);
}

static void print_property(const char *name, const char *value, const char *files)
{
    g_autofree char *escaped = g_markup_escape_text(value, -1);
    printf("In %s:\n  <property><name>%s</name><value>%s</value></property>\n", files, name,
           escaped);
}

/* Under each name that is in use, or else under the one that every version reads. */
static void advise_value(const HiveSite *site, Property property, const char *value)
{
    const char *const *names = PROPERTIES[property].names;
    for (gsize i = 0; i < NAME_COUNT; i++) {
        g_autofree char *files = dup_files_of(site, names[i]);
        if (files != NULL)
            print_property(names[i], value, files);
    }
    if (hadoop_conf_files_of(site->conf, names[CURRENT]) == NULL &&
        hadoop_conf_files_of(site->conf, names[OLD]) == NULL)
        print_property(names[OLD], value, site->path);
}

static gboolean is_blank(const HadoopConf *conf, const char *name)
{
    g_autofree char *value = NULL;
    return hadoop_conf_get(conf, name, &value, NULL) &&
           (value == NULL || *g_strstrip(value) == '\0');
}

void hive_site_advise(const HiveSite *site, const char *uri, const char *principal)
{
    advise_value(site, ADDRESS, uri);
    if (principal != NULL)
        advise_value(site, PRINCIPAL, principal);
    for (gsize i = 0; i < NAME_COUNT; i++) {
        const char *name = PROPERTIES[DISCOVERY].names[i];
        g_autofree char *files = dup_files_of(site, name);
        if (files != NULL && (hadoop_conf_is_overridden(site->conf, name) ||
                              !is_blank(site->conf, name) || !is_blank(site->server2, name)))
            printf("In %s, remove %s, or clients take the proxy for ZooKeeper.\n", files, name);
    }
    if (is_blank(site->conf, name_in_force(site->conf, ADDRESS)))
        puts("Until then, each client runs an embedded metastore, whose writes bypass the proxy.");
}
