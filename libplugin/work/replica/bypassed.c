/*
 * The agreed catalog says which side has more than was agreed. What the origin has, its step brings
 * along. What this zone has stays, and is published later, unless it clashes with the step.
 */
#include "work/replica/bypassed.h"

#include "apply/applier.h"
#include "apply/marks.h"
#include "change/merge.h"
#include "hive/table.h"

/* `record->image` is NULL if the object has none. Otherwise the caller frees it. */
static gboolean read_record(const Work *work, const Key *key, Record *record, GError **error)
{
    g_autoptr(ReadSet) read_set = read_set_new();
    read_set_add_object(read_set, key);
    g_autoptr(GTree) records = agreed_read(work->runtime->agreed, read_set, error);
    const Record *found = records != NULL ? g_tree_lookup(records, key) : NULL;
    *record = found != NULL ? *found : (Record){0};
    record->image = image_ref(record->image);
    return records != NULL;
}

/* Whether the object's holder has a record of everything in it that is agreed. */
static gboolean is_in_complete_holder(const Work *work, const Key *key)
{
    Key holder = key_of_holder(key);
    return !key_equal(&holder, key) &&
           (agreed_flags(work->runtime->agreed, &holder) & HOLDER_IS_COMPLETE) != 0;
}

/* What the step is to leave in place of `local`, or NULL if it does not fit. */
static GBytes *find_result(const Applier *applier, const Step *step, GBytes *local,
                           const Record *record, char **clash)
{
    const Key *key = step_key(step);
    GBytes *before = step->before.image;
    GBytes *after = step->after.image;
    if (record->image == NULL) {
        if (!is_in_complete_holder(applier->listener, key))
            return NULL;
        return key->kind == SKEP_OBJECT_PARTITION    ? image_join_twins(local, after, clash)
               : key->kind == SKEP_OBJECT_STATISTICS ? g_bytes_ref(after)
                                                     : NULL;
    }
    if (before != NULL && applier_fits(applier, step, record->image, before))
        return image_join(key->kind, local, before, after, clash);
    /* A table of this name that was here before its rule may have nothing to do with the step's. */
    if (record->position == 0 || (before == NULL && key->kind == SKEP_OBJECT_TABLE))
        return NULL;
    g_autoptr(Value) agreed = image_outline(key->kind, record->image);
    g_autoptr(Value) origins = image_outline(key->kind, before);
    if (key->kind == SKEP_OBJECT_TABLE && table_pointer_goes_back(agreed, origins))
        return NULL;
    g_autoptr(GBytes) base = image_revert(key->kind, after, record->image);
    return image_join(key->kind, local, base, after, clash);
}

static gboolean refit_update(const Applier *applier, const Step *step, GBytes *local,
                             const Record *record, Change *substitutes)
{
    g_autofree char *clash = NULL;
    g_autoptr(GBytes) result = find_result(applier, step, local, record, &clash);
    if (result != NULL) {
        Step joined = *step;
        joined.before = (Side){step->before.key ?: step->after.key, local, step->after.zones};
        joined.after.image = result;
        change_add(substitutes, joined);
    } else if (clash != NULL) {
        g_autofree char *reason = g_strconcat(
            "a write that bypassed the proxy here clashes with another zone's: ", clash, NULL);
        marks_add_step(applier->marks, step, reason);
    }
    return result != NULL || clash != NULL;
}

static gboolean refit(const Applier *applier, const Step *step, GBytes *local, const Record *record,
                      Change *substitutes)
{
    if (local == NULL) {
        gboolean is_new = record->image == NULL && step->after.key != NULL &&
                          is_in_complete_holder(applier->listener, step->after.key);
        if (is_new)
            change_add(substitutes, (Step){.after = step->after});
        return is_new;
    }
    if (step->after.key != NULL)
        return refit_update(applier, step, local, record, substitutes);
    if (record->position == 0 || !applier_fits(applier, step, local, record->image))
        return FALSE;
    Step removal = *step;
    removal.before.image = local;
    change_add(substitutes, removal);
    return TRUE;
}

gboolean bypassed_refit(const Applier *applier, const Step *step, ObjectSet *local,
                        Change *substitutes, gboolean *is_replaced, GError **error)
{
    const Work *work = applier->listener;
    const Key *key = step->before.key ?: step->after.key;
    GBytes *found = g_tree_lookup(local, key);
    /* That may be an earlier try's own work, or a late call that is yet to be undone. */
    if ((applier->resumed && applier_fits(applier, step, found, step->after.image)) ||
        (!work->has_direct_writers && (work->in_doubt->len > 0 || work->has_late_call)) ||
        work_is_diverged(work, key) ||
        (step_renames(step) && g_tree_lookup(local, step->after.key) != NULL))
        return TRUE;
    Record record = {0};
    if (!read_record(work, key, &record, error))
        return FALSE;
    *is_replaced = refit(applier, step, found, &record, substitutes);
    g_bytes_unref(record.image);
    return TRUE;
}

gboolean bypassed_keep_agreed(Work *work, GPtrArray *removals)
{
    for (guint i = removals->len; work->runtime->agreed != NULL && i-- > 0;) {
        const Key *key = step_key(removals->pdata[i]);
        Record record = {0};
        if (!is_in_complete_holder(work, key))
            continue;
        if (!read_record(work, key, &record, &work->error))
            return FALSE;
        if (record.image == NULL)
            g_ptr_array_remove_index(removals, i);
        g_bytes_unref(record.image);
    }
    return TRUE;
}
