/* Lists a repair unit's folders, and judges whether each is fit to be copied. */
#include "repair/truth_files.h"

#include "files/difference.h"
#include "files/open_folder.h"
#include "repair/folder_view.h"

#define AWAITS_FILES                                                                               \
    "agreed changes have yet to reach its folder in the truth zone, so copying that would undo "   \
    "an acknowledged write; repair from another zone, or confirm"
#define WAS_EMPTIED                                                                                \
    "its folder in the truth zone has been emptied by no known statement; repair from another "    \
    "zone, or confirm"

typedef struct {
    const Mirror *mirror;
    const RepairUnit *unit;
    GTree *withheld;
    FileSteps *steps;
} Reader;

static void note_doubt(const Reader *reader, FolderView *view, const char *doubt)
{
    if (view->doubt == NULL && (reader->unit->flags & UNIT_CONFIRMED) == 0)
        view->doubt = g_strdup(doubt);
}

static gboolean read_whole_set(const Reader *reader, FolderView *view, GError **error)
{
    g_autoptr(FileStep) step = NULL;
    Difference difference = {0};
    if (!difference_find(reader->mirror, &view->folder, STEP_IS_WHOLE, &step, &difference, error))
        return FALSE;
    FOR_EACH (const StepFile, file, step->added)
        folder_view_add(view, file->name, file->bytes);
    step->conflicts = 0; /* They stay in the index, for a write or a scan to publish. */
    view->is_absent = difference.is_absent;
    note_doubt(reader, view, difference.is_emptied ? WAS_EMPTIED : NULL);
    if (view->doubt == NULL)
        g_ptr_array_add(reader->steps, g_steal_pointer(&step));
    return TRUE;
}

/* Finds what read_whole_set would, and publishes nothing. */
static gboolean foresee_whole_set(const Reader *reader, const FileIndex *index, FolderView *view,
                                  GError **error)
{
    g_autoptr(Listing) listing = listing_read(reader->mirror, view->folder.path, error);
    Difference difference = {0};
    if (listing == NULL || !difference_estimate(reader->mirror, index, listing, &difference, error))
        return FALSE;
    if (difference.is_missing)
        return error_set(error, SKEP_NOT_FOUND, FOLDER_IS_MISSING);
    view->is_absent = difference.is_absent;
    note_doubt(reader, view, difference.is_emptied ? WAS_EMPTIED : NULL);
    return folder_view_add_own(view, reader->mirror, listing, error);
}

static gboolean read_to_copy(const Reader *reader, FolderView *view, GError **error)
{
    g_autoptr(FileIndex) index = file_index_load(reader->mirror, view->folder.path, error);
    if (index == NULL)
        return FALSE;
    note_doubt(reader, view, file_index_is_pending(index) ? AWAITS_FILES : NULL);
    gboolean is_read = reader->unit->purpose == UNIT_REPAIR && view->doubt == NULL
                           ? read_whole_set(reader, view, error)
                           : foresee_whole_set(reader, index, view, error);
    view->recorded = folder_index_digest(reader->mirror, index, view->files->len > 0);
    return is_read;
}

static gboolean read_as_listed(const Reader *reader, FolderView *view, GError **error)
{
    g_autoptr(Listing) listing = listing_read(reader->mirror, view->folder.path, error);
    gboolean is_missing = FALSE;
    if (listing == NULL ||
        (!listing->is_there &&
         !folder_expects_files(reader->mirror, view->folder.path, &is_missing, error)))
        return FALSE;
    view->is_absent = !listing->is_there;
    folder_view_add_listed(view, listing);
    if (is_missing)
        return error_set(error, SKEP_NOT_FOUND, FOLDER_IS_MISSING);
    return reader->unit->purpose != UNIT_CHECK ||
           folder_view_note_fault(view, reader->mirror, listing, error);
}

static Value *read_folder(const Reader *reader, const Folder *folder)
{
    g_autoptr(FolderView) view = folder_view_new(folder);
    g_autoptr(GError) error = NULL;
    gboolean is_check = reader->unit->purpose == UNIT_CHECK;
    note_doubt(reader, view, reason_over(reader->withheld, folder->key));
    gboolean is_read = is_check || !folder_path_is_mirrored(reader->mirror->rules, folder->path)
                           ? read_as_listed(reader, view, &error)
                           : read_to_copy(reader, view, &error);
    if (is_read && (reader->unit->files & COMPARE_CONTENT) != 0)
        folder_view_hash_content(view, reader->mirror, &error);
    view->error = error != NULL ? g_strdup(error->message) : NULL;
    return folder_view_encode(view);
}

TruthFiles truth_files_read(const Work *work, const RepairUnit *unit, ObjectSet *reading,
                            GTree *withheld)
{
    const Mirror mirror = work_mirror(work);
    TruthFiles files = {unit->files != 0 ? value_new_list(T_STRUCT) : NULL,
                        .steps = file_steps_new()};
    const Reader reader = {&mirror, unit, withheld, files.steps};
    g_autoptr(GTree) folders = folders_to_compare(&mirror, reading, unit->files, &files.met);
    FOR_EACH_NODE (node, folders) {
        const Folder *folder = g_tree_node_value(node);
        if (!repair_unit_includes(unit, folder->key))
            continue;
        if (!folder->is_parent)
            value_append(files.views, read_folder(&reader, folder));
        else if (unit->purpose == UNIT_REPAIR) /* It is made like this zone's, with its owners. */
            g_ptr_array_add(files.steps, file_step_new(folder, 0));
    }
    return files;
}

void truth_files_clear(TruthFiles *files)
{
    value_free(files->views);
    g_ptr_array_unref(files->steps);
}
