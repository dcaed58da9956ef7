/* Writes the host's metrics, and judges its health. */
#include "host/monitoring.h"

#include "common/json.h"
#include "common/operation.h"
#include "host/base/ask.h"

#define WRITES "skep_write_duration_seconds"

static gboolean is_live(void *context)
{
    const Monitoring *monitoring = context;
    json_auto_t *status = ask_engine(&monitoring->commands, "status.local", NULL, NULL);
    return !member_is(status, "state", "halted");
}

static gboolean is_ready(void *context)
{
    const Monitoring *monitoring = context;
    json_auto_t *status = ask_engine(&monitoring->commands, "status", NULL, NULL);
    return member_is(status, "state", "running") && member_is(status, "order", "current");
}

/* One sample for each item of a list, labelled with the item's name. */
static void write_each(GString *text, const char *name, const char *help, const json_t *items,
                       const char *label, const char *field)
{
    metrics_declare(text, name, "gauge", help);
    FOR_EACH_ITEM (item, items)
        metrics_sample(text, name, LABELS(label, member_text_or_empty(item, "name")),
                       (double)member_integer(item, field));
}

static void write_member_states(GString *text, const json_t *zones)
{
    static const char name[] = "skep_member_state";
    static const char *const states[] = {"starting", "running", "stale",
                                         "halted",   "silent",  "unknown"};
    metrics_declare(text, name, "gauge", "1 for each zone's state, as this zone has heard it.");
    FOR_EACH_ITEM (zone, zones)
        for (guint i = 0; i < G_N_ELEMENTS(states); i++)
            metrics_sample(text, name,
                           LABELS("zone", member_text_or_empty(zone, "name"), "state", states[i]),
                           member_is(zone, "state", states[i]));
}

/* What is unknown has no sample. */
static void write_member_parts(GString *text, const json_t *zones)
{
    static const char metastore[] = "skep_member_metastore_reachable";
    static const char waiting[] = "skep_member_waiting_changes";
    static const char linked[] = "skep_member_proxy_alive";
    metrics_declare(text, metastore, "gauge", "Whether a zone's metastore answers its host.");
    FOR_EACH_ITEM (zone, zones)
        if (!member_is(zone, "metastore", "unknown"))
            metrics_sample(text, metastore, LABELS("zone", member_text_or_empty(zone, "name")),
                           member_is(zone, "metastore", "reachable"));
    metrics_declare(text, waiting, "gauge", "Changes that a zone's metastore refuses for now.");
    FOR_EACH_ITEM (zone, zones)
        if (member_is(zone, "host", "alive"))
            metrics_sample(text, waiting, LABELS("zone", member_text_or_empty(zone, "name")),
                           (double)member_integer(zone, "waiting"));
    metrics_declare(text, linked, "gauge", "Whether a proxy is linked to its zone's host.");
    FOR_EACH_ITEM (zone, zones)
        FOR_EACH_ITEM (proxy, json_object_get(zone, "proxies"))
            if (!member_is(proxy, "state", "unknown"))
                metrics_sample(text, linked,
                               LABELS("zone", member_text_or_empty(zone, "name"), "proxy",
                                      member_text_or_empty(proxy, "name")),
                               member_is(proxy, "state", "alive"));
}

static void write_member_files(GString *text, const json_t *zones, const char *name,
                               const char *help, const char *field)
{
    metrics_declare(text, name, "gauge", help);
    FOR_EACH_ITEM (zone, zones)
        if (json_object_get(zone, "files") != NULL)
            metrics_sample(text, name, LABELS("zone", member_text_or_empty(zone, "name")),
                           (double)member_integer(json_object_get(zone, "files"), field));
}

typedef struct {
    const char *name, *type, *field, *help;
} Figure;

/* A field that `object` lacks has no sample. */
static void write_figures(GString *text, const Figure *figures, gsize count, const json_t *object)
{
    for (gsize i = 0; i < count; i++) {
        metrics_declare(text, figures[i].name, figures[i].type, figures[i].help);
        if (json_object_get(object, figures[i].field) != NULL)
            metrics_sample(text, figures[i].name, NULL,
                           (double)member_integer(object, figures[i].field));
    }
}

static void write_follower(GString *text, const json_t *follower)
{
    static const Figure figures[] = {
        {"skep_follower_behind_events", "gauge", "behindEvents", "Events that are yet to be read."},
        {"skep_follower_pending", "gauge", "pending", "Objects that are yet to be compared."},
        {"skep_follower_held", "gauge", "heldCount", "Differences that are not published."},
        {"skep_follower_published_total", "counter", "published", "Changes that it has published."},
        {"skep_follower_gaps_total", "counter", "gaps", "Gaps found in the event log."},
    };
    static const Figure age = {"skep_follower_scan_age_seconds", "gauge", "ageSeconds",
                               "Since the last whole scan of the catalog began."};
    const json_t *scan = json_object_get(follower, "lastScan");
    write_figures(text, figures, G_N_ELEMENTS(figures), follower);
    write_figures(text, &age, 1, scan);
    metrics_gauge(text, "skep_follower_event_log", "Whether the metastore's event log is followed.",
                  member_is(follower, "source", "eventLog"));
    metrics_gauge(text, "skep_follower_behind_seconds",
                  "The age of the oldest bypassing write that is known and not published.",
                  (double)member_integer(follower, "behindMs") / 1000);
    metrics_gauge(text, "skep_follower_failing", "Whether reading, scanning or publishing fails.",
                  member_text(follower, "logError") != NULL ||
                      member_text(follower, "error") != NULL || operation_has_failed(scan));
}

static void write_files(GString *text, const json_t *status)
{
    static const Figure figures[] = {
        {"skep_failing_file_copies", "gauge", "faults", "Faults of mirrored folders."},
        {"skep_waiting_files", "gauge", "waitingFiles", "Files still to be copied here."},
        {"skep_waiting_file_bytes", "gauge", "waitingBytes", "Bytes still to be copied here."},
        {"skep_copy_bytes_per_second", "gauge", "bytesPerSecond", "Over the last ten seconds."},
        {"skep_copy_seconds_left", "gauge", "secondsLeft", "Until those are here, at that rate."},
        {"skep_copied_bytes_total", "counter", "copiedBytes", "Bytes copied here, as they go."},
        {"skep_landed_files_total", "counter", "landedFiles", "Files put into tables' folders."},
        {"skep_adopted_files_total", "counter", "adoptedFiles", "Files that were here already."},
        {"skep_trashed_files_total", "counter", "trashedFiles", "Files moved to the trash."},
        {"skep_file_conflicts_total", "counter", "conflicts", "Conflicts that this zone found."},
    };
    const json_t *copies = json_object_get(status, "fileCopies");
    write_figures(text, figures, G_N_ELEMENTS(figures), copies);
    const json_t *scan = json_object_get(copies, "scan");
    metrics_gauge(text, "skep_file_scan_failed", "Whether the last scan of files failed.",
                  operation_has_failed(scan));
    metrics_gauge(text, "skep_file_scan_seconds", "How long it took to list all the folders.",
                  (double)member_integer(scan, "listingMs") / 1000);
    const json_t *zones = json_object_get(status, "zones");
    write_member_files(text, zones, "skep_member_file_faults", "Faults of a zone's folders.",
                       "faults");
    write_member_files(text, zones, "skep_member_waiting_files", "Files that a zone has to land.",
                       "waitingFiles");
}

static void write_status(GString *text, const json_t *status)
{
    static const char *const states[] = {"starting", "running", "stale", "halted"};
    metrics_declare(text, "skep_zone_state", "gauge", "1 for the state that this zone is in.");
    for (guint i = 0; i < G_N_ELEMENTS(states); i++)
        metrics_sample(text, "skep_zone_state",
                       LABELS("zone", member_text_or_empty(status, "zone"), "state", states[i]),
                       member_is(status, "state", states[i]));
    metrics_gauge(text, "skep_order_reachable", "Whether the order answers.",
                  !member_is(status, "order", "unreachable"));
    metrics_gauge(text, "skep_metastore_reachable", "Whether the metastore answers a read.",
                  member_is(status, "metastore", "reachable"));
    write_files(text, status);
    write_follower(text, json_object_get(status, "follower"));
    metrics_gauge(text, "skep_open_claims", "Writes under way, in all zones.",
                  (double)member_integer(status, "openClaims"));
    metrics_gauge(text, "skep_in_doubt_objects", "Objects whose last call got no answer.",
                  (double)member_count(status, "inDoubt"));
    metrics_gauge(text, "skep_incomplete_tables", "Tables with partitions that some zone lacks.",
                  (double)member_count(status, "incomplete"));
    metrics_gauge(text, "skep_conflicted_objects",
                  "Objects with a conflict that nobody has accepted.",
                  (double)member_count(status, "conflicts"));
    const json_t *waiting = json_object_get(status, "waiting");
    metrics_gauge(text, "skep_waiting_changes", "Changes that the metastore refuses for now.",
                  (double)json_array_size(waiting));
    metrics_gauge(text, "skep_longest_wait_seconds", "How long the oldest of those has waited.",
                  (double)member_integer(json_array_get(waiting, 0), "waitedMs") / 1000);
    metrics_declare(text, "skep_changes_total", "counter", "Changes agreed, from all zones.");
    metrics_sample(text, "skep_changes_total", NULL, (double)member_integer(status, "changes"));
    const json_t *zones = json_object_get(status, "zones");
    write_each(text, "skep_lag_changes", "Agreed changes that a zone has yet to apply.", zones,
               "zone", "lag");
    write_each(text, "skep_lag_seconds", "How long the oldest of those has waited, at least.",
               zones, "zone", "lagSeconds");
    write_member_states(text, zones);
    write_member_parts(text, zones);
    write_each(text, "skep_diverged_objects", "Objects that a zone needs repaired.", zones, "zone",
               "diverged");
    write_each(text, "skep_sink_backlog_events", "Notifications that a sink has yet to take.",
               json_object_get(status, "sinks"), "sink", "backlog");
}

/* A simple check does not look at all that a full one has found. */
static gboolean would_hide(const json_t *check, const json_t *earlier)
{
    return member_flag(check, "simpleCheck") &&
           json_is_false(json_object_get(earlier, "simpleCheck")) &&
           json_is_false(json_object_get(earlier, "consistent"));
}

/* By rule, or by "" for one of all rules. Checks of a single object say little of the rest. */
static json_t *find_last_checks(const Monitoring *monitoring)
{
    json_auto_t *answer =
        ask_engine(&monitoring->commands, "task.list", json_pack("{ss}", "type", "check"), NULL);
    const json_t *checks = json_object_get(answer, "tasks");
    json_t *last = json_object();
    for (gsize i = json_array_size(checks); i-- > 0;) {
        json_t *check = json_array_get(checks, i);
        const char *rule = member_text_or_empty(check, "ruleIdentity");
        if (operation_is_done(check) && *member_text_or_empty(check, "dbName") == '\0' &&
            !would_hide(check, json_object_get(last, rule)))
            json_object_set(last, rule, check);
    }
    return last;
}

static void write_checks(GString *text, json_t *last_checks)
{
    static const char time[] = "skep_last_check_timestamp_seconds";
    static const char verdict[] = "skep_last_check_consistent";
    const char *rule = NULL;
    const json_t *check = NULL;
    metrics_declare(text, time, "gauge", "When the last check of a rule, or of all, began.");
    json_object_foreach (last_checks, rule, check)
        metrics_sample(text, time, LABELS("rule", rule),
                       (double)member_integer(check, "startedAt") / 1000);
    metrics_declare(text, verdict, "gauge", "Whether that check found all zones equal.");
    json_object_foreach (last_checks, rule, check)
        metrics_sample(text, verdict, LABELS("rule", rule), member_flag(check, "consistent"));
}

static void write_policies(GString *text, const Monitoring *monitoring)
{
    static const char failed[] = "skep_policy_failed";
    json_auto_t *answer = ask_engine(&monitoring->commands, "policy.list", NULL, NULL);
    metrics_declare(text, failed, "gauge", "Whether a policy's last run failed.");
    FOR_EACH_ITEM (policy, json_object_get(answer, "policies"))
        metrics_sample(text, failed, LABELS("policy", member_text_or_empty(policy, "name")),
                       operation_has_failed(json_object_get(policy, "lastRun")));
}

static void write_metrics(void *context, GString *text)
{
    const Monitoring *monitoring = context;
    WriteCounts writes = zone_counts(monitoring->zone);
    metrics_declare(text, WRITES, "histogram", "This zone's replicated writes, by their outcome.");
    metrics_latencies(text, WRITES, LABELS("outcome", "agreed"), &writes.agreed);
    metrics_latencies(text, WRITES, LABELS("outcome", "failed"), &writes.failed);
    metrics_latencies(text, WRITES, LABELS("outcome", "unknown"), &writes.unknown);
    json_auto_t *status = ask_engine(&monitoring->commands, "status", NULL, NULL);
    json_auto_t *last_checks = find_last_checks(monitoring);
    if (status != NULL)
        write_status(text, status);
    write_checks(text, last_checks);
    write_policies(text, monitoring);
}

Monitored monitoring_interface(Monitoring *monitoring)
{
    return (Monitored){monitoring, is_live, is_ready, write_metrics};
}
