/* Keeps tasks, their reports and their schedules, and forgets the oldest that have ended. */
#include "state/task_registry.h"

enum { MAX_RUNNING = 16, MAX_VERDICTS = 500, MAX_KEPT_BYTES = 2 << 20 };
enum { REGISTRY_TASKS = 1, REGISTRY_SCHEDULES, REGISTRY_UNITS };
enum { STORED_ID = 1, STORED_REQUEST, STORED_STATUS, STORED_ROWS, STORED_ACTIONS };
enum { OPEN_CLAIM = 1, OPEN_TASK, OPEN_ASKED };

static void task_free(Task *task)
{
    json_decref(task->request);
    json_decref(task->status);
    g_ptr_array_unref(task->rows);
    actions_clear(&task->actions);
    g_free(task);
}

static void open_unit_free(OpenUnit *unit)
{
    key_unref(unit->key);
    json_decref(unit->zones);
    g_free(unit);
}

TaskRegistry *registry_new(void)
{
    TaskRegistry *registry = g_new(TaskRegistry, 1);
    *registry = (TaskRegistry){number_tree_new((GDestroyNotify)task_free),
                               number_tree_new((GDestroyNotify)open_unit_free), json_object()};
    return registry;
}

void registry_free(TaskRegistry *registry)
{
    g_tree_unref(registry->tasks);
    g_tree_unref(registry->units);
    json_decref(registry->schedules);
    g_free(registry);
}

Task *registry_find(const TaskRegistry *registry, guint64 id)
{
    return g_tree_lookup(registry->tasks, &id);
}

Task *registry_find_named(const TaskRegistry *registry, const char *identity)
{
    guint64 id = 0;
    return identity != NULL && g_ascii_string_to_unsigned(identity, 10, 1, G_MAXUINT64, &id, NULL)
               ? registry_find(registry, id)
               : NULL;
}

gboolean task_is_running(const Task *task)
{
    return operation_is_running(task->status);
}

static void merge(json_t *into, const Value *parent, int id)
{
    json_object_update_new(into, value_field_json(parent, id));
}

static Task *add_task(TaskRegistry *registry, guint64 id, const Value *parent, int request)
{
    Task *task = g_new(Task, 1);
    *task = (Task){id, json_object(), json_object(),
                   g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref), actions_new()};
    merge(task->request, parent, request);
    g_tree_insert(registry->tasks, number_new(id), task);
    return task;
}

/* Whether it is the first met, of the simple or of the full checks of a whole rule. */
static gboolean is_verdict(const Task *task, GHashTable *seen)
{
    if (!member_is(task->request, "type", "check") || !operation_is_done(task->status) ||
        member_text(task->request, "dbName") != NULL || g_hash_table_size(seen) >= MAX_VERDICTS)
        return FALSE;
    gboolean is_simple = member_flag(task->request, "simpleCheck");
    const char *rule = member_text(task->request, "ruleIdentity");
    return g_hash_table_add(seen, g_strconcat(is_simple ? "simple " : "full ", rule, NULL));
}

/* A truth zone that restarts reads the plan again. */
static gboolean is_plan_in_use(const TaskRegistry *registry, const Task *plan)
{
    FOR_EACH_NODE (node, registry->tasks) {
        const Task *task = g_tree_node_value(node);
        if (task_is_running(task) &&
            registry_find_named(registry, member_text(task->request, "plan")) == plan)
            return TRUE;
    }
    return FALSE;
}

static void forget_task(TaskRegistry *registry, guint64 id)
{
    for (GTreeNode *node = g_tree_node_first(registry->units); node != NULL;) {
        guint64 claim = number_key(node);
        if (((const OpenUnit *)g_tree_node_value(node))->task == id)
            g_tree_remove(registry->units, &claim);
        node = g_tree_upper_bound(registry->units, &claim);
    }
    g_tree_remove(registry->tasks, &id);
}

/* Every snapshot carries the reports. A rule's last verdict outlives its rows. */
static void forget_old_tasks(TaskRegistry *registry)
{
    g_autoptr(GPtrArray) tasks = tree_values(registry->tasks);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gsize bytes = 0;
    guint kept = 0;
    for (guint i = tasks->len; i-- > 0;) {
        Task *task = tasks->pdata[i];
        if (task_is_running(task) || is_plan_in_use(registry, task))
            continue;
        bytes += actions_size(&task->actions);
        FOR_EACH (GBytes, rows, task->rows)
            bytes += g_bytes_get_size(rows);
        gboolean is_old = ++kept > OPERATION_HISTORY || (kept > 1 && bytes > MAX_KEPT_BYTES);
        if (!is_verdict(task, seen) && is_old) {
            forget_task(registry, task->id);
        } else if (is_old && task->rows->len > 0) {
            g_ptr_array_set_size(task->rows, 0);
            json_object_set_new(task->status, "truncated", json_true());
        }
    }
}

gboolean registry_start(TaskRegistry *registry, guint64 position, const Value *body, GError **error)
{
    guint running = 0;
    FOR_EACH_NODE (node, registry->tasks)
        running += task_is_running(g_tree_node_value(node)) ? 1 : 0;
    if (running >= MAX_RUNNING)
        return error_set(error, SKEP_CONFLICT,
                         "%d checks and repairs are running; wait for one, or cancel one",
                         MAX_RUNNING);
    add_task(registry, position, body, TASK_REQUEST);
    forget_old_tasks(registry);
    return TRUE;
}

gboolean registry_note(TaskRegistry *registry, const Value *body, GError **error)
{
    Task *task = registry_find(registry, value_field_u64(body, NOTE_TASK));
    if (task == NULL)
        return error_set(error, SKEP_NOT_FOUND, "taskIdentity: there is no such task");
    if (!task_is_running(task))
        return error_set(error, SKEP_CONFLICT, "the task has ended");
    if (value_field_integer(body, NOTE_STARTS_OVER) != 0) {
        g_autoptr(json_t) cancelled = json_incref(json_object_get(task->status, "cancelled"));
        json_object_clear(task->status);
        json_object_set(task->status, "cancelled", cancelled);
        g_ptr_array_set_size(task->rows, 0);
    }
    merge(task->status, body, NOTE_STATUS);
    if (operation_is_done(task->status)) /* The cancellation came too late. */
        json_object_del(task->status, "cancelled");
    GBytes *rows = value_dup_bytes(value_field(body, NOTE_ROWS));
    if (rows != NULL)
        g_ptr_array_add(task->rows, rows);
    return TRUE;
}

gboolean registry_schedule(TaskRegistry *registry, const Value *body, GError **error)
{
    const char *rule = value_field_text(body, SCHEDULE_RULE);
    if (rule == NULL)
        return error_set(error, SKEP_INVALID, "ruleIdentity: it is required");
    json_t *schedule = value_field_json(body, SCHEDULE_TERMS);
    if (schedule != NULL)
        json_object_set_new(registry->schedules, rule, schedule);
    else
        json_object_del(registry->schedules, rule);
    return TRUE;
}

static void add_unit(TaskRegistry *registry, guint64 task, guint64 claim, const Value *asked)
{
    OpenUnit *unit = g_new(OpenUnit, 1);
    *unit = (OpenUnit){task, key_decode(value_field(asked, OPEN_UNIT_KEY)),
                       value_field_json(asked, OPEN_UNIT_ZONES)};
    if (unit->key != NULL && json_array_size(unit->zones) > 0)
        g_tree_insert(registry->units, number_new(claim), unit);
    else
        open_unit_free(unit);
}

gboolean registry_open_unit(TaskRegistry *registry, guint64 task, guint64 claim, const Value *asked)
{
    const Task *found = registry_find(registry, task);
    if (found == NULL || !task_is_running(found))
        return FALSE;
    add_unit(registry, task, claim, asked);
    return TRUE;
}

/* Where the repair unit lists the zone, or -1. Takes NULL. */
static int index_of_zone(const OpenUnit *unit, const char *zone)
{
    for (guint i = 0; unit != NULL && i < json_array_size(unit->zones); i++) {
        if (g_strcmp0(json_string_value(json_array_get(unit->zones, i)), zone) == 0)
            return (int)i;
    }
    return -1;
}

void registry_answer(TaskRegistry *registry, const char *zone, const Value *body)
{
    guint64 claim = value_field_u64(body, ANSWER_ENTRY_POSITION);
    OpenUnit *unit = g_tree_lookup(registry->units, &claim);
    g_autoptr(GBytes) actions = value_dup_bytes(value_field(body, ANSWER_ENTRY_ACTIONS));
    int index = index_of_zone(unit, zone);
    if (actions == NULL || index < 0)
        return;
    actions_add(&registry_find(registry, unit->task)->actions, actions);
    json_array_remove(unit->zones, (size_t)index);
    if (json_array_size(unit->zones) == 0)
        g_tree_remove(registry->units, &claim);
}

gboolean registry_awaits(const TaskRegistry *registry, guint64 claim, const char *zone)
{
    return index_of_zone(g_tree_lookup(registry->units, &claim), zone) >= 0;
}

gboolean registry_task_awaits(const TaskRegistry *registry, guint64 task, const char *zone)
{
    FOR_EACH_NODE (node, registry->units) {
        const OpenUnit *unit = g_tree_node_value(node);
        if (unit->task == task && index_of_zone(unit, zone) >= 0)
            return TRUE;
    }
    return FALSE;
}

static Value *encode_units(const TaskRegistry *registry)
{
    Value *units = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, registry->units) {
        const OpenUnit *unit = g_tree_node_value(node);
        value_append(units,
                     fields("uuv", number_key(node), unit->task,
                            fields("vv", key_encode(unit->key), value_new_json(unit->zones))));
    }
    return units;
}

Value *registry_encode(const TaskRegistry *registry)
{
    Value *tasks = value_new_list(T_STRUCT);
    FOR_EACH_NODE (node, registry->tasks) {
        const Task *task = g_tree_node_value(node);
        Value *rows = value_new_list(T_STRING);
        FOR_EACH (GBytes, some, task->rows)
            value_append(rows, value_new_bytes(some));
        value_append(tasks,
                     fields("uvvvv", task->id, value_new_json(task->request),
                            value_new_json(task->status), rows, actions_encode(&task->actions)));
    }
    return fields("vvv", tasks, value_new_json(registry->schedules), encode_units(registry));
}

void registry_restore(TaskRegistry *registry, const Value *value)
{
    FOR_EACH_VALUE (kept, value_field(value, REGISTRY_TASKS)) {
        Task *task = add_task(registry, value_field_u64(kept, STORED_ID), kept, STORED_REQUEST);
        merge(task->status, kept, STORED_STATUS);
        FOR_EACH_VALUE (rows, value_field(kept, STORED_ROWS)) {
            if (value_text(rows) != NULL)
                g_ptr_array_add(task->rows, value_dup_bytes(rows));
        }
        actions_restore(&task->actions, value_field(kept, STORED_ACTIONS));
    }
    FOR_EACH_VALUE (open, value_field(value, REGISTRY_UNITS)) {
        if (registry_find(registry, value_field_u64(open, OPEN_TASK)) != NULL)
            add_unit(registry, value_field_u64(open, OPEN_TASK), value_field_u64(open, OPEN_CLAIM),
                     value_field(open, OPEN_ASKED));
    }
    merge(registry->schedules, value, REGISTRY_SCHEDULES);
}
