/* The commands of status and membership. */
#include "api/skepctl/command.h"
#include "api/skepctl/follower.h"
#include "api/skepctl/zone_faults.h"
#include "common/operation.h"

static gboolean has_faults(const json_t *status, const json_t *zone)
{
    json_auto_t *faults = zone_find_faults(status, zone);
    return member_integer(zone, "diverged") > 0 || json_array_size(faults) > 0;
}

static Style zone_style(const json_t *zone)
{
    if (has_faults(NULL, zone))
        return STYLE_RED;
    return zone_lacks_heartbeats(zone) ? STYLE_YELLOW : STYLE_PLAIN;
}

static json_t *name_proxies(const json_t *zone)
{
    json_t *names = json_array();
    FOR_EACH_ITEM (proxy, json_object_get(zone, "proxies")) {
        const char *name = member_text_or_empty(proxy, "name");
        json_array_append_new(
            names, member_is(proxy, "state", "alive")
                       ? json_string(name)
                       : json_sprintf("%s (%s)", name, member_text(proxy, "state") ?: "unknown"));
    }
    return names;
}

static json_t *describe_waiting(const json_t *files)
{
    g_autofree char *size =
        g_format_size_full(member_u64(files, "waitingBytes"), G_FORMAT_SIZE_IEC_UNITS);
    return json_sprintf("%" G_GUINT64_FORMAT " waiting (%s)", member_u64(files, "waitingFiles"),
                        size);
}

/* NULL for a zone that mirrors none, or is not heard. */
static json_t *describe_files(const json_t *files)
{
    const json_t *scan = json_object_get(files, "scan");
    if (member_integer(files, "faults") > 0)
        return json_sprintf("%" G_GUINT64_FORMAT " failing", member_u64(files, "faults"));
    if (member_integer(files, "waitingFiles") > 0)
        return describe_waiting(files);
    return files == NULL ? NULL : json_string(operation_is_done(scan) ? "in step" : "not scanned");
}

static void print_copies(const json_t *copies)
{
    static const Column columns[] = {
        {"Files", "waiting", NULL}, {"Copy rate", "rate", NULL}, {"Time left", "left", NULL}, {0}};
    if (member_integer(copies, "waitingFiles") == 0)
        return;
    g_autofree char *rate =
        g_format_size_full(member_u64(copies, "bytesPerSecond"), G_FORMAT_SIZE_IEC_UNITS);
    json_auto_t *record = json_pack("{soso}", "waiting", describe_waiting(copies), "rate",
                                    json_sprintf("%s/s", rate));
    if (json_object_get(copies, "secondsLeft") != NULL)
        set_duration(record, "left", member_integer(copies, "secondsLeft"));
    say_blank_line();
    record_print(columns, record);
}

static void print_file_faults(const json_t *files, const char *title)
{
    const Column columns[] = {
        {title, "object", NULL}, {"FOLDER", "path", NULL}, {"REASON", "error", NULL}, {0}};
    table_print_if_any(columns, json_object_get(files, "failing"));
    json_int_t more = member_integer(files, "faults") - (json_int_t)member_count(files, "failing");
    if (more > 0)
        say(STYLE_PLAIN, "And %" JSON_INTEGER_FORMAT " more", more);
    const char *error = member_text(json_object_get(files, "scan"), "error");
    if (error != NULL) {
        say_blank_line();
        say(STYLE_RED, "%s: the scan fails: %s", title, error);
    }
}

static gboolean any_mirrors(const json_t *zones)
{
    FOR_EACH_ITEM (zone, zones)
        if (json_object_get(zone, "files") != NULL)
            return TRUE;
    return FALSE;
}

static void print_zones(const json_t *answer)
{
    const Column columns[] = {
        {"ZONE", "name", NULL},
        {"STATE", "state", "unknown"},
        {"METASTORE", "metastore", "unknown"},
        {"LAG", "lag", NULL},
        {"BEHIND", "behind", NULL},
        {"DIVERGED", "diverged", NULL},
        {"PROXIES", "proxyNames", NULL},
        {any_mirrors(json_object_get(answer, "zones")) ? "FILES" : NULL, "fileState", NULL},
        {0},
    };
    json_auto_t *zones = json_deep_copy(json_object_get(answer, "zones"));
    FOR_EACH_ITEM (zone, zones) {
        json_object_set_new(zone, "proxyNames", name_proxies(zone));
        json_object_set_new(zone, "fileState", describe_files(json_object_get(zone, "files")));
        if (member_integer(zone, "lagSeconds") > 0)
            set_duration(zone, "behind", member_integer(zone, "lagSeconds"));
    }
    table_print(columns, zones, zone_style);
}

static void print_objects(const json_t *status, const char *field, const char *title)
{
    table_print_if_any((const Column[]){{title, "object", NULL}, {"REASON", "reason", NULL}, {0}},
                       json_object_get(status, field));
}

static void print_waiting(const json_t *holder, const char *field, const char *title)
{
    const Column columns[] = {
        {title, "object", NULL}, {"FOR", "waited", NULL}, {"REASON", "reason", NULL}, {0}};
    json_auto_t *changes = json_deep_copy(json_object_get(holder, field));
    FOR_EACH_ITEM (change, changes)
        set_duration(change, "waited", member_integer(change, "waitedMs") / 1000);
    table_print_if_any(columns, changes);
}

static void print_other_zone(const json_t *zone)
{
    const char *name = member_text_or_empty(zone, "name");
    g_autofree char *silence = describe_duration(member_integer(zone, "silentSeconds"));
    g_autofree char *waiting = g_strconcat("WAITING IN ", name, NULL);
    g_autofree char *diverged = g_strconcat("DIVERGED IN ", name, NULL);
    g_autofree char *files = g_strconcat("FILES IN ", name, NULL);
    if (member_is(zone, "state", "silent")) {
        say_blank_line();
        say(STYLE_PLAIN, "%s has been silent for %s", name, silence);
    } else if (member_text(zone, "reason") != NULL) {
        say_blank_line();
        say(STYLE_PLAIN, "%s is %s: %s", name, member_text_or_empty(zone, "state"),
            member_text(zone, "reason"));
    }
    print_waiting(zone, "waitingChanges", waiting);
    print_objects(zone, "divergedObjects", diverged);
    print_file_faults(json_object_get(zone, "files"), files);
}

static void print_conflicts(const json_t *status)
{
    print_objects(status, "conflicts", "CONFLICT");
    if (member_count(status, "conflicts") > 0)
        say(STYLE_YELLOW, CONFLICT_ADVICE);
}

static const Column sink_columns[] = {
    {"SINK", "name", NULL}, {"BACKLOG", "backlog", NULL}, {"ERROR", "error", NULL}, {0}};
static const Column governance_columns[] = {{"FOR", "owner", NULL},   {"SYSTEM", "system", NULL},
                                            {"STEP", "step", NULL},   {"STATE", "state", NULL},
                                            {"ERROR", "error", NULL}, {0}};

static void print_status(const json_t *status)
{
    static const Column columns[] = {
        {"Zone", "zone", NULL},
        {"State", "state", NULL},
        {"Reason", "reason", NULL},
        {"Metastore", "metastore", NULL},
        {"Order", "order", NULL},
        {"Position", "position", NULL},
        {"Rules version", "rulesVersion", NULL},
        {"Zones to upgrade", "zonesToUpgrade", NULL},
        {"Open claims", "openClaims", NULL},
        {0},
    };
    record_print(columns, status);
    say_blank_line();
    print_zones(status);
    print_followers(status);
    FOR_EACH_ITEM (zone, json_object_get(status, "zones"))
        if (!member_is(status, "zone", member_text(zone, "name")))
            print_other_zone(zone);
    print_waiting(status, "waiting", "WAITING");
    print_objects(status, "diverged", "DIVERGED");
    print_objects(status, "incomplete", "INCOMPLETE");
    print_objects(status, "inDoubt", "IN DOUBT");
    print_objects(status, "restored", "RESTORED");
    print_copies(json_object_get(status, "fileCopies"));
    print_file_faults(json_object_get(status, "fileCopies"), "FILES");
    print_conflicts(status);
    table_print_if_any(sink_columns, json_object_get(status, "sinks"));
    table_print_if_any(governance_columns, json_object_get(status, "governance"));
}

static gboolean is_healthy(const json_t *status)
{
    FOR_EACH_ITEM (zone, json_object_get(status, "zones"))
        if (has_faults(status, zone))
            return FALSE;
    FOR_EACH_ITEM (step, json_object_get(status, "governance"))
        if (member_is(step, "state", "failed"))
            return FALSE;
    if (member_count(status, "incomplete") > 0 || member_count(status, "waiting") > 0)
        return FALSE;
    return member_is(status, "state", "running") && !member_is(status, "order", "unreachable") &&
           !member_is(status, "metastore", "unreachable");
}

static Outcome run_status(Invocation *invocation)
{
    json_auto_t *status = ask(invocation, &(Call){.path = "/status"});
    Outcome outcome = show(invocation, status, print_status);
    return outcome == OUTCOME_GOOD && !is_healthy(status) ? OUTCOME_DIFFERENT : outcome;
}

static void print_evicted(const json_t *member)
{
    say(STYLE_PLAIN, "Evicted %s", member_text_or_empty(member, "name"));
}

static void print_proxies(const json_t *answer)
{
    static const Column columns[] = {{"PROXY", "name", NULL},
                                     {"STATE", "state", "unknown"},
                                     {"RULES VERSION", "rulesVersion", NULL},
                                     {0}};
    table_print(columns, json_object_get(answer, "proxies"), NULL);
}

const Command *member_commands(void)
{
    static const Command commands[] = {
        {"status", "", "Show each zone's state, lag and diverged objects", .run = run_status, "",
         "--config live-hive-site.xml status"},
        {"resume", "", "Let a stale zone take writes again, once it is repaired", run_call, "",
         "resume", "POST", "/resume", print_status},
        {"zones", "", "List the zones", run_call, "", "zones --json", .path = "/zones",
         print_zones},
        {"zones evict", "ZONE", "Remove a zone that is gone for good", run_call, "",
         "zones evict west", "DELETE", "/zones/{}", print_evicted},
        {"proxies", "ZONE", "List a zone's proxies", run_call, "", "proxies west",
         .path = "/zones/{}/proxies", print_proxies},
        {"proxies evict", "ZONE PROXY", "Remove a proxy, so that rules no longer wait for it",
         run_call, "", "proxies evict west edge2:9090", "DELETE", "/zones/{}/proxies/{}",
         print_evicted},
        {0},
    };
    return commands;
}
