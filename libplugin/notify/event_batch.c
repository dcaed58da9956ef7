/* Keeps the strongest impact on each table, and makes one event of it. */
#include "notify/event_batch.h"

#include "notify/impact.h"

EventBatch *event_batch_new(void)
{
    return json_array();
}

static char *quote(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, "`", -1);
    g_autofree char *doubled = g_strjoinv("``", parts);
    return g_strconcat("`", doubled, "`", NULL);
}

static void add_event(EventBatch *batch, const Key *table, Impact impact, const char *origin)
{
    gboolean invalidates = impact.action == EVENT_INVALIDATE;
    g_autofree char *database = quote(table->database);
    g_autofree char *name = quote(table->table);
    g_autofree char *statement = g_strdup_printf(
        "%s %s.%s", invalidates ? "INVALIDATE METADATA" : "REFRESH", database, name);
    json_array_append_new(batch, json_pack("{so so so ss ss so}", "origin", json_text(origin), "db",
                                           json_text(table->database), "table",
                                           json_text(table->table), "kind", impact.kind, "action",
                                           invalidates ? "invalidate" : "refresh", "statement",
                                           json_text(statement)));
}

/* A tree from each table's Key to the strongest Impact on it. */
typedef GTree Impacts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Impacts, g_tree_unref)

static EventAction action_so_far(Impacts *impacts, const Key *key)
{
    Key table = key_of_table(key);
    const Impact *impact = g_tree_lookup(impacts, &table);
    return impact != NULL ? impact->action : EVENT_NOTHING;
}

static void raise_to(Impacts *impacts, const Key *key, Impact impact)
{
    if (key != NULL && key->table != NULL && impact.action > action_so_far(impacts, key))
        g_tree_insert(impacts, key_table(key->database, key->table),
                      g_memdup2(&impact, sizeof impact));
}

static void add_events(EventBatch *batch, Impacts *impacts, const char *origin)
{
    FOR_EACH_NODE (node, impacts)
        add_event(batch, g_tree_node_key(node), *(Impact *)g_tree_node_value(node), origin);
}

static void raise_both(Impacts *impacts, const Step *step, Impact impact)
{
    raise_to(impacts, step->before.key, impact);
    raise_to(impacts, step->after.key, impact);
}

static void raise_for_step(Impacts *impacts, const Step *step)
{
    const Key *key = step_key(step);
    /* Spares comparing a thousand partitions, once the first has asked for a refresh. */
    if (key->table != NULL && (key->kind != SKEP_OBJECT_PARTITION || step_renames(step) ||
                               action_so_far(impacts, key) < EVENT_REFRESH))
        raise_both(impacts, step, impact_on_step(step));
}

void event_batch_add_change(EventBatch *batch, const Change *change, const char *origin)
{
    g_autoptr(Impacts) impacts = key_tree_new(g_free);
    FOR_EACH (const Step, step, change)
        raise_for_step(impacts, step);
    add_events(batch, impacts, origin);
}

void event_batch_add_applied(EventBatch *batch, const Change *change, const AppliedSteps *applied,
                             const char *kind, const char *origin)
{
    g_autoptr(Impacts) impacts = key_tree_new(g_free);
    FOR_EACH (const Step, step, change) {
        if (applied_steps_has_made(applied, step))
            raise_for_step(impacts, step);
        else if (applied_steps_has_disturbed(applied, step))
            raise_both(impacts, step, (Impact){kind, EVENT_INVALIDATE});
    }
    add_events(batch, impacts, origin);
}

static void raise_targets(Impacts *impacts, const GPtrArray *named_objects, Impact impact)
{
    FOR_EACH (const NamedObject, named, named_objects) {
        if (named->kind == SKEP_OBJECT_TABLE)
            raise_to(impacts, &(Key){named->kind, named->database, .table = named->name}, impact);
    }
}

void event_batch_add_request(EventBatch *batch, const Request *request, const char *origin)
{
    const Method *method = request->method;
    /* The request does not name the tables that go with the database. */
    if (method->operation == OPERATION_DROP_DATABASE &&
        value_integer(request_value(request, method->cascade)) != 0) {
        g_autoptr(json_t) all = json_loads(SKEP_EVENTS_INVALIDATE_ALL, 0, NULL);
        json_array_extend(batch, all);
        return;
    }
    Impact impact = impact_on_call(method->operation);
    if (method->operation == OPERATION_ALTER_TABLE && request_destination(request) != NULL)
        impact.kind = "rename";
    g_autoptr(Impacts) impacts = key_tree_new(g_free);
    raise_targets(impacts, request->subjects, impact);
    if (method->operation != OPERATION_CREATE_TABLE) /* Its others are its keys' parents. */
        raise_targets(impacts, request->others, impact);
    add_events(batch, impacts, origin);
}

void event_batch_add_new_files(EventBatch *batch, const Key *table, const char *origin)
{
    add_event(batch, table, impact_on_call(OPERATION_INSERT), origin);
}

void event_batch_add_key(EventBatch *batch, const Key *key, const char *kind, const char *origin)
{
    if (key->table != NULL)
        add_event(batch, key, (Impact){kind, EVENT_INVALIDATE}, origin);
}

char *event_batch_to_json(const EventBatch *batch)
{
    return json_array_size(batch) > 0 ? json_to_text(batch) : NULL;
}

gboolean event_batch_announce(const EventBatch *batch, const skep_host *host, GError **error)
{
    g_autofree char *events = host->announce != NULL ? event_batch_to_json(batch) : NULL;
    return events == NULL || host->announce(host->context, events) == SKEP_OK ||
           error_set(error, SKEP_UNAVAILABLE, "the zone's events cannot be saved");
}
