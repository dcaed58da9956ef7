/* Builds the JSON of the zone's status, of its heartbeat and of the rules. */
#include "zone/status.h"

#include "engine/anomalies.h"
#include "engine/heartbeats.h"
#include "engine/jobs.h"
#include "engine/waits.h"
#include "follow/report.h"
#include "match/document.h"
#include "zone/file_status.h"
#include "zone/health.h"
#include "zone/lag.h"

enum { MAX_REPORTED = 100 };

static json_int_t stored_version(GTreeNode *proxy)
{
    return (json_int_t) * (const guint64 *)g_tree_node_value(proxy);
}

static const char *state_name(const Engine *engine)
{
    if (engine->halt_reason != NULL)
        return "halted";
    if (!engine->has_joined || engine->is_reading_again)
        return "starting";
    return engine->stale_reason != NULL ? "stale" : "running";
}

static const char *metastore_state(const Engine *engine)
{
    if (health_metastore_is_down(engine))
        return "unreachable";
    /* Without heartbeats no probe is on its way, and this tells only of the last call. */
    return health_knows_metastore(engine) || engine->runtime.host.exchange_heartbeats == NULL
               ? "reachable"
               : "unknown";
}

/* NULL for none. */
static json_t *first_items(const json_t *list)
{
    json_t *first = json_array_size(list) > 0 ? json_array() : NULL;
    for (gsize i = 0; i < MIN(json_array_size(list), MAX_REPORTED); i++)
        json_array_append(first, json_array_get(list, i));
    return first;
}

/* `lists` has the zone's "diverged" and "waiting". */
static json_t *report_with(const Engine *engine, const json_t *lists)
{
    const char *reason = engine_refusal_reason(engine);
    const json_t *waiting = json_object_get(lists, "waiting");
    return json_pack("{s:s, s:o*, s:s*, s:o, s:I, s:I, s:o*, s:o*, s:o*, s:o}", "state",
                     state_name(engine), "reason", reason != NULL ? json_text(reason) : NULL,
                     "metastore", health_knows_metastore(engine) ? metastore_state(engine) : NULL,
                     "proxies", health_describe_proxies(engine), "lagMs",
                     (json_int_t)jobs_backlog_age_ms(engine), "waiting",
                     (json_int_t)json_array_size(waiting), "waitingChanges", first_items(waiting),
                     "divergedObjects", first_items(json_object_get(lists, "diverged")), "files",
                     file_status_report(engine), "follower", follower_describe(engine, TRUE));
}

json_t *status_report(const Engine *engine)
{
    g_autoptr(json_t) lists = json_object();
    anomalies_describe(engine, lists);
    waits_describe(engine, lists);
    return report_with(engine, lists);
}

/* Jansson sets nothing if `from` lacks it. */
static void copy_member(json_t *to, const json_t *from, const char *name)
{
    json_object_set(to, name, json_object_get(from, name));
}

static void add_liveness(json_t *zone, Liveness liveness)
{
    static const char *const WHY_UNKNOWN[] = {
        [LIVENESS_NOT_YET] = "this zone has yet to hear from it",
        [LIVENESS_CUT_OFF] = "this zone cannot exchange heartbeats through the order",
        [LIVENESS_UNSUPPORTED] = "its host or this one has no heartbeats; upgrade Skep",
    };
    static const char *const REPORTED[] = {"state",          "reason", "metastore", "waiting",
                                           "waitingChanges", "files",  "follower"};
    const char *host = liveness.kind == LIVENESS_ALIVE    ? "alive"
                       : liveness.kind == LIVENESS_SILENT ? "silent"
                                                          : "unknown";
    json_object_update_new(zone, json_pack("{s:s, s:s, s:s, s:b, s:s*}", "state",
                                           liveness.kind == LIVENESS_SILENT ? "silent" : "unknown",
                                           "host", host, "metastore", "unknown", "heartbeats",
                                           liveness.kind != LIVENESS_UNSUPPORTED, "reason",
                                           WHY_UNKNOWN[liveness.kind]));
    if (liveness.kind == LIVENESS_SILENT)
        member_set_u64(zone, "silentSeconds", liveness.silent_ms / 1000);
    for (guint i = 0; liveness.kind == LIVENESS_ALIVE && i < G_N_ELEMENTS(REPORTED); i++)
        copy_member(zone, liveness.report, REPORTED[i]);
}

static json_t *describe_proxies(const Member *member, Liveness liveness)
{
    json_t *proxies = json_array();
    FOR_EACH_NODE (proxy, member->proxies) {
        const char *reported =
            member_text(json_object_get(liveness.report, "proxies"), g_tree_node_key(proxy));
        const char *state =
            liveness.kind == LIVENESS_ALIVE && reported != NULL ? reported : "unknown";
        json_array_append_new(proxies, json_pack("{s:o, s:I, s:s}", "name",
                                                 json_text(g_tree_node_key(proxy)), "rulesVersion",
                                                 stored_version(proxy), "state", state));
    }
    return proxies;
}

/* A count of applied changes hides one that is stuck while later ones flow. Its zone tells it. */
static guint64 lag_ms(const Engine *engine, const Member *member, Liveness liveness,
                      gboolean is_own)
{
    guint64 reported_ms = member_u64(liveness.report, "lagMs");
    return is_own ? reported_ms : MAX(reported_ms, lag_age_ms(engine, member->applied));
}

static json_t *describe_zone(const Engine *engine, const char *name, const Member *member,
                             Liveness liveness)
{
    gboolean is_own = engine_is_own_zone(engine, name);
    guint64 changes = engine->replicated->changes;
    guint64 lag = is_own ? jobs_backlog_count(engine) : changes - MIN(changes, member->applied);
    guint64 diverged = is_own ? anomalies_count_diverged(engine) : member->diverged;
    const char *tables = is_own ? anomalies_name_tables(engine) : member->diverged_tables;
    json_t *zone = json_pack(
        "{s:o, s:I, s:I, s:I, s:o*, s:o}", "name", json_text(name), "lag", (json_int_t)lag,
        "lagSeconds", (json_int_t)(lag > 0 ? lag_ms(engine, member, liveness, is_own) / 1000 : 0),
        "diverged", (json_int_t)diverged, "divergedTables",
        tables != NULL ? json_loads(tables, 0, NULL) : NULL, "proxies",
        describe_proxies(member, liveness));
    if (diverged > 0 && liveness.kind != LIVENESS_UNSUPPORTED)
        copy_member(zone, liveness.report, "divergedObjects");
    add_liveness(zone, liveness);
    if (engine->runtime.host.exchange_heartbeats == NULL)
        json_object_set_new(zone, "heartbeats", json_false());
    return zone;
}

static json_t *describe_zones(const Engine *engine, const json_t *status, gboolean is_cut_off)
{
    g_autoptr(json_t) own = report_with(engine, status);
    json_t *zones = json_array();
    FOR_EACH_NODE (node, engine->replicated->members) {
        const char *name = g_tree_node_key(node);
        const Member *member = g_tree_node_value(node);
        Liveness liveness = heartbeats_judge(engine, name, member);
        if (engine_is_own_zone(engine, name))
            liveness = (Liveness){LIVENESS_ALIVE, own, 0};
        else if (is_cut_off && liveness.kind != LIVENESS_UNSUPPORTED)
            liveness.kind = LIVENESS_CUT_OFF;
        if (!member->evicted)
            json_array_append_new(zones, describe_zone(engine, name, member, liveness));
    }
    return zones;
}

/* Only its own zone knows whether a write has begun under a lease. */
static int count_claims_in_use(const Engine *engine)
{
    int count = 0;
    FOR_EACH_NODE (node, engine->replicated->claims)
        count += !claim_is_lease(g_tree_node_value(node)) || jobs_has(engine, number_key(node));
    return count;
}

json_t *status_describe(const Engine *engine, gboolean is_cut_off)
{
    const ReplicatedState *replicated = engine->replicated;
    json_t *status = json_pack(
        "{s:s, s:s, s:I, s:I, s:I, s:I, s:i, s:s, s:I}", "zone", engine->runtime.host.zone, "state",
        state_name(engine), "position", (json_int_t)replicated->last.position, "head",
        (json_int_t)engine->head, "rulesVersion", (json_int_t)replicated->rules->version,
        "activeRulesVersion", (json_int_t)replicated_active_rules_version(replicated), "openClaims",
        count_claims_in_use(engine), "metastore", metastore_state(engine), "lag",
        (json_int_t)jobs_backlog_count(engine));
    member_set_u64(status, "changes", replicated->changes);
    json_object_set_new(status, "format", json_integer(replicated->rules->format));
    g_autoptr(json_t) earlier = replicated_zones_before(replicated, ORDER_FORMAT);
    if (json_array_size(earlier) > 0)
        json_object_set(status, "zonesToUpgrade", earlier);
    const char *reason = engine_refusal_reason(engine);
    if (reason != NULL)
        json_object_set_new(status, "reason", json_text(reason));
    anomalies_describe(engine, status);
    waits_describe(engine, status);
    json_object_set_new(status, "fileCopies", file_status_describe(engine));
    json_object_set_new(status, "follower", follower_describe(engine, FALSE));
    json_object_set_new(status, "zones", describe_zones(engine, status, is_cut_off));
    return status;
}

json_t *status_describe_rules(const Engine *engine)
{
    static const char *const LISTS[] = {DOCUMENT_HIVE_RULES, DOCUMENT_PATH_RULES};
    json_t *document = json_deep_copy(engine->replicated->rules->document);
    json_int_t active = (json_int_t)replicated_active_rules_version(engine->replicated);
    for (guint i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        FOR_EACH_ITEM (rule, json_object_get(document, LISTS[i])) {
            const char *identity = member_text(rule, DOCUMENT_IDENTITY);
            json_int_t version = member_integer(engine->replicated->rule_versions, identity);
            json_object_set_new(rule, "active", json_boolean(version <= active));
        }
    }
    return document;
}

json_t *status_proxies_before(const Engine *engine, guint64 rules_version)
{
    json_t *names = json_array();
    FOR_EACH_NODE (zone, engine->replicated->members) {
        FOR_EACH_NODE (proxy, ((const Member *)g_tree_node_value(zone))->proxies) {
            if (stored_version(proxy) >= (json_int_t)rules_version)
                continue;
            g_autofree char *name =
                g_strconcat(g_tree_node_key(zone), "/", g_tree_node_key(proxy), NULL);
            json_array_append_new(names, json_text(name));
        }
    }
    return names;
}
