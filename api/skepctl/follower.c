/* Prints a row for each zone that follows, and then its errors and the differences that it holds.
 */
#include "api/skepctl/follower.h"

#include "api/skepctl/table.h"

/* NULL for a zone that follows nothing, or is not heard. A heartbeat lists fewer differences. */
static const json_t *find_follower(const json_t *status, const json_t *zone)
{
    gboolean is_own = member_is(status, "zone", member_text(zone, "name"));
    const json_t *follower = json_object_get(is_own ? status : zone, "follower");
    return member_is(follower, "source", "none") ? NULL : follower;
}

static json_t *describe_last_scan(const json_t *follower)
{
    const json_t *scan = json_object_get(follower, "lastScan");
    if (member_flag(follower, "adopting"))
        return json_string("first one under way");
    if (json_object_get(scan, "ageSeconds") == NULL)
        return json_string("none yet");
    g_autofree char *age = describe_duration(member_integer(scan, "ageSeconds"));
    return json_sprintf("%s ago", age);
}

static json_t *describe_follower(const char *zone, const json_t *follower)
{
    const char *source =
        member_is(follower, "source", "eventLog") ? "event log" : member_text(follower, "source");
    json_t *row = json_pack(
        "{ss ss* sI sI so sI}", "zone", zone, "source", source, "events",
        member_integer(follower, "behindEvents"), "pending", member_integer(follower, "pending"),
        "scan", describe_last_scan(follower), "held", member_integer(follower, "heldCount"));
    if (member_integer(follower, "behindMs") >= 1000)
        set_duration(row, "behind", member_integer(follower, "behindMs") / 1000);
    return row;
}

static void print_error(const char *zone, const char *what, const char *error)
{
    if (error != NULL)
        say(STYLE_RED, "%s cannot %s: %s", zone, what, error);
}

static json_t *describe_confirmation(const json_t *held)
{
    const char *table = member_text_or_empty(held, "table");
    return json_sprintf("skepctl catalog confirm %s%s%s", member_text_or_empty(held, "db"),
                        *table != '\0' ? "." : "", table);
}

static void print_held(const char *zone, const json_t *follower)
{
    g_autofree char *title = g_strconcat("HELD IN ", zone, NULL);
    const Column columns[] = {{title, "object", NULL},
                              {"TO PUBLISH, RUN THERE", "command", NULL},
                              {"REASON", "reason", NULL},
                              {0}};
    json_auto_t *rows = json_deep_copy(json_object_get(follower, "held"));
    FOR_EACH_ITEM (held, rows)
        if (member_flag(held, "awaitsConfirmation"))
            json_object_set_new(held, "command", describe_confirmation(held));
    table_print_if_any(columns, rows);
    json_int_t more = member_integer(follower, "heldCount") - (json_int_t)json_array_size(rows);
    if (more > 0)
        say(STYLE_PLAIN, "And %" JSON_INTEGER_FORMAT " more", more);
}

static void print_troubles(const char *zone, const json_t *follower)
{
    const char *log_error = member_text(follower, "logError");
    const char *scan_error = member_text(json_object_get(follower, "lastScan"), "error");
    const char *error = member_text(follower, "error");
    if (log_error != NULL || scan_error != NULL || error != NULL)
        say_blank_line();
    print_error(zone, "read its metastore's event log", log_error);
    print_error(zone, "scan its catalog", scan_error);
    print_error(zone, "publish a write that bypassed the proxy", error);
    print_held(zone, follower);
}

void print_followers(const json_t *status)
{
    static const Column columns[] = {
        {"BYPASSING WRITES IN", "zone", NULL},
        {"FOUND BY", "source", NULL},
        {"UNREAD EVENTS", "events", NULL},
        {"PENDING", "pending", NULL},
        {"BEHIND", "behind", NULL},
        {"LAST SCAN", "scan", NULL},
        {"HELD", "held", NULL},
        {0},
    };
    const json_t *zones = json_object_get(status, "zones");
    json_auto_t *rows = json_array();
    FOR_EACH_ITEM (zone, zones) {
        const json_t *follower = find_follower(status, zone);
        if (follower != NULL)
            json_array_append_new(rows,
                                  describe_follower(member_text_or_empty(zone, "name"), follower));
    }
    table_print_if_any(columns, rows);
    FOR_EACH_ITEM (zone, zones)
        print_troubles(member_text_or_empty(zone, "name"), find_follower(status, zone));
}
