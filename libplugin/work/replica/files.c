/* Decides which file steps are taken before the metadata, which after it, and which never. */
#include "work/replica/files.h"

#include <string.h>

#include "apply/applier.h"
#include "apply/marks.h"
#include "catalog/coverage.h"
#include "files/file_index.h"
#include "files/intake.h"
#include "files/relocation.h"
#include "files/upgrade.h"
#include "hive/table.h"
#include "metastore/reader.h"
#include "work/left_out.h"

static gboolean is_mirrored_here(const Work *work, const char *path)
{
    g_autofree char *location = ruleset_map_path(work->rules, NULL, work->zone, path);
    g_autofree char *own =
        location != NULL ? folder_path_of(work->rules, work->zone, location) : NULL;
    return g_strcmp0(own, path) == 0;
}

FileSteps *work_open_file_steps(const Work *work, GBytes *packed, GError **error)
{
    if (!mirror_is_on(&work->runtime->host, work->rules))
        return file_steps_new();
    g_autoptr(FileSteps) all =
        file_steps_unpack(packed, work->zone, work->origin, work->claim, error);
    if (all == NULL)
        return NULL;
    FileSteps *steps = file_steps_new();
    for (guint i = 0; i < all->len; i++) {
        const FileStep *step = all->pdata[i];
        if (is_mirrored_here(work, step->folder.path) &&
            (step->moved_from == NULL || is_mirrored_here(work, step->moved_from)))
            g_ptr_array_add(steps, g_steal_pointer(&all->pdata[i]));
    }
    return steps;
}

/* A key tree of each object's Step, by its name afterwards. */
static GTree *index_steps(const Change *change)
{
    GTree *steps = key_tree_new(NULL);
    FOR_EACH (Step, step, change) {
        if (step->after.key != NULL)
            g_tree_insert(steps, key_ref(step->after.key), step);
    }
    return steps;
}

static gboolean is_replicated_at(const Work *work, const Key *key, const Value *table,
                                 const char *path)
{
    if (table == NULL || !work_rules_match(work, key) ||
        coverage_table_obstacle(work->rules, work->zone, table) != NULL)
        return FALSE;
    g_autofree char *own =
        folder_path_of(work->rules, work->zone, object_data_location(SKEP_OBJECT_TABLE, table));
    return key->kind != SKEP_OBJECT_TABLE || g_strcmp0(own, path) == 0;
}

/* Whether this zone's table is, or is about to be, the one that the step is about. */
static gboolean check_table(Work *work, Metastore *metastore, const FileStep *step,
                            gboolean is_to_be_made, gboolean *fits)
{
    const Key *key = step->folder.key;
    g_autoptr(Value) table = NULL;
    *fits = FALSE;
    if (work_is_diverged(work, key))
        return TRUE;
    if (!read_object(metastore, key_of_table(key), &table, &work->error))
        return FALSE;
    *fits = is_to_be_made ? table == NULL : is_replicated_at(work, key, table, step->folder.path);
    return TRUE;
}

static gboolean await_unless(Work *work, gboolean is_done)
{
    work->awaits_files = !is_done;
    return is_done;
}

/* The origin has the files at their new place by now, so what is pending is fetched from there. */
static gboolean complete_before_move(const Mirror *mirror, const FileStep *step, const Key *old,
                                     GError **error)
{
    g_autoptr(GPtrArray) indexes = file_indexes_load_within(mirror, step->moved_from, error);
    if (indexes == NULL)
        return FALSE;
    relocation_renew_empty(mirror, step, indexes);
    FOR_EACH (const FileIndex, index, indexes) {
        g_autofree char *source =
            g_strconcat(step->folder.path, index->path + strlen(step->moved_from), NULL);
        const Folder folder = {(Key *)old, index->path, .zones = step->folder.zones};
        if (file_index_is_pending(index) && !intake_resume(mirror, &folder, source, error))
            return FALSE;
    }
    return TRUE;
}

/* Once the change may have been applied, the new place may hold the moved files. */
static gboolean prepare_move(Work *work, Metastore *metastore, const FileStep *step,
                             const Step *rename, guint options)
{
    if (rename == NULL || !step_renames(rename) || work->progress.stage == STAGE_APPLYING ||
        work->is_stale || work->in_doubt->len > 0 || work_is_diverged(work, rename->before.key) ||
        work_is_diverged(work, rename->after.key))
        return TRUE;
    g_autoptr(ObjectSet) source = read_object_with(metastore, rename->before.key, 0, &work->error);
    g_autoptr(ObjectSet) target =
        source != NULL ? read_object_with(metastore, rename->after.key, 0, &work->error) : NULL;
    if (target == NULL)
        return FALSE;
    if (g_tree_lookup(source, rename->before.key) == NULL ||
        g_tree_lookup(target, rename->after.key) != NULL)
        return TRUE;
    const Mirror mirror = work_mirror(work);
    return await_unless(work,
                        complete_before_move(&mirror, step, rename->before.key, &work->error) &&
                            relocation_prepare(&mirror, step, options, &work->error));
}

static gboolean take(Work *work, Metastore *metastore, const FileSteps *steps, guint options)
{
    if (steps->len == 0)
        return TRUE;
    const Mirror mirror = work_mirror(work);
    metastore_forget(metastore); /* It may take hours. */
    return await_unless(work, intake_take(&mirror, steps, options, &work->error));
}

static gboolean is_due_first(Work *work, Metastore *metastore, const FileStep *step, GTree *changed,
                             gboolean *is_due)
{
    Key table = key_of_table(step->folder.key);
    const Step *of_table = g_tree_lookup(changed, &table);
    const Step *own = g_tree_lookup(changed, step->folder.key);
    *is_due = FALSE;
    if (file_step_relocates(step) || (of_table != NULL && step_renames(of_table)) ||
        (own != NULL && own->files == FILES_MOVED))
        return TRUE;
    gboolean is_to_be_made = of_table != NULL && of_table->before.key == NULL;
    if (!check_table(work, metastore, step, is_to_be_made, is_due))
        return FALSE;
    if (*is_due || is_to_be_made || own == NULL || own != of_table)
        return TRUE;
    /* The table is to get this folder, and still has its old one. */
    g_autoptr(Value) before = image_outline(SKEP_OBJECT_TABLE, own->before.image);
    FileStep earlier = *step;
    g_autofree char *old =
        folder_path_of(work->rules, work->zone, object_data_location(SKEP_OBJECT_TABLE, before));
    earlier.folder.path = old;
    return check_table(work, metastore, &earlier, FALSE, is_due);
}

static gboolean touches_files(const FileStep *step)
{
    return step->added->len + step->removed->len > 0 || step->moved_from != NULL ||
           (step->flags & STEP_IS_WHOLE) != 0;
}

/* A set of the Steps that are about to show their objects to have diverged. */
static GHashTable *find_misfits(Work *work, Metastore *metastore, const FileSteps *steps,
                                GTree *changed)
{
    g_autoptr(GPtrArray) judged = g_ptr_array_new();
    FOR_EACH (const FileStep, step, steps) {
        Key table = key_of_table(step->folder.key);
        Step *of_table = g_tree_lookup(changed, &table);
        Step *own = g_tree_lookup(changed, step->folder.key);
        /* Whether a table is there before its creation, check_table sees for itself. */
        if (!touches_files(step) || (of_table != NULL && of_table->before.key == NULL))
            continue;
        if (own != NULL)
            g_ptr_array_add(judged, own);
        if (of_table != NULL && of_table != own)
            g_ptr_array_add(judged, of_table);
    }
    g_autoptr(GHashTable) misfits = g_hash_table_new(NULL, NULL);
    const Applier applier = {.metastore = metastore, .zone = work->zone, .rules = work->rules};
    return judged->len == 0 || applier_find_misfits(&applier, judged, misfits, &work->error)
               ? g_steal_pointer(&misfits)
               : NULL;
}

static gboolean is_of_misfit(const FileStep *step, GTree *changed, GHashTable *misfits)
{
    Key table = key_of_table(step->folder.key);
    return g_hash_table_contains(misfits, g_tree_lookup(changed, &table)) ||
           g_hash_table_contains(misfits, g_tree_lookup(changed, step->folder.key));
}

/* Once the change may have been applied, the folder may hold the object's own files. */
static gboolean spare_left_out(Work *work, Metastore *metastore, const FileStep *step,
                               const Step *own, guint options)
{
    const Key *former = own != NULL && own->before.key != NULL ? own->before.key : step->folder.key;
    g_autofree char *reason = NULL;
    g_autoptr(GError) problem = NULL;
    if (work->progress.stage == STAGE_APPLYING || work_is_diverged(work, step->folder.key))
        return TRUE;
    if (!left_out_check_arrival(work, metastore, step, &reason, &problem) ||
        (reason == NULL &&
         !left_out_check_departure(work, metastore, step, former, &reason, &problem))) {
        work->awaits_files = metastore_is_healthy(metastore) && !intake_leaves(options, problem);
        return intake_leaves(options, problem) || error_pass_on(&work->error, &problem);
    }
    if (reason != NULL)
        marks_add(work->marks, step->folder.key, reason);
    return TRUE;
}

/* A new object that has no files in the origin has no file step either. */
static gboolean spare_left_out_from_empty(Work *work, Metastore *metastore, const Change *change,
                                          const FileSteps *steps, guint options)
{
    g_autoptr(GTree) stepped = key_tree_new(NULL);
    FOR_EACH (const FileStep, step, steps)
        g_tree_insert(stepped, key_ref(step->folder.key), stepped);
    FOR_EACH (const Step, step, change) {
        Key *key = step->after.key;
        if (step->before.key != NULL || g_tree_lookup(stepped, key) != NULL ||
            (key->kind != SKEP_OBJECT_TABLE && key->kind != SKEP_OBJECT_PARTITION))
            continue;
        g_autoptr(Value) object = image_outline(key->kind, step->after.image);
        g_autofree char *path =
            folder_path_of(work->rules, work->zone, object_data_location(key->kind, object));
        g_autoptr(FileStep) empty =
            path != NULL ? file_step_new(&(Folder){key, .path = path}, STEP_IS_NEW) : NULL;
        if (empty != NULL && !spare_left_out(work, metastore, empty, step, options))
            return FALSE;
    }
    return TRUE;
}

static gboolean prepare(Work *work, Metastore *metastore, const FileStep *step, GTree *changed,
                        guint options, gboolean *is_due)
{
    const Step *own = g_tree_lookup(changed, step->folder.key);
    return spare_left_out(work, metastore, step, own, options) &&
           is_due_first(work, metastore, step, changed, is_due) &&
           (step->moved_from == NULL || prepare_move(work, metastore, step, own, options));
}

static gboolean make_database_folder(const Work *work, const Step *step, guint options,
                                     GError **error)
{
    g_autoptr(Value) database = image_open(step->after.image);
    const char *location = object_location(SKEP_OBJECT_DATABASE, database);
    g_autofree char *path = folder_path_of(work->rules, work->zone, location);
    if (path == NULL)
        return TRUE;
    const Mirror mirror = work_mirror(work);
    const FileStep made = {{step->after.key, path, .is_parent = TRUE},
                           .origin = (char *)work->origin};
    return relocation_make_parent(&mirror, &made, options, error);
}

gboolean replica_files_make_databases(const Work *work, const Change *change, guint options,
                                      GError **error)
{
    if (!mirror_is_on(&work->runtime->host, work->rules))
        return TRUE;
    FOR_EACH (const Step, step, change) {
        if (step->before.key == NULL && step->after.key->kind == SKEP_OBJECT_DATABASE &&
            !make_database_folder(work, step, options, error))
            return FALSE;
    }
    return TRUE;
}

gboolean replica_files_bring(Work *work, Metastore *metastore, const Change *change,
                             FileSteps *steps, guint options)
{
    options |= work->file_options;
    if (!replica_files_make_databases(work, change, options, &work->error))
        return await_unless(work, FALSE);
    const Mirror mirror = work_mirror(work);
    upgrade_note_moves(&mirror, change);
    if (mirror_is_on(&work->runtime->host, work->rules) &&
        !spare_left_out_from_empty(work, metastore, change, steps, options))
        return FALSE;
    if (steps->len == 0)
        return TRUE;
    g_autoptr(GTree) changed = index_steps(change);
    g_autoptr(GHashTable) misfits = find_misfits(work, metastore, steps, changed);
    if (misfits == NULL)
        return FALSE;
    g_autoptr(FileSteps) all = file_steps_new();
    for (guint i = 0; i < steps->len; i++)
        g_ptr_array_add(all, g_steal_pointer(&steps->pdata[i]));
    g_ptr_array_set_size(steps, 0);
    g_autoptr(FileSteps) due = file_steps_new();
    for (guint i = 0; i < all->len; i++) {
        const FileStep *step = all->pdata[i];
        gboolean is_due = FALSE;
        if (!is_of_misfit(step, changed, misfits) &&
            !prepare(work, metastore, step, changed, options, &is_due))
            return FALSE;
        g_ptr_array_add(is_due ? due : steps, g_steal_pointer(&all->pdata[i]));
    }
    return take(work, metastore, due, options);
}

/* A table that is in doubt is renamed without its pending files. */
static gboolean complete_after_move(const Mirror *mirror, const FileStep *step, GError **error)
{
    g_autoptr(GPtrArray) indexes = file_indexes_load_within(mirror, step->folder.path, error);
    if (indexes == NULL)
        return FALSE;
    FOR_EACH (const FileIndex, index, indexes) {
        const Folder folder = {step->folder.key, index->path, .zones = step->folder.zones};
        if (file_index_is_pending(index) && !intake_resume(mirror, &folder, NULL, error))
            return FALSE;
    }
    return TRUE;
}

/* What was left of a dropped object, or kept it from being dropped, may be another table's. */
static gboolean may_relocate(Work *work, Metastore *metastore, const FileStep *step, gboolean *may)
{
    if (step->moved_from != NULL)
        return check_table(work, metastore, step, FALSE, may);
    *may = !work_is_diverged(work, step->folder.key) &&
           (!work->is_stale || (step->flags & STEP_DELETES) == 0);
    return TRUE;
}

gboolean replica_files_finish(Work *work, Metastore *metastore, FileSteps *steps, guint options)
{
    const Mirror mirror = work_mirror(work);
    options |= work->file_options;
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    FOR_EACH (FileStep, step, steps) {
        gboolean fits = FALSE;
        if (!(file_step_relocates(step) ? may_relocate(work, metastore, step, &fits)
                                        : check_table(work, metastore, step, FALSE, &fits)))
            return FALSE;
        if (!fits)
            continue;
        /* The table is there, so the files in its folder may be its own. */
        step->folder.is_managed = FALSE;
        if (!file_step_relocates(step))
            g_ptr_array_add(due, step);
        else if (!await_unless(work, relocation_finish(&mirror, step, options, &work->error) &&
                                         (step->moved_from == NULL ||
                                          complete_after_move(&mirror, step, &work->error))))
            return FALSE;
    }
    return take(work, metastore, due, options);
}

gboolean work_record_own_files(Work *work, const FileSteps *steps)
{
    const Mirror mirror = work_mirror(work);
    FOR_EACH (const FileStep, step, steps) {
        if (file_step_relocates(step) &&
            !relocation_finish(&mirror, step, work->file_options, &work->error))
            return await_unless(work, FALSE);
    }
    return await_unless(work, intake_take(&mirror, steps, work->file_options, &work->error));
}

void replica_files_add_events(EventBatch *batch, const FileSteps *steps, const Change *change)
{
    g_autoptr(GTree) told = key_tree_new(NULL);
    FOR_EACH (const Step, step, change) {
        if (step_key(step)->kind == SKEP_OBJECT_TABLE ||
            step_key(step)->kind == SKEP_OBJECT_PARTITION)
            g_tree_insert(told, key_ref(step_key(step)), told);
    }
    FOR_EACH (const FileStep, step, steps) {
        Key table = key_of_table(step->folder.key);
        if (step->added->len + step->removed->len == 0 ||
            g_tree_lookup(told, step->folder.key) != NULL || g_tree_lookup(told, &table) != NULL)
            continue;
        g_tree_insert(told, key_new(table), told);
        event_batch_add_new_files(batch, &table, step->origin);
    }
}
