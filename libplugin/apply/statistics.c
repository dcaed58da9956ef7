/* Applies steps to column statistics, and carries them across the alter of their table. */
#include "apply/statistics.h"

#include "apply/action.h"
#include "apply/marks.h"
#include "catalog/accuracy.h"
#include "hive/statistics.h"
#include "metastore/reader.h"

static const Key *key_at(const GPtrArray *actions, guint index)
{
    return step_key(((const Action *)actions->pdata[index])->step);
}

static gboolean store(const Applier *applier, const GPtrArray *actions, gboolean drops_extremes,
                      GError **error)
{
    Metastore *metastore = applier->metastore;
    g_autoptr(Value) columns = value_new_list(T_STRUCT);
    FOR_EACH (const Action, action, actions) {
        Value *column = action_object(action);
        value_append(columns, column);
        /* An update leaves a bound as it was unless it gives another, so the old one goes first. */
        if (drops_extremes && statistics_drop_extremes(column) && action->target != NULL &&
            !metastore_delete_statistics(metastore, action->step->after.key, error))
            return FALSE;
    }
    return metastore_update_statistics(metastore, key_at(actions, 0), g_steal_pointer(&columns),
                                       error);
}

static gboolean has_extremes(const GPtrArray *actions)
{
    FOR_EACH (const Action, action, actions) {
        g_autoptr(Value) column = image_open(action->wanted);
        if (statistics_drop_extremes(column))
            return TRUE;
    }
    return FALSE;
}

/* For one table or partition. `is_limited` is set once the database has refused an extreme. */
static gboolean put_statistics(const Applier *applier, const GPtrArray *actions,
                               gboolean *is_limited, GError **error)
{
    if (!*is_limited) {
        g_autoptr(GError) problem = NULL;
        if (store(applier, actions, FALSE, &problem))
            return TRUE;
        if (!metastore_error_is_exception(problem) || !has_extremes(actions))
            return error_pass_on(error, &problem);
        *is_limited = TRUE;
    }
    return store(applier, actions, TRUE, error);
}

gboolean act_on_statistics(const Applier *applier, const GPtrArray *actions, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    gboolean is_limited = FALSE;
    for (guint i = 0; i < actions->len; i++) {
        const Action *action = actions->pdata[i];
        const Key *key = key_at(actions, i);
        if (action->wanted == NULL) {
            if (!metastore_delete_statistics(applier->metastore, key, error))
                return FALSE;
            continue;
        }
        g_ptr_array_add(columns, (gpointer)action);
        if (i + 1 < actions->len &&
            g_strcmp0(key_at(actions, i + 1)->partition, key->partition) == 0)
            continue;
        if (!put_statistics(applier, columns, &is_limited, error))
            return FALSE;
        g_ptr_array_set_size(columns, 0);
    }
    return TRUE;
}

static gboolean save_statistics(const Applier *applier, const Change *statistics, GError **error)
{
    return applier->save_statistics == NULL ||
           applier->save_statistics(applier->listener, statistics, error);
}

gboolean statistics_set_aside(const Applier *applier, const Change *statistics, GError **error)
{
    if (!save_statistics(applier, statistics, error))
        return FALSE;
    FOR_EACH (const Step, step, statistics) {
        if (!metastore_delete_statistics(applier->metastore, step->before.key, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean store_saved(const Applier *applier, const Change *statistics, gboolean is_renamed,
                            GError **error)
{
    g_autoptr(Change) creations = change_new();
    FOR_EACH (const Step, step, statistics)
        change_add(creations, (Step){.after = is_renamed ? step->after : step->before});
    g_autoptr(GPtrArray) actions = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const Step, step, creations) {
        Action action = {.step = step, .wanted = step->after.image};
        g_ptr_array_add(actions, g_memdup2(&action, sizeof action));
    }
    return act_on_statistics(applier, actions, error);
}

gboolean statistics_restore(const Applier *applier, const Change *statistics, GError **error)
{
    const Step *first = statistics->pdata[0];
    g_autoptr(Value) renamed = NULL;
    g_autoptr(GError) problem = NULL;
    metastore_forget(applier->metastore);
    if (read_object(applier->metastore, key_of_table(first->after.key), &renamed, &problem) &&
        store_saved(applier, statistics, renamed != NULL, &problem))
        return save_statistics(applier, NULL, error);
    if (!applier_takes_as_final(applier, problem))
        return error_pass_on(error, &problem);
    Key table = key_of_table(renamed != NULL ? first->after.key : first->before.key);
    g_autofree char *reason =
        g_strconcat("a change lost its partitions' statistics: ", problem->message, NULL);
    marks_add(applier->marks, &table, reason);
    return save_statistics(applier, NULL, error);
}

Change *statistics_plan_accuracy(const Change *change)
{
    Change *resets = change_new();
    g_autoptr(GTree) owners = key_tree_new(NULL);
    FOR_EACH (Step, step, change) {
        if (step->after.key != NULL && step->after.key->kind != SKEP_OBJECT_STATISTICS)
            g_tree_insert(owners, key_ref(step->after.key), &step->after);
    }
    FOR_EACH (const Step, step, change) {
        const Key *key = step->after.key;
        if (key == NULL || key->kind != SKEP_OBJECT_STATISTICS)
            continue;
        Key name = key_of_owner(key);
        const Side *owner = g_tree_lookup(owners, &name);
        g_autofree char *accuracy = owner != NULL ? accuracy_of(name.kind, owner->image) : NULL;
        if (owner == NULL || accuracy_covers(accuracy, key->name))
            continue;
        g_autoptr(GBytes) stored = accuracy_obscure(name.kind, owner->image);
        change_add(resets, (Step){.before = {owner->key, stored, NULL}, .after = *owner});
        g_tree_remove(owners, &name);
    }
    return resets;
}
