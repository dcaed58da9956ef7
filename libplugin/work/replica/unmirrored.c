/* Runs a change's folder actions until the storage shows that they are done. */
#include "work/replica/unmirrored.h"

#include "apply/folder_actions.h"
#include "apply/folders.h"
#include "apply/marks.h"
#include "files/listing.h"
#include "hive/ids.h"
#include "match/path.h"

static gboolean is_unmirrored(const Work *work, const char *location)
{
    g_autofree char *path = mirror_is_on(&work->runtime->host, work->rules)
                                ? folder_path_of(work->rules, work->zone, location)
                                : NULL;
    return path == NULL && ruleset_is_private(work->rules, work->zone, location);
}

static void plan_truncation(ApplyWork *work, const Change *change)
{
    FolderAction *action = NULL;
    FOR_EACH (const Step, step, change) {
        const Key *key = step_key(step);
        if (step->files != FILES_EMPTIED || work_is_diverged(&work->base, key))
            continue;
        Key table = key_of_table(key);
        action = action ?: folder_actions_add(work->folder_actions, FOLDER_EMPTY, &table);
        action->is_unsent = TRUE;
        folder_action_add_folder(action, key->kind, step->after.image);
    }
}

static void add_those_within(FolderAction *action, const char *location,
                             const GPtrArray *folder_actions)
{
    g_autofree char *home = path_normalize(location);
    FOR_EACH (const FolderAction, left, folder_actions) {
        if (home == NULL || left->kind != FOLDER_LEAVE)
            continue;
        FOR_EACH (const char, folder, left->folders) {
            const char *rest = path_below(home, folder);
            if (rest != NULL && rest[0] != '\0')
                g_ptr_array_add(action->folders, g_strdup(folder));
        }
    }
}

/* A database's folder may hold what only this zone has, so just its dropped tables' folders go. */
static void plan_database_drop(ApplyWork *work, const Step *step)
{
    const Key *key = step->before.key;
    if (step->files != FILES_DELETED || key->kind != SKEP_OBJECT_DATABASE)
        return;
    g_autoptr(Value) database = image_open(step->before.image);
    const char *location = value_field_text(database, DATABASE_LOCATION);
    FolderAction *action = folder_actions_add(work->folder_actions, FOLDER_DELETE, key);
    action->is_unsent = TRUE;
    add_those_within(action, location, work->folder_actions);
    add_those_within(action, location, work->earlier_folder_actions);
}

/* NULL if the host cannot list it, as it need not where it copies no files. */
static Listing *look_at(const Work *work, const char *location)
{
    const skep_storage *storage = work->runtime->host.storage;
    return storage != NULL ? listing_read_at(storage, location, NULL) : NULL;
}

static gboolean has_old_files(const Work *work, const FolderAction *action, guint index)
{
    g_autoptr(Listing) listing = look_at(work, action->folders->pdata[index]);
    if (listing == NULL)
        return FALSE;
    FOR_EACH_NODE (node, listing->files) {
        const StoredFile *file = g_tree_node_value(node);
        if (file->modified_ms > action->since_ms)
            return FALSE;
    }
    return g_tree_nnodes(listing->files) > 0;
}

/* A fault that began or ended during the call has spared the last folder or the first. */
static void keep_undeleted(const Work *work, FolderAction *action)
{
    guint count = action->folders->len;
    if (count > 2 && !has_old_files(work, action, 0) && !has_old_files(work, action, count - 1))
        g_ptr_array_set_size(action->folders, 0);
    for (guint i = action->folders->len; i-- > 0;) {
        if (!has_old_files(work, action, i))
            g_ptr_array_remove_index(action->folders, i);
    }
}

static gboolean delete_folders(const Work *work, Metastore *metastore, FolderAction *action,
                               GError **error)
{
    if (!action->is_unsent)
        keep_undeleted(work, action);
    if (action->folders->len == 0)
        return TRUE;
    if (!folders_clear(metastore, action->key, action->folders, action->kind == FOLDER_EMPTY,
                       error))
        return FALSE;
    action->is_unsent = FALSE;
    keep_undeleted(work, action);
    return action->folders->len == 0 ||
           error_set(error, SKEP_CONFLICT, "the metastore refused to delete %s: it is still there",
                     (const char *)action->folders->pdata[0]);
}

/* No call has a metastore move a folder alone, so the host does that. */
static gboolean move_folder(const Work *work, const FolderAction *action, GError **error)
{
    if (action->folders->len < 2 || !has_old_files(work, action, 0))
        return TRUE;
    const char *from = action->folders->pdata[0];
    const char *to = action->folders->pdata[1];
    g_autoptr(Listing) arrived = look_at(work, to);
    if (arrived == NULL || arrived->is_there)
        return TRUE;
    g_autoptr(GPtrArray) transfers = transfers_new();
    const Transfer *transfer = transfers_add(transfers, g_strdup(from), g_strdup(to), NULL);
    storage_move(work->runtime->host.storage, transfers);
    return transfer->error == NULL ||
           error_set(error, SKEP_CONFLICT, "the metastore refused to move %s: %s", from,
                     transfer->error->message);
}

static gboolean run(const Work *work, Metastore *metastore, FolderAction *action, GError **error)
{
    for (guint i = action->folders->len; i-- > 0;) {
        if (!is_unmirrored(work, action->folders->pdata[i]))
            g_ptr_array_remove_index(action->folders, i);
    }
    if (action->kind == FOLDER_LEAVE || work_is_diverged(work, action->key))
        return TRUE;
    return action->kind == FOLDER_MOVE ? move_folder(work, action, error)
                                       : delete_folders(work, metastore, action, error);
}

gboolean unmirrored_finish(ApplyWork *work, const Applier *applier, const Change *change)
{
    Work *base = &work->base;
    if (!work->has_planned_folder_actions) {
        plan_truncation(work, change);
        FOR_EACH (const Step, step, change)
            plan_database_drop(work, step);
        work->has_planned_folder_actions = TRUE;
    }
    FOR_EACH (FolderAction, action, work->folder_actions)
        action->since_ms = action->since_ms ?: base->unix_ms;
    FOR_EACH (FolderAction, action, work->folder_actions) {
        g_autoptr(GError) problem = NULL;
        if (!run(base, applier->metastore, action, &problem)) {
            if (!applier_takes_as_final(applier, problem))
                return error_pass_on(&base->error, &problem);
            g_autofree char *reason =
                g_strconcat("its files are not as the origin left them: ", problem->message, NULL);
            marks_add(base->marks, action->key, reason);
        }
        if (action->kind != FOLDER_LEAVE)
            g_ptr_array_set_size(action->folders, 0);
    }
    return TRUE;
}
