/* Sets and lists the schedules of checks, and starts each check that is due. */
#include "repair/schedules.h"

#include "common/schedule.h"
#include "engine/outbox.h"
#include "match/zones.h"
#include "repair/request.h"
#include "scan/selection.h"

static void answer_schedule(Engine *engine, Command *command)
{
    command_finish(engine, command, json_incref(command->arguments), NULL);
}

gboolean run_set_schedule(Engine *engine, Command *command, GError **error)
{
    json_t *terms = command->arguments;
    g_autoptr(Selection) selection = selection_new(terms, engine->replicated->rules, error);
    if (selection == NULL)
        return FALSE;
    json_object_set_new(terms, "zone", json_string(engine->runtime.host.zone));
    Value *body = fields("sv", member_text(terms, "ruleIdentity"),
                         member_u64(terms, "intervalSeconds") > 0 ? value_new_json(terms) : NULL);
    return command_propose(engine, command, PROPOSAL_SCHEDULE, body, answer_schedule, error);
}

json_t *run_list_schedules(Engine *engine, const json_t *arguments G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    json_t *list = json_array();
    const char *rule = NULL;
    json_t *schedule = NULL;
    json_object_foreach (engine->replicated->registry->schedules, rule, schedule)
        json_array_append(list, schedule);
    return json_pack("{s:o}", "schedules", list);
}

static const Task *last_scheduled(const Engine *engine, const char *rule)
{
    const Task *last = NULL;
    FOR_EACH_NODE (node, engine->replicated->registry->tasks) {
        const Task *task = g_tree_node_value(node);
        if (member_flag(task->request, "scheduled") &&
            member_is(task->request, "ruleIdentity", rule))
            last = task;
    }
    return last;
}

/* A host that restarts more often than the interval must still get round to checking. */
static guint64 first_wait(const Engine *engine, const char *rule, guint64 interval_ms)
{
    const Task *last = last_scheduled(engine, rule);
    if (last == NULL)
        return 0;
    guint64 then = member_u64(last->request, "startedAt");
    guint64 now = task_wall_clock(engine);
    return interval_ms - (then != 0 && now > then ? MIN(now - then, interval_ms) : 0);
}

static gboolean is_member(const Engine *engine, const char *zone)
{
    const Member *member = g_tree_lookup(engine->replicated->members, zone);
    return member != NULL && !member->evicted;
}

/* One whose truth zone was evicted will get no further. */
static gboolean is_under_way(const Engine *engine, const Task *task)
{
    const char *truth = task != NULL ? member_text(task->request, "truthZone") : NULL;
    return truth != NULL && task_is_running(task) && is_member(engine, truth);
}

static void start_check(Engine *engine, const char *rule, const json_t *schedule)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) arguments = json_pack("{s:s, s:b}", "ruleIdentity", rule, "simpleCheck",
                                            member_flag(schedule, "simpleCheck"));
    g_autoptr(json_t) request = task_request_new(engine, "check", arguments, &error);
    if (request == NULL) {
        runtime_log(&engine->runtime, SKEP_LOG_WARNING, "rule %s is not checked: %s", rule,
                    error->message);
        return;
    }
    json_object_set_new(request, "scheduled", json_true());
    outbox_propose(engine, PROPOSAL_TASK, fields("v", value_new_json(request)), NULL, NULL);
}

static void start_if_due(Engine *engine, GHashTable *timetable, const char *rule,
                         const json_t *terms)
{
    gint64 interval_ms = member_integer(terms, "intervalSeconds") * 1000;
    gint64 now = (gint64)engine_now(engine);
    Schedule *schedule = g_hash_table_lookup(timetable, rule);
    if (schedule == NULL || schedule->interval_ms != interval_ms) {
        schedule = g_new(Schedule, 1);
        *schedule = (Schedule){interval_ms, .skips_if_running = TRUE,
                               .due_ms = now + (gint64)first_wait(engine, rule, interval_ms)};
        g_hash_table_insert(timetable, g_strdup(rule), schedule);
    }
    if (now >= schedule->due_ms && engine_is_current(engine) &&
        schedule_fire(schedule, now, is_under_way(engine, last_scheduled(engine, rule))))
        start_check(engine, rule, terms);
    if (now < schedule->due_ms)
        engine_wake_by(engine, schedule->due_ms);
}

/* The zone that starts the checks: the one that set the schedule or, while that is evicted, the
 * rule's first. */
static const char *scheduling_zone(const Engine *engine, const json_t *schedule)
{
    const char *setter = member_text(schedule, "zone");
    if (setter == NULL || is_member(engine, setter))
        return setter;
    g_autoptr(Selection) selection = selection_new(schedule, engine->replicated->rules, NULL);
    FOR_EACH_NODE (node, engine->replicated->members) {
        if (selection != NULL && is_member(engine, g_tree_node_key(node)) &&
            zones_include(selection->rule->zones, g_tree_node_key(node)))
            return g_tree_node_key(node);
    }
    return NULL;
}

void schedules_pump(Engine *engine, GHashTable *timetable)
{
    const char *rule = NULL;
    json_t *schedule = NULL;
    json_object_foreach (engine->replicated->registry->schedules, rule, schedule) {
        if (g_strcmp0(scheduling_zone(engine, schedule), engine->runtime.host.zone) == 0)
            start_if_due(engine, timetable, rule, schedule);
    }
}
