/* Derives the change and its file steps, and tells this zone's query engines. */
#include "follow/finding.h"

#include "change/derive.h"
#include "files/storage.h"
#include "hive/table.h"
#include "work/origin/announce.h"
#include "work/origin/file_steps.h"

ObjectSet *records_list_images(GTree *records, ReadSet *read_set)
{
    ObjectSet *objects = object_set_new();
    FOR_EACH_NODE (node, records) {
        const Key *key = g_tree_node_key(node);
        if (read_set_covers(read_set, key))
            object_set_put(objects, *key, ((const Record *)g_tree_node_value(node))->image);
    }
    return objects;
}

gboolean finding_folder_is_gone(const Work *work, const Side *side)
{
    GBytes *image = g_tree_lookup(work->progress.before->objects, side->key);
    g_autoptr(Value) object = image_outline(side->key->kind, image);
    const char *location = object_data_location(side->key->kind, object);
    gboolean is_there = TRUE;
    return location != NULL && ruleset_covering(work->rules, work->zone, location) != NULL &&
           storage_list(work->runtime->host.storage, location, NULL, NULL, &is_there, NULL) &&
           !is_there;
}

Change *finding_derive(const WriteWork *work, ObjectSet *after)
{
    const ExpectedState *before = work->base.progress.before;
    Effects effects = *before->effects;
    effects.removal = FILES_DELETED;
    return change_to_publish(before->objects, after, &effects, work->base.rules, work->base.zone);
}

gboolean finding_publish(WriteWork *work, ObjectSet *after, const Change *change)
{
    Work *base = &work->base;
    g_autoptr(FileSteps) files = write_find_file_steps(work, after, change);
    FOR_EACH (FileStep, step, files) {
        if (step->moved_from != NULL || (step->flags & STEP_DELETES) != 0)
            step->flags |= STEP_IS_PAST;
    }
    if (change->len + files->len == 0)
        return TRUE;
    if (!announce_write(base, after))
        return FALSE;
    work->gaps = incomplete_updates_of_write(base->rules, base->zone,
                                             base->progress.before->objects, after, change);
    work->conflicts = conflict_updates_find(change, files, base->zone, base->unix_ms);
    work->change = change_pack_with(change, file_steps_encode(files));
    return TRUE;
}
