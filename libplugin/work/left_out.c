/* Asks the catalog only about a folder that holds strange files, which few new folders do. */
#include "work/left_out.h"

#include <string.h>

#include "apply/marks.h"
#include "files/file_names.h"
#include "files/listing.h"

gboolean left_out_check_folder(const Work *work, Metastore *metastore, const Folder *folder,
                               char **reason, GError **error)
{
    const CatalogView view = {metastore, work->rules, work->zone, work->unix_ms};
    g_autoptr(Key) owner = NULL;
    if (!left_out_folders_find(work->runtime->left_out, view, folder->path, &owner, error))
        return FALSE;
    if (owner != NULL && !key_contains(owner, folder->key))
        *reason = g_strdup_printf(MARK_FOLDER_TAKEN "%s.%s, which is left out", owner->database,
                                  owner->table);
    return TRUE;
}

static gboolean has_strange_rows(const Listing *listing, const FileStep *step)
{
    guint strange = 0;
    FOR_EACH_NODE (node, listing->files)
        strange += file_has_rows(g_tree_node_key(node)) ? 1 : 0;
    FOR_EACH (const StepFile, file, step->added) {
        const StoredFile *own = g_tree_lookup(listing->files, file->name);
        strange -= own != NULL && own->bytes == file->bytes && file_has_rows(file->name) ? 1 : 0;
    }
    return strange > 0;
}

/* A partition at its usual place lies in its table's folder, which was checked. */
static gboolean enters_folder(const FileStep *step)
{
    return ((step->flags & STEP_IS_NEW) != 0 || step->moved_from != NULL) &&
           (step->folder.key->kind == SKEP_OBJECT_TABLE ||
            strchr(file_last_segment(step->folder.path), '=') == NULL);
}

gboolean left_out_check_step(const Work *work, Metastore *metastore, const FileStep *step,
                             char **reason, GError **error)
{
    if (!enters_folder(step))
        return TRUE;
    const Mirror mirror = work_mirror(work);
    g_autoptr(Listing) listing = listing_read(&mirror, step->folder.path, error);
    return listing != NULL &&
           (!has_strange_rows(listing, step) ||
            left_out_check_folder(work, metastore, &step->folder, reason, error));
}
