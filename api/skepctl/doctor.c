/* `skepctl doctor`: tests one zone, leaves it as it was, and says how to fix each fault. */
#include <glib/gstdio.h>

#include <unistd.h>

#include "api/skepctl/compare.h"
#include "api/skepctl/diagnosis.h"
#include "api/skepctl/rules.h"
#include "api/skepctl/zone_faults.h"
#include "common/connector_options.h"
#include "common/loader.h"
#include "common/socket.h"
#include "host/etcd/configure.h"

#define URIS "live.hive.proxy.remote.thrift.uris"
#define SAME_RELEASE                                                                               \
    "Install one release of skepctl, skepd, skep-proxy and libskep on this zone's machines"

enum { ANSWER_SECONDS = 15 };

/* ---- From the settings ---- */

static void test_required(Doctor *doctor, const char *name)
{
    g_autoptr(GError) error = NULL;
    if (!settings_require(doctor->settings, name, &error))
        add_finding(doctor, LEVEL_FAULT, "settings",
                    "Add that property; docs/settings.md describes it", "%s", error->message);
}

static void test_token(Doctor *doctor, const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *token = settings_read_token(doctor->settings, name, &error);
    g_autofree char *path = settings_dup_path(doctor->settings, name);
    GStatBuf file;
    if (token == NULL)
        add_finding(
            doctor, LEVEL_FAULT, "token",
            "Name a file that you may read, with one secret line: openssl rand -hex 16 > FILE",
            "%s", error->message);
    else if (g_stat(path, &file) == 0 && (file.st_mode & S_IROTH) != 0)
        add_finding(doctor, LEVEL_WARNING, "token", "Take that away: chmod o-rwx FILE",
                    "Every user may read %s", path);
}

static gboolean test_settings(Doctor *doctor, const char *path)
{
    g_autoptr(GError) error = NULL;
    doctor->settings = settings_load(path, &error);
    if (doctor->settings == NULL) {
        add_finding(doctor, LEVEL_FAULT, "settings",
                    "Correct the file; docs/settings.md lists the properties", "%s",
                    error->message);
        return FALSE;
    }
    gboolean has_etcd = settings_is(doctor->settings, "skep.order", "etcd");
    test_required(doctor, "skep.zone.name");
    test_required(doctor, URIS);
    test_required(doctor, has_etcd ? "skep.order.etcd.endpoints" : "skep.order.embedded.path");
    test_token(doctor, "skep.api.token.file");
    test_token(doctor, "skep.link.token.file");
    if (doctor->faults == 0)
        add_finding(doctor, LEVEL_OK, "settings", NULL, "%s", path);
    return TRUE;
}

static const skep_api *test_library(Doctor *doctor)
{
    g_autoptr(GError) error = NULL;
    const skep_api *api = loader_open(doctor->settings, &error);
    if (api == NULL)
        add_finding(doctor, LEVEL_FAULT, "library",
                    "Install libskep, or set skep.library.path to where it is", "%s",
                    error->message);
    else if (!g_str_equal(api->release_name, SKEP_RELEASE))
        add_finding(doctor, LEVEL_WARNING, "library", SAME_RELEASE,
                    "libskep is %s, and skepctl is " SKEP_RELEASE, api->release_name);
    else
        add_finding(doctor, LEVEL_OK, "library", NULL, "libskep %s", api->release_name);
    return api;
}

static void test_thrift(Doctor *doctor, const skep_api *api, const Address *address,
                        gboolean is_proxy, const char *remedy)
{
    const Settings *settings = doctor->settings;
    const char *subject = is_proxy ? "proxy" : "metastore";
    g_autofree char *uri = g_strconcat("thrift://", address->text, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(skep_connector_options) options = connector_options_read(settings, &error);
    if (options != NULL)
        options->uris = uri;
    if (options != NULL && is_proxy) {
        options->tls = FALSE;
        g_free((char *)g_steal_pointer(&options->tls_ca_file));
    }
    guint timeout_ms = settings_number(settings, "skep.metastore.read.timeout.ms");
    json_auto_t *about =
        options != NULL ? describe_metastore(api, options, timeout_ms, &error) : NULL;
    const char *version = member_text_or_empty(about, "version");
    if (about == NULL)
        add_finding(doctor, LEVEL_FAULT, subject, remedy, "%s", error->message);
    else
        add_finding(doctor, LEVEL_OK, subject, NULL,
                    "%s answers; databases: %" JSON_INTEGER_FORMAT "%s%s", uri,
                    member_integer(about, "databases"),
                    *version != '\0' ? "; interface version: " : "", version);
}

static gboolean is_listening(const Doctor *doctor, const Address *proxy, GError **error)
{
    guint timeout_ms = settings_number(doctor->settings, "skep.metastore.connect.timeout.ms");
    int fd = socket_connect(proxy, timeout_ms, error);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

/* The settings do not say by which name and issuer clients know a proxy with TLS or SASL. */
static gboolean needs_login(const Settings *settings)
{
    return settings_text(settings, "live.hive.proxy.keytab") != NULL ||
           settings_text(settings, "skep.metastore.password.file") != NULL ||
           settings_text(settings, "skep.proxy.tls.cert.file") != NULL;
}

static void test_metastores(Doctor *doctor, const skep_api *api)
{
    g_autoptr(GPtrArray) metastores = settings_dup_addresses(doctor->settings, URIS);
    for (guint i = 0; metastores != NULL && i < metastores->len; i++)
        test_thrift(doctor, api, metastores->pdata[i], FALSE,
                    "Start it, or correct " URIS
                    ", skep.metastore.protocol and skep.metastore.framed");
}

static void report_no_proxy(Doctor *doctor, const Address *proxy)
{
    if (settings_flag(doctor->settings, "skep.metastore.exclusive"))
        add_finding(doctor, LEVEL_WARNING, "proxy",
                    "Start skep-proxy with this file, or set skep.metastore.exclusive to false",
                    "None runs at %s, and the host follows no writes that bypass it", proxy->text);
    else
        add_finding(doctor, LEVEL_OK, "proxy", NULL, "None runs at %s; the zone needs none",
                    proxy->text);
}

/* `zone` is this zone's entry in the status, or NULL if the host did not give it. */
static void test_proxy(Doctor *doctor, const skep_api *api, const json_t *zone)
{
    g_autoptr(Address) proxy =
        address_new(settings_text(doctor->settings, "live.hive.proxy.thrift.host"),
                    settings_number(doctor->settings, "live.hive.proxy.thrift.port"));
    const char *remedy =
        "Start skep-proxy with this file, and read its log. It also needs the metastore";
    gboolean is_registered = member_count(zone, "proxies") > 0;
    g_autoptr(GError) error = NULL;
    if (!is_listening(doctor, proxy, &error)) {
        if (is_registered)
            add_finding(doctor, LEVEL_FAULT, "proxy", remedy, "%s: %s", proxy->text,
                        error->message);
        else if (zone != NULL)
            report_no_proxy(doctor, proxy);
        return;
    }
    if (needs_login(doctor->settings))
        add_finding(doctor, LEVEL_OK, "proxy", NULL, "%s listens; logging in is not tested",
                    proxy->text);
    else
        test_thrift(doctor, api, proxy, TRUE, remedy);
    if (zone != NULL && !is_registered)
        add_finding(doctor, LEVEL_FAULT, "proxy",
                    "Give skep-proxy its host's skep.link.addresses and link token",
                    "%s has not registered with the host, so it refuses every write", proxy->text);
}

/* A host that waits for etcd does not serve its API, so it cannot say why. */
static void test_etcd(Doctor *doctor)
{
    Keyspace space = {0};
    g_autoptr(GError) error = NULL;
    if (!etcd_configure(doctor->settings, &space, &error)) {
        add_finding(
            doctor, LEVEL_WARNING, "etcd",
            "Correct the skep.order.etcd settings, or run this as a user who may read their files",
            "It was not tested: %s", error->message);
        return;
    }
    g_autoptr(Etcd) etcd = space.etcd;
    guint answering = 0;
    g_autoptr(GPtrArray) failures = etcd_try_members(etcd, &answering);
    FOR_EACH (const char, failure, failures)
        add_finding(
            doctor, answering > 0 ? LEVEL_WARNING : LEVEL_FAULT, "etcd",
            "Start that member, with enable-grpc-gateway on, or correct the skep.order.etcd "
            "settings",
            "%s", failure);
    if (answering > 0)
        add_finding(doctor, LEVEL_OK, "etcd", NULL, "Members that answer: %u", answering);
}

/* ---- From the host ---- */

static json_t *ask_host(Doctor *doctor, const char *path)
{
    Invocation *invocation = doctor->invocation;
    g_autoptr(GError) error = NULL;
    json_t *answer = client_call(invocation->client, &(Call){.path = path}, &error);
    if (answer == NULL)
        add_finding(
            doctor, LEVEL_FAULT, "host",
            error->code == 401
                ? "Use that token. skepd reads the file only when it starts"
                : "Start skepd and read its log, or correct skep.api.host and skep.api.port",
            "%s", error->message);
    return answer;
}

static void test_state(Doctor *doctor, const json_t *status)
{
    const char *zone = member_text_or_empty(status, "zone");
    const char *expected =
        doctor->settings != NULL ? settings_text(doctor->settings, "skep.zone.name") : NULL;
    const char *remedy =
        member_is(status, "state", "stale")
            ? "Repair it from another zone (skepctl help repair), then: skepctl resume"
        : member_is(status, "state", "halted")
            ? "Remove the cause, then start skepd again"
            : "It has not joined the order yet: see skep.order and skepd's log";
    if (expected != NULL && !g_str_equal(zone, expected))
        add_finding(doctor, LEVEL_FAULT, "host",
                    "Give each zone its own skep.api.port, or start skepd again with this file",
                    "The host is of %s, but the settings are of %s", zone, expected);
    if (member_is(status, "state", "running"))
        add_finding(doctor, LEVEL_OK, "host", NULL, "skepd %s runs %s at %s",
                    member_text_or_empty(status, "release"), zone, doctor->invocation->client->url);
    else
        add_finding(doctor, LEVEL_FAULT, "host", remedy, "%s is %s. %s", zone,
                    member_text_or_empty(status, "state"), member_text_or_empty(status, "reason"));
    if (!member_is(status, "release", SKEP_RELEASE))
        add_finding(doctor, LEVEL_WARNING, "host", SAME_RELEASE,
                    "skepd is %s, and skepctl is " SKEP_RELEASE,
                    member_text_or_empty(status, "release"));
    if (member_is(status, "metastore", "unreachable"))
        add_finding(doctor, LEVEL_FAULT, "host",
                    "Start it, or correct " URIS " and start skepd again",
                    "The host's last call to its metastore got no answer");
    const json_t *waiting = json_array_get(json_object_get(status, "waiting"), 0);
    if (waiting != NULL)
        add_finding(doctor, LEVEL_FAULT, "host",
                    "Mend the cause, and the zone catches up by itself",
                    "A change to %s is waiting: %s", member_text_or_empty(waiting, "object"),
                    member_text_or_empty(waiting, "reason"));
    if (member_is(status, "order", "unreachable"))
        add_finding(doctor, LEVEL_FAULT, "order",
                    "Bring up a majority of etcd, or correct the skep.order settings",
                    "It does not answer, so replicated writes fail");
    else
        add_finding(doctor, LEVEL_OK, "order", NULL, "At position %" JSON_INTEGER_FORMAT,
                    member_integer(status, "position"));
}

static gboolean has_root(const json_t *path_rules, const char *zone)
{
    FOR_EACH_ITEM (rule, path_rules)
        if (json_object_get(json_object_get(rule, "roots"), zone) != NULL)
            return TRUE;
    return FALSE;
}

static void test_liveness(Doctor *doctor, const json_t *status, const json_t *zone)
{
    json_auto_t *faults = zone_find_faults(status, zone);
    FOR_EACH_ITEM (fault, faults)
        add_finding(doctor, LEVEL_FAULT, "zones", member_text(fault, "remedy"), "%s",
                    member_text_or_empty(fault, "detail"));
    if (zone_lacks_heartbeats(zone))
        add_finding(doctor, LEVEL_WARNING, "zones", "Upgrade Skep there",
                    "%s sends no heartbeats, so it is unknown whether it is alive",
                    member_text_or_empty(zone, "name"));
}

static void test_zone(Doctor *doctor, const json_t *status, const json_t *zone,
                      const json_t *path_rules)
{
    const char *name = member_text_or_empty(zone, "name");
    const json_t *proxies = json_object_get(zone, "proxies");
    gsize before = json_array_size(doctor->findings);
    test_liveness(doctor, status, zone);
    FOR_EACH_ITEM (proxy, proxies)
        if (member_integer(proxy, "rulesVersion") < member_integer(status, "rulesVersion"))
            add_finding(doctor, LEVEL_FAULT, "zones",
                        "Start it; or, if it is gone: skepctl proxies evict ZONE PROXY",
                        "The proxy %s of %s lacks the latest rules, so they are not active",
                        member_text_or_empty(proxy, "name"), name);
    if (member_integer(zone, "diverged") > 0)
        add_finding(doctor, LEVEL_FAULT, "zones",
                    "List them with skepctl status, then: skepctl repair DB.TABLE --truth ZONE",
                    "Diverged objects in %s: %" JSON_INTEGER_FORMAT, name,
                    member_integer(zone, "diverged"));
    if (!has_root(path_rules, name))
        add_finding(doctor, LEVEL_WARNING, "rules", "skepctl rules add-path ZONE=ROOT ZONE=ROOT",
                    "No path rule has a root in %s, so no table replicates there", name);
    if (json_array_size(doctor->findings) == before)
        add_finding(doctor, LEVEL_OK, "zones", NULL,
                    "%s has lag %" JSON_INTEGER_FORMAT ", of %" JSON_INTEGER_FORMAT " s", name,
                    member_integer(zone, "lag"), member_integer(zone, "lagSeconds"));
}

static void test_rules(Doctor *doctor, const json_t *rules, const json_t *zones)
{
    FOR_EACH_ITEM (rule, rules) {
        g_autofree char *unjoined = rule_describe_unjoined_zones(rule, zones);
        if (unjoined != NULL)
            add_finding(
                doctor, LEVEL_WARNING, "rules",
                "Start that zone's skepd, or correct the name: skepctl help rules set-zones",
                "The rule %s names %s, as which no zone has joined",
                member_text_or_empty(rule, "ruleIdentity"), unjoined);
    }
}

static void test_tables(Doctor *doctor, const json_t *status)
{
    const json_t *first = json_array_get(json_object_get(status, "incomplete"), 0);
    if (first != NULL)
        add_finding(doctor, LEVEL_FAULT, "rules", "List them all with skepctl status",
                    "%s is incomplete: %s", member_text_or_empty(first, "object"),
                    member_text_or_empty(first, "reason"));
    const json_t *conflict = json_array_get(json_object_get(status, "conflicts"), 0);
    if (conflict != NULL)
        add_finding(doctor, LEVEL_WARNING, "files", CONFLICT_ADVICE, "%s has a conflict: %s",
                    member_text_or_empty(conflict, "object"),
                    member_text_or_empty(conflict, "reason"));
}

static const json_t *find_own_zone(const json_t *status)
{
    FOR_EACH_ITEM (zone, json_object_get(status, "zones"))
        if (member_is(status, "zone", member_text(zone, "name")))
            return zone;
    return NULL;
}

/* Without `api`, the proxy is not tested. */
static void test_host(Doctor *doctor, const skep_api *api)
{
    json_auto_t *status = ask_host(doctor, "/status");
    if (status != NULL)
        test_state(doctor, status);
    if (api != NULL)
        test_proxy(doctor, api, find_own_zone(status));
    json_auto_t *hive = status != NULL ? ask_host(doctor, "/hiveRegex") : NULL;
    json_auto_t *paths = hive != NULL ? ask_host(doctor, "/pathRules") : NULL;
    if (paths == NULL)
        return;
    const json_t *zones = json_object_get(status, "zones");
    if (json_array_size(zones) < 2)
        add_finding(doctor, LEVEL_WARNING, "zones",
                    "Start another zone's skepd, with the same skep.order settings",
                    "There is no other zone");
    FOR_EACH_ITEM (zone, zones)
        test_zone(doctor, status, zone, json_object_get(paths, "pathRules"));
    test_rules(doctor, json_object_get(hive, "hiveRules"), zones);
    test_rules(doctor, json_object_get(paths, "pathRules"), zones);
    test_tables(doctor, status);
    if (member_count(hive, "hiveRules") == 0)
        add_finding(doctor, LEVEL_WARNING, "rules", "skepctl transfer DB",
                    "There is no Hive rule, so nothing replicates");
    diagnose(doctor, status, json_object_get(paths, "pathRules"), doctor->invocation->words[0]);
}

static void examine(Doctor *doctor)
{
    Invocation *invocation = doctor->invocation;
    const char *path = config_path(invocation->options);
    if (path != NULL && !test_settings(doctor, path))
        return;
    const skep_api *api = path != NULL ? test_library(doctor) : NULL;
    if (api != NULL)
        test_metastores(doctor, api);
    if (path != NULL && settings_is(doctor->settings, "skep.order", "etcd") &&
        settings_text(doctor->settings, "skep.order.etcd.endpoints") != NULL)
        test_etcd(doctor);
    invocation->client = client_new(invocation->options, &invocation->error);
    if (invocation->client == NULL) {
        /* A bad token file is among the faults already. */
        if (doctor->faults > 0)
            g_clear_error(&invocation->error);
        return;
    }
    if (path == NULL)
        add_finding(doctor, LEVEL_WARNING, "settings",
                    "Run this with --config on the zone's machine",
                    "The settings, library, metastore and proxy were not tested");
    client_set_timeout(invocation->client, ANSWER_SECONDS);
    test_host(doctor, api);
}

static Outcome run_doctor(Invocation *invocation)
{
    json_auto_t *findings = json_array();
    Doctor doctor = {.invocation = invocation, .findings = findings};
    examine(&doctor);
    settings_free(doctor.settings);
    json_auto_t *answer = json_pack("{sbsO}", "healthy", doctor.faults == 0, "findings", findings);
    if (invocation->wants_json && invocation->error == NULL)
        say_json(answer);
    return doctor.faults > 0 ? OUTCOME_DIFFERENT : OUTCOME_GOOD;
}

const Command *doctor_commands(void)
{
    static const Command commands[] = {
        {"doctor", "[DB]",
         "Test the settings, servers and Skep's right to write, and say how to mend each fault",
         .run = run_doctor, "", "doctor --config live-hive-site.xml\ndoctor 'sales*'"},
        {0},
    };
    return commands;
}
