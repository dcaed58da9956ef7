/* Collects the folders that the metastore was to delete, move or empty. */
#include "apply/folder_actions.h"

#include "hive/table.h"
#include "match/path.h"

static void folder_action_free(FolderAction *action)
{
    key_unref(action->key);
    g_ptr_array_unref(action->folders);
    g_free(action);
}

GPtrArray *folder_actions_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)folder_action_free);
}

FolderAction *folder_actions_add(GPtrArray *folder_actions, FolderActionKind kind, const Key *key)
{
    FolderAction *action = g_new(FolderAction, 1);
    *action =
        (FolderAction){kind, key_new(*key), .folders = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(folder_actions, action);
    return action;
}

void folder_action_add_folder(FolderAction *action, skep_object_kind kind, GBytes *image)
{
    g_autoptr(Value) object = image_outline(kind, image);
    if (kind == SKEP_OBJECT_TABLE && table_has_type(object, TABLE_TYPE_VIEW))
        return;
    char *folder = path_normalize(object_location(kind, object));
    if (folder != NULL)
        g_ptr_array_add(action->folders, folder);
}

/* A table's partitions are dropped in batches, which are verified as one. */
static FolderAction *folder_action_for(GPtrArray *folder_actions, FolderActionKind kind,
                                       const Key *key)
{
    if (kind != FOLDER_DELETE || key->kind != SKEP_OBJECT_PARTITION)
        return folder_actions_add(folder_actions, kind, key);
    Key table = key_of_table(key);
    FolderAction *last =
        folder_actions->len > 0 ? folder_actions->pdata[folder_actions->len - 1] : NULL;
    return last != NULL && last->kind == kind && key_equal(last->key, &table)
               ? last
               : folder_actions_add(folder_actions, kind, &table);
}

void folder_actions_note_step(const Applier *applier, FolderActionKind kind, const Step *step,
                              GBytes *source)
{
    const Key *key = step_key(step);
    if (applier->folder_actions == NULL || source == NULL)
        return;
    FolderAction *action = folder_action_for(applier->folder_actions, kind, key);
    folder_action_add_folder(action, key->kind, source);
    if (kind == FOLDER_MOVE)
        folder_action_add_folder(action, key->kind, step->after.image);
}
