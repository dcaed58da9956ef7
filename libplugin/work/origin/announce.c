/* Finds a write's events and warnings in its two readings. */
#include "work/origin/announce.h"

#include "catalog/coverage.h"
#include "change/derive.h"

/*
 * A name that no rule matches takes no claim. So a table may come to a rename's old name after the
 * first reading, or leave its new name before the second.
 */
static void add_unseen_departures(const Work *work, ObjectSet *after, Change *change)
{
    const ExpectedState *before = work->progress.before;
    FOR_EACH (const Relocation, relocation, before->effects->relocations) {
        GBytes *left = g_tree_lookup(before->objects, relocation->from);
        GBytes *arrived = g_tree_lookup(after, relocation->to);
        Key *unseen = left == NULL ? relocation->from : relocation->to;
        if (unseen->kind == SKEP_OBJECT_TABLE && (left == NULL) != (arrived == NULL) &&
            g_tree_lookup(before->objects, relocation->to) == NULL &&
            g_tree_lookup(after, relocation->from) == NULL && !work_rules_match(work, unseen))
            change_add(change, (Step){.before = {unseen, left ?: arrived, NULL}});
    }
}

gboolean announce_write(Work *work, ObjectSet *after)
{
    const ExpectedState *before = work->progress.before;
    g_autoptr(Change) change = change_between(before->objects, after, before->effects);
    add_unseen_departures(work, after, change);
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_change(batch, change, work->zone);
    return work_announce_events(work, batch);
}

/* Why an object stays in this zone although a Hive rule matches it; NULL if it does not. */
static const char *find_obstacle(const Work *work, ObjectSet *object_set, const Key *key)
{
    gboolean has_location = key->kind == SKEP_OBJECT_DATABASE || key->kind == SKEP_OBJECT_TABLE ||
                            key->kind == SKEP_OBJECT_PARTITION;
    g_autoptr(Value) object =
        has_location && work_rules_match(work, key) ? object_set_open(object_set, *key) : NULL;
    return object != NULL ? coverage_obstacle(work->rules, work->zone, key->kind, object) : NULL;
}

void announce_unreplicated(const Work *work, ObjectSet *before, ObjectSet *after,
                           const Change *published)
{
    g_autoptr(GTree) leaving = key_tree_new(NULL);
    FOR_EACH (const Step, step, published) {
        if (step->after.key != NULL)
            g_tree_insert(leaving, key_ref(step->after.key), leaving);
    }
    FOR_EACH_NODE (node, after) {
        const Key *key = g_tree_node_key(node);
        if (g_tree_lookup(leaving, key) != NULL ||
            image_identical(g_tree_node_value(node), g_tree_lookup(before, key)))
            continue;
        Key table = key_of_table(key);
        const char *obstacle = find_obstacle(work, after, key);
        if (obstacle == NULL || find_obstacle(work, before, key) != NULL ||
            (key->kind == SKEP_OBJECT_PARTITION && find_obstacle(work, after, &table) != NULL))
            continue;
        g_autofree char *object = key_describe(key);
        work_log(work, SKEP_LOG_WARNING, "%s is not replicated: %s", object, obstacle);
        return;
    }
}
