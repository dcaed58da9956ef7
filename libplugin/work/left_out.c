/* Asks the catalog only about a folder that holds strange files, which few folders do. */
#include "work/left_out.h"

#include <string.h>

#include "apply/marks.h"
#include "files/file_names.h"
#include "files/left_behind.h"
#include "files/listing.h"

static gboolean check_owner(const Work *work, Metastore *metastore, const Folder *folder,
                            guint options, char **reason, GError **error)
{
    const CatalogView view = {metastore, work->rules, work->zone, work->unix_ms};
    g_autoptr(Key) owner = NULL;
    if (!left_out_folders_find(work->runtime->left_out, view, folder->path, options, &owner, error))
        return FALSE;
    if (owner != NULL && !key_contains(owner, folder->key))
        *reason = g_strdup_printf(MARK_FOLDER_TAKEN "%s.%s, which is left out; give that table "
                                                    "another folder, or drop it, and then repair",
                                  owner->database, owner->table);
    return TRUE;
}

/* Above a partition at its usual place is its table's folder, which was checked. */
static guint options_for(const Folder *folder)
{
    return folder->key->kind == SKEP_OBJECT_TABLE ||
                   strchr(file_last_segment(folder->path), '=') == NULL
               ? LEFT_OUT_AS_PARTITION
               : 0;
}

gboolean left_out_check_folder(const Work *work, Metastore *metastore, const Folder *folder,
                               char **reason, GError **error)
{
    return check_owner(work, metastore, folder, options_for(folder) | LEFT_OUT_EVEN_IF_NEW, reason,
                       error);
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

gboolean left_out_check_arrival(const Work *work, Metastore *metastore, const FileStep *step,
                                char **reason, GError **error)
{
    if ((step->flags & STEP_IS_NEW) == 0 && step->moved_from == NULL)
        return TRUE;
    const Mirror mirror = work_mirror(work);
    g_autoptr(Listing) listing = listing_read(&mirror, step->folder.path, error);
    if (listing == NULL)
        return FALSE;
    if (has_strange_rows(listing, step))
        return left_out_check_folder(work, metastore, &step->folder, reason, error);
    /* Hive makes a table's folder with the table, and its rows may come later. */
    return !listing->is_there || g_tree_nnodes(listing->files) > 0 ||
           step->folder.key->kind != SKEP_OBJECT_TABLE ||
           check_owner(work, metastore, &step->folder, 0, reason, error);
}

gboolean left_out_check_departure(const Work *work, Metastore *metastore, const FileStep *step,
                                  const Key *key, char **reason, GError **error)
{
    if (((step->flags & STEP_DELETES) == 0 && step->moved_from == NULL) ||
        key->kind == SKEP_OBJECT_DATABASE)
        return TRUE;
    const Mirror mirror = work_mirror(work);
    const Folder folder = {(Key *)key, .path = step->moved_from ?: step->folder.path};
    gboolean has_any = FALSE;
    return left_behind_find_unknown_rows(&mirror, folder.path, &has_any, error) &&
           (!has_any || check_owner(work, metastore, &folder, LEFT_OUT_EVEN_IF_NEW, reason, error));
}
