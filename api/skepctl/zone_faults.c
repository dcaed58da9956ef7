/* Turns a zone's entry in the status into faults and their remedies. */
#include "api/skepctl/zone_faults.h"

#include "api/skepctl/output.h"

G_GNUC_PRINTF(3, 4) static void add(json_t *faults, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(faults, json_pack("{ssss}", "detail", detail, "remedy", remedy));
}

gboolean zone_lacks_heartbeats(const json_t *zone)
{
    return !member_flag(zone, "heartbeats");
}

static void find_state_faults(json_t *faults, const json_t *zone, const char *name)
{
    const char *reason = member_text(zone, "reason");
    g_autofree char *silence = describe_duration(member_integer(zone, "silentSeconds"));
    if (member_is(zone, "state", "silent"))
        add(faults,
            "Start its skepd, or mend its way to the order; or, if it is gone: skepctl zones evict "
            "ZONE",
            "%s has been silent for %s", name, silence);
    else if (member_is(zone, "state", "unknown"))
        add(faults, "Ask again in a few seconds. If it stays so, read this zone's log",
            "The state of %s is unknown: %s", name, reason ?: "");
    else if (!member_is(zone, "state", "running"))
        add(faults, "Run skepctl doctor in that zone", "%s is %s%s%s", name,
            member_text_or_empty(zone, "state"), reason != NULL ? ": " : "", reason ?: "");
}

static void find_other_zone_faults(json_t *faults, const json_t *zone, const char *name)
{
    const json_t *waiting = json_array_get(json_object_get(zone, "waitingChanges"), 0);
    find_state_faults(faults, zone, name);
    if (member_is(zone, "metastore", "unreachable"))
        add(faults, "Start it, or run skepctl doctor in that zone",
            "The metastore of %s does not answer its host", name);
    if (waiting != NULL)
        add(faults, "Mend the cause, and that zone catches up by itself",
            "A change to %s is waiting in %s: %s", member_text_or_empty(waiting, "object"), name,
            member_text_or_empty(waiting, "reason"));
}

static void find_file_faults(json_t *faults, const json_t *files, const char *name)
{
    const json_t *first = json_array_get(json_object_get(files, "failing"), 0);
    const char *scan_error = member_text(json_object_get(files, "scan"), "error");
    if (first != NULL)
        add(faults, "List them all with skepctl status in that zone",
            "The files of %s may differ in %s: %s", member_text_or_empty(first, "object"), name,
            member_text_or_empty(first, "error"));
    if (scan_error != NULL)
        add(faults, "Mend the cause, and that zone scans again by itself",
            "The files of %s cannot be scanned: %s", name, scan_error);
}

static void find_follower_errors(json_t *faults, const json_t *follower, const char *name)
{
    const char *log_error = member_text(follower, "logError");
    const char *error = member_text(json_object_get(follower, "lastScan"), "error")
                            ?: member_text(follower, "error");
    if (log_error != NULL && member_is(follower, "source", "eventLog"))
        add(faults, "See what skepctl doctor says of the event log in that zone",
            "The event log of %s cannot be read: %s", name, log_error);
    if (error != NULL)
        add(faults, "Mend the cause, and that zone tries again by itself",
            "Writes that bypass the proxy in %s cannot be followed: %s", name, error);
}

static void find_follower_faults(json_t *faults, const json_t *zone, const char *name)
{
    const json_t *follower = json_object_get(zone, "follower");
    const json_t *held = json_array_get(json_object_get(follower, "held"), 0);
    /* That is a fault already, and the cause of these. */
    if (!member_is(zone, "metastore", "unreachable"))
        find_follower_errors(faults, follower, name);
    if (held != NULL)
        add(faults, "List them all, and the commands that confirm them, with skepctl status",
            "A difference of %s is held back in %s: %s", member_text_or_empty(held, "object"), name,
            member_text_or_empty(held, "reason"));
}

json_t *zone_find_faults(const json_t *status, const json_t *zone)
{
    json_t *faults = json_array();
    const char *name = member_text_or_empty(zone, "name");
    if (!member_is(status, "zone", name) && !zone_lacks_heartbeats(zone))
        find_other_zone_faults(faults, zone, name);
    if (!zone_lacks_heartbeats(zone) && member_is(zone, "host", "alive") &&
        member_is(zone, "metastore", "unknown"))
        add(faults, "Ask again in a few seconds", "The metastore of %s has yet to answer its host",
            name);
    find_file_faults(faults, json_object_get(zone, "files"), name);
    find_follower_faults(faults, zone, name);
    FOR_EACH_ITEM (proxy, json_object_get(zone, "proxies"))
        if (member_is(proxy, "state", "silent"))
            add(faults, "Start it; or, if it is gone: skepctl proxies evict ZONE PROXY",
                "The proxy %s of %s is not linked to its host", member_text_or_empty(proxy, "name"),
                name);
        else if (member_is(proxy, "state", "refusing"))
            add(faults, "Start a metastore, or mend that proxy's way to it; its log says more",
                "The proxy %s of %s reaches no metastore, and refuses clients",
                member_text_or_empty(proxy, "name"), name);
    return faults;
}
