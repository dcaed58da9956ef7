#include "repair/commands.h"

#include "hive/names.h"
#include "repair/report.h"
#include "repair/request.h"
#include "repair/tasks.h"
#include "repair/unfinished.h"
#include "scan/selection.h"

enum { LONGEST_WAIT_MS = 20000 };

static json_t *describe_zone(const char *name, const json_t *status, gboolean is_compared)
{
    const char *reason = member_text(json_object_get(status, "unchecked"), name);
    return json_pack("{s:s, s:s, s:s*}", "name", name, "state",
                     reason == NULL && is_compared ? "checked" : "unchecked", "reason", reason);
}

/* No zone counts as checked before the task has run its course. */
static json_t *describe_zones(const Task *task, const json_t *status)
{
    const char *truth = member_text(task->request, "truthZone");
    gboolean is_compared = !task_is_running(task) && !member_flag(status, "cancelled") &&
                           member_text(json_object_get(status, "unchecked"), truth) == NULL;
    json_t *zones = json_array();
    json_array_append_new(zones, describe_zone(truth, status, is_compared));
    const json_t *others = json_object_get(task->request, "zones");
    for (size_t i = 0; i < json_array_size(others); i++)
        json_array_append_new(zones, describe_zone(json_string_value(json_array_get(others, i)),
                                                   status, is_compared));
    return zones;
}

static json_t *describe_progress(const Task *task, const json_t *numbers)
{
    gboolean is_repairing = json_is_true(json_array_get(numbers, PROGRESS_IS_REPAIRING));
    const char *phase = !task_is_running(task)                   ? "ended"
                        : member_flag(task->status, "cancelled") ? "stopping"
                        : numbers == NULL                        ? "listing"
                        : is_repairing                           ? "repairing"
                                                                 : "comparing";
    return json_pack("{s:s, s:I, s:I, s:I}", "phase", phase, "done",
                     json_integer_value(json_array_get(numbers, PROGRESS_DONE)), "total",
                     json_integer_value(json_array_get(numbers, PROGRESS_TOTAL)), "objects",
                     json_integer_value(json_array_get(numbers, PROGRESS_OBJECTS)));
}

/* While it runs, some always are. */
static json_t *list_unconfirmed(const Engine *engine, const Task *task)
{
    return task_is_running(task) ? json_array()
                                 : unfinished_list_unconfirmed(engine->replicated->registry, task);
}

static json_t *count_rows(const Engine *engine, const Task *task, const json_t *noted)
{
    json_t *counts = json_deep_copy(noted);
    const char *state = NULL;
    json_t *count = NULL;
    json_object_foreach (task->actions.counts, state, count)
        member_set_u64(counts, state,
                       member_u64(counts, state) + (guint64)json_integer_value(count));
    g_autoptr(json_t) unconfirmed = list_unconfirmed(engine, task);
    if (json_array_size(unconfirmed) > 0)
        member_set_u64(counts, "unconfirmed", json_array_size(unconfirmed));
    return counts;
}

static json_t *describe_task(const Engine *engine, const Task *task)
{
    g_autoptr(json_t) status = tasks_status(engine, task);
    g_auto(Report) empty = report_new();
    json_t *json = json_pack(
        "{s:o, s:s, s:i, s:O, s:b}", "taskIdentity", json_sprintf("%" G_GUINT64_FORMAT, task->id),
        "state", OPERATION_RUNNING, "elapsedMs", 0, "counts", empty.counts, "truncated", FALSE);
    if (!task_is_running(task) && !task_request_is(task->request, "repair"))
        json_object_set_new(json, "consistent", json_false());
    json_object_update(json, task->request);
    json_object_update(json, status);
    json_object_set_new(json, "counts", count_rows(engine, task, json_object_get(json, "counts")));
    if (actions_are_truncated(&task->actions))
        json_object_set_new(json, "truncated", json_true());
    json_object_set_new(json, "zones", describe_zones(task, status));
    json_object_set_new(json, "progress",
                        describe_progress(task, json_object_get(status, "progress")));
    json_object_del(json, "unchecked");
    json_object_del(json, "levelled");
    return json;
}

static const Task *named_task(const Engine *engine, const Command *command, GError **error)
{
    const char *identity = member_text(command->arguments, "taskIdentity");
    const Task *task = registry_find_named(engine->replicated->registry, identity);
    if (task == NULL)
        error_set(error, SKEP_NOT_FOUND, "taskIdentity: there is no task %s", identity);
    return task;
}

static void answer_new_task(Engine *engine, Command *command)
{
    const Task *task =
        registry_find(engine->replicated->registry, engine->replicated->last.position);
    command_answer(engine, command, SKEP_OK, describe_task(engine, task));
}

static gboolean start(Engine *engine, Command *command, const char *type, GError **error)
{
    g_autoptr(json_t) request = task_request_new(engine, type, command->arguments, error);
    return request != NULL &&
           command_propose(engine, command, PROPOSAL_TASK, fields("v", value_new_json(request)),
                           answer_new_task, error);
}

gboolean run_start_check(Engine *engine, Command *command, GError **error)
{
    return start(engine, command, "check", error);
}

gboolean run_start_repair(Engine *engine, Command *command, GError **error)
{
    return start(engine, command, "repair", error);
}

gboolean run_start_transfer(Engine *engine, Command *command, GError **error)
{
    return start(engine, command, "transfer", error);
}

/* The task may be in an entry that this zone knows of, and has yet to take. */
static void answer_named_task(Engine *engine, Command *command)
{
    g_autoptr(GError) error = NULL;
    const Task *task = named_task(engine, command, &error);
    gboolean waits = task == NULL
                         ? !engine_is_current(engine)
                         : task_is_running(task) && member_flag(command->arguments, "wait");
    if (waits && engine_now(engine) < command->deadline_ms)
        engine_wake_by(engine, command->deadline_ms);
    else if (task == NULL)
        command_answer_error(engine, command, error_status(error), error->message);
    else
        command_answer(engine, command, SKEP_OK, describe_task(engine, task));
}

gboolean run_get_task(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {
        {TEXT_OPTION("taskIdentity"), .required = TRUE}, {FLAG_OPTION("wait", "false")}, {0}};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    command->deadline_ms = engine_now(engine) + LONGEST_WAIT_MS;
    command->poll = answer_named_task;
    return TRUE;
}

static void await_end(Engine *engine, Command *command)
{
    json_object_set_new(command->arguments, "wait", json_true());
    command->deadline_ms = engine_now(engine) + LONGEST_WAIT_MS;
    command->poll = answer_named_task;
}

/* The truth zone ends it, once the repairs that are under way have. An earlier release would not.
 */
static json_t *cancelled_status(const Engine *engine, const Task *task)
{
    const Member *truth = g_tree_lookup(engine->replicated->members,
                                        member_text_or_empty(task->request, "truthZone"));
    return truth != NULL && truth->newest_format >= FORMAT_2
               ? json_pack("{s:b}", "cancelled", TRUE)
               : json_pack("{s:s, s:b, s:s}", "state", "failed", "cancelled", TRUE, "error",
                           TASK_CANCELLED);
}

gboolean run_cancel_task(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{TEXT_OPTION("taskIdentity"), .required = TRUE}, {0}};
    const Task *task =
        command_clean_arguments(command, KNOWN, error) ? named_task(engine, command, error) : NULL;
    if (task == NULL)
        return FALSE;
    g_autoptr(json_t) status = cancelled_status(engine, task);
    return command_propose(engine, command, PROPOSAL_NOTE,
                           fields("uv", task->id, value_new_json(status)), await_end, error);
}

static gboolean agrees_on(const json_t *filter, const char *name, const char *value)
{
    return member_text(filter, name) == NULL || g_strcmp0(member_text(filter, name), value) == 0;
}

gboolean run_list_tasks(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {{NAME_OPTION("type")}, {TEXT_OPTION("ruleIdentity")}, {0}};
    static const char *const TYPES[] = {"check", "repair", "transfer", NULL};
    if (!command_clean_arguments(command, KNOWN, error))
        return FALSE;
    const json_t *filter = command->arguments;
    if (member_text(filter, "type") != NULL && !g_strv_contains(TYPES, member_text(filter, "type")))
        return error_set(error, SKEP_INVALID, "type: expected check, repair or transfer");
    g_autoptr(Selection) selection = selection_new(filter, engine->replicated->rules, error);
    if (selection == NULL)
        return FALSE;
    json_t *list = json_array();
    FOR_EACH_NODE (node, engine->replicated->registry->tasks) {
        const Task *task = g_tree_node_value(node);
        if (agrees_on(filter, "type", member_text(task->request, "type")) &&
            agrees_on(filter, "ruleIdentity", member_text(task->request, "ruleIdentity")))
            json_array_insert_new(list, 0, describe_task(engine, task));
    }
    command_answer(engine, command, SKEP_OK, json_pack("{s:o}", "tasks", list));
    return TRUE;
}

static gboolean passes(const json_t *filter, const json_t *row)
{
    gboolean partitions = member_flag(filter, "partitions");
    gboolean indexes = member_flag(filter, "indexes");
    const char *kind = member_text(row, "kind");
    return agrees_on(filter, "dbName", member_text(row, "db")) &&
           agrees_on(filter, "tableName", member_text(row, "table")) &&
           ((!partitions && !indexes) || (partitions && g_strcmp0(kind, "partition") == 0) ||
            (indexes && g_strcmp0(kind, "index") == 0));
}

/* Packed: what was done, and then the rest. */
static GPtrArray *list_rows(const Engine *engine, const Task *task)
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    actions_list(&task->actions, list);
    g_autoptr(json_t) unconfirmed = list_unconfirmed(engine, task);
    g_ptr_array_add(list, rows_pack(unconfirmed));
    FOR_EACH (GBytes, packed, task->rows)
        g_ptr_array_add(list, g_bytes_ref(packed));
    return list;
}

static json_t *page_of(const Engine *engine, const Task *task, const json_t *filter)
{
    guint64 size = member_u64(filter, "pageSize");
    guint64 first = member_u64(filter, "page") * size;
    guint64 total = 0;
    json_t *page = json_array();
    g_autoptr(GPtrArray) list = list_rows(engine, task);
    FOR_EACH (GBytes, packed, list) {
        g_autoptr(json_t) rows = rows_unpack(packed);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_t *row = json_array_get(rows, i);
            if (passes(filter, row) && total++ >= first && json_array_size(page) < size)
                json_array_append(page, row);
        }
    }
    return json_pack(
        "{s:O, s:O, s:O, s:I, s:o}", "taskIdentity", json_object_get(filter, "taskIdentity"),
        "page", json_object_get(filter, "page"), "pageSize", json_object_get(filter, "pageSize"),
        "total", (json_int_t)total, "diffs", page);
}

gboolean run_page_diffs(Engine *engine, Command *command, GError **error)
{
    static const Option KNOWN[] = {
        {TEXT_OPTION("taskIdentity"), .required = TRUE},
        {NUMBER_OPTION("page", "0")},
        {NUMBER_OPTION("pageSize", "2147483647")},
        {NAME_OPTION("dbName")},
        {NAME_OPTION("tableName")},
        {FLAG_OPTION("partitions", "false")},
        {FLAG_OPTION("indexes", "false")},
        {0},
    };
    const Task *task =
        command_clean_arguments(command, KNOWN, error) ? named_task(engine, command, error) : NULL;
    if (task == NULL)
        return FALSE;
    if (member_u64(command->arguments, "pageSize") == 0)
        return error_set(error, SKEP_INVALID, "pageSize: expected 1 or more");
    command_answer(engine, command, SKEP_OK, page_of(engine, task, command->arguments));
    return TRUE;
}
