/* Builds the JSON, and turns commands into hints. */
#include "follow/report.h"

#include "engine/command.h"
#include "engine/outbox.h"
#include "follow/comparison.h"
#include "follow/table_events.h"

enum { MAX_LISTED = 1000, MAX_REPORTED = 20 };

static json_t *text_or_null(const char *text)
{
    return text != NULL ? json_text(text) : NULL;
}

static json_t *describe_scan(const Engine *engine)
{
    const CatalogScan *scan = &engine->follower->scan;
    json_t *json =
        json_pack("{s:I, s:s, s:o*, s:I, s:I, s:I, s:i}", "scan", (json_int_t)scan->ended, "state",
                  scan->error != NULL ? "failed"
                  : scan->ended > 0   ? "done"
                                      : "running",
                  "error", text_or_null(scan->error), "compared", (json_int_t)scan->last_compared,
                  "passedOver", (json_int_t)scan->last_passed_over, "tookMs",
                  (json_int_t)scan->took_ms, "held", g_tree_nnodes(engine->follower->held));
    if (scan->ended_ms != 0)
        member_set_u64(json, "ageSeconds",
                       (engine_now(engine) - scan->ended_ms + scan->took_ms) / 1000);
    return json;
}

static json_t *describe_held(const Follower *follower, gsize limit)
{
    json_t *list = json_array();
    for (GTreeNode *node = g_tree_node_first(follower->held);
         node != NULL && json_array_size(list) < limit; node = g_tree_node_next(node)) {
        const char *reason = g_tree_node_value(node);
        json_t *item = key_to_json(g_tree_node_key(node));
        json_object_update_new(item,
                               json_pack("{s:o, s:b}", "reason", json_text(reason),
                                         "awaitsConfirmation", held_awaits_confirmation(reason)));
        json_array_append_new(list, item);
    }
    return list;
}

/* How long ago the oldest write may have been made that is not yet published. */
static guint64 find_behind_ms(const Engine *engine, WatchTotals totals)
{
    const Log *log = &engine->follower->log;
    gboolean is_behind = log->state == LOG_ON && (log->error != NULL || log->last > log->polled);
    guint64 since_ms =
        MIN(totals.since_ms ?: G_MAXUINT64, is_behind ? log->drained_ms : G_MAXUINT64);
    return since_ms == 0 ? 0 : engine_now(engine) - MIN(since_ms, engine_now(engine));
}

json_t *follower_describe(const Engine *engine, gboolean is_brief)
{
    static const char *const SOURCES[] = {
        [LOG_UNKNOWN] = "unknown", [LOG_OFF] = "scan", [LOG_ON] = "eventLog"};
    const Follower *follower = engine->follower;
    if (follower == NULL)
        return json_pack("{s:s}", "source", "none");
    const Log *log = &follower->log;
    WatchTotals totals = watches_count(engine);
    table_events_count(engine, &totals);
    json_t *json = json_pack("{s:s, s:b, s:o*, s:o*, s:I, s:I, s:I, s:i, s:o, s:o}", "source",
                             SOURCES[log->state], "adopting",
                             follower->scan.must_adopt ||
                                 follower->scan.rules_version != engine->replicated->rules->version,
                             "logError", text_or_null(log->error), "error",
                             text_or_null(follower->error), "pending", (json_int_t)totals.count,
                             "behindEvents", (json_int_t)(log->last - MIN(log->last, log->polled)),
                             "behindMs", (json_int_t)find_behind_ms(engine, totals), "heldCount",
                             g_tree_nnodes(follower->held), "held",
                             describe_held(follower, is_brief ? MAX_REPORTED : MAX_LISTED),
                             "lastScan", describe_scan(engine));
    if (is_brief)
        return json;
    member_set_u64(json, "published", follower->published);
    member_set_u64(json, "gaps", log->gaps);
    if (log->has_position)
        member_set_u64(json, "event", log->polled);
    return json;
}

static gboolean check_follows(const Engine *engine, GError **error)
{
    if (engine->follower == NULL)
        return error_set(error, SKEP_CONFLICT, "this zone follows no writes that bypass the proxy");
    if (engine_refusal_reason(engine) != NULL)
        return error_set(error, SKEP_CONFLICT, "%s", engine_refusal_reason(engine));
    if (!engine->has_joined)
        return error_set(error, SKEP_UNAVAILABLE, "the zone has not joined yet");
    return outbox_check_format(engine, FORMAT_2, "following writes that bypass the proxy", error);
}

static json_t *describe_running(guint64 number)
{
    return json_pack("{s:I, s:s}", "scan", (json_int_t)number, "state", "running");
}

json_t *run_scan_catalog(Engine *engine, const json_t *arguments G_GNUC_UNUSED, GError **error)
{
    if (!check_follows(engine, error))
        return NULL;
    engine->follower->scan.is_urgent = TRUE;
    return describe_running(engine->follower->scan.begun + 1);
}

json_t *run_get_catalog_scan(Engine *engine, const json_t *arguments, GError **error)
{
    if (!check_follows(engine, error))
        return NULL;
    const CatalogScan *scan = &engine->follower->scan;
    guint64 number = member_u64(arguments, "scan");
    if (number == 0 || number > scan->begun + (scan->is_urgent ? 1 : 0))
        return error_set_null(error, SKEP_NOT_FOUND,
                              "scan: this host has made no scan %" G_GUINT64_FORMAT, number);
    return number <= scan->ended ? describe_scan(engine) : describe_running(number);
}

json_t *run_confirm_held(Engine *engine, const json_t *arguments, GError **error)
{
    g_autoptr(Key) within = NULL;
    if (!command_read_container(arguments, &within, error) || !check_follows(engine, error))
        return NULL;
    json_int_t count = 0;
    FOR_EACH_NODE (node, engine->follower->held) {
        const Key *key = g_tree_node_key(node);
        if ((within != NULL && !key_contains(within, key)) ||
            !held_awaits_confirmation(g_tree_node_value(node)))
            continue;
        Key holder = key_of_holder(key);
        hint_confirm(watches_hint(engine, &holder), key);
        count++;
    }
    if (count == 0)
        return error_set_null(error, SKEP_CONFLICT, "nothing%s waits to be confirmed",
                              within != NULL ? " there" : "");
    return json_pack("{s:I}", "confirmed", count);
}
