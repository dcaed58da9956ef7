/* Groups steps by their folders, takes each step once, and lands all the folders together. */
#include "files/intake.h"

#include "files/agreement.h"
#include "files/conflicts.h"
#include "files/landing.h"
#include "files/relocation.h"
#include "files/upgrade.h"

#define UNEQUAL "another zone's record of its files differs from this zone's; repair it"

typedef struct {
    const Mirror *mirror;
    guint options;
    GPtrArray *opened; /* Owns each OpenFolder. */
    GHashTable *by_path;
    GPtrArray *listed;
} Intake;

static Intake intake_begin(const Mirror *mirror, guint options)
{
    return (Intake){mirror, options,
                    g_ptr_array_new_with_free_func((GDestroyNotify)open_folder_free),
                    g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new()};
}

static void intake_end(Intake *intake)
{
    open_folders_release(intake->mirror);
    g_hash_table_unref(intake->by_path);
    g_ptr_array_unref(intake->listed);
    g_ptr_array_unref(intake->opened);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Intake, intake_end)

static OpenFolder *open_once(Intake *intake, const Folder *folder, GError **error)
{
    OpenFolder *open = g_hash_table_lookup(intake->by_path, folder->path);
    if (open == NULL && (open = open_folder_new(intake->mirror, folder, error)) != NULL) {
        g_ptr_array_add(intake->opened, open);
        g_hash_table_insert(intake->by_path, open->folder.path, open);
    }
    return open;
}

/* A folder that cannot be listed, and is left so, gets an empty listing and an obstacle. */
static gboolean list_once(Intake *intake, OpenFolder *open, GError **error)
{
    if (open->listing != NULL)
        return TRUE;
    if (conflicts_list_and_judge(open, &open->obstacle)) {
        g_ptr_array_add(intake->listed, open);
        return TRUE;
    }
    listing_free(open->listing);
    open->listing = listing_new();
    folder_report(intake->mirror, &open->folder, FAULT_UNLANDED, open->obstacle->message);
    return intake_leaves(intake->options, open->obstacle) ||
           error_set(error, SKEP_UNAVAILABLE, "%s", open->obstacle->message);
}

/* Notes the step's claim. Only those from `first` on can come again. */
static gboolean is_news(FileIndex *index, const FileStep *step, guint64 first)
{
    gboolean is_known = FALSE;
    for (guint i = index->claims->len; i-- > 0;) {
        guint64 claim = g_array_index(index->claims, guint64, i);
        is_known |= claim == step->claim;
        if (claim < first)
            g_array_remove_index_fast(index->claims, i);
    }
    if (!is_known)
        g_array_append_val(index->claims, step->claim);
    return !is_known;
}

static gboolean has_same_set(const FileIndex *index, const FileStep *step)
{
    FOR_EACH (const StepFile, file, step->added) {
        if (g_tree_lookup(index->files, &file->id) == NULL)
            return FALSE;
    }
    return (guint)g_tree_nnodes(index->files) == step->added->len;
}

static void leave_untaken(FileIndex *index, const FileStep *whole)
{
    if (!has_same_set(index, whole))
        file_index_set_flag(index, INDEX_IS_UNEQUAL, TRUE);
}

/* Whether it is a first set, of a folder in which this zone may long have had the same files. */
static gboolean is_to_be_merged(const Intake *intake, const OpenFolder *open, const FileStep *step)
{
    return (step->flags & (STEP_IS_WHOLE | STEP_IS_NEW)) == STEP_IS_WHOLE &&
           (intake->options & INTAKE_RESTORES) == 0 && file_index_is_partial(open->index);
}

/*
 * A file that cannot be compared now would later land beside its own copy. So the merge is left to
 * this zone's next step, which gives the whole set.
 */
static gboolean leave_to_next_step(const Intake *intake, OpenFolder *open, GError **problem,
                                   GError **error)
{
    open->index->flags |= INDEX_IS_PARTIAL | INDEX_IS_UNEQUAL;
    open->index->is_changed = TRUE;
    return *problem == NULL ||
           (open->listing != NULL && intake_leaves(intake->options, *problem)) ||
           error_pass_on(error, problem);
}

static gboolean merge(const Intake *intake, OpenFolder *open, const FileStep *step, GError **error)
{
    guint strict = intake->options & ~(guint)(INTAKE_LEAVES_GONE | INTAKE_LEAVES_UNREACHABLE);
    g_autoptr(GError) problem = NULL;
    return (open->obstacle == NULL && upgrade_trash_superseded(open, &problem) &&
            upgrade_refuse_superseded(open, step, &problem) &&
            agreement_take(open, step, strict, &problem)) ||
           leave_to_next_step(intake, open, &problem, error);
}

/* A source that is gone will soon be removed, but one that is out of reach must be compared. */
static gboolean take_other(const Intake *intake, OpenFolder *open, const FileStep *step,
                           GError **error)
{
    guint options = intake->options;
    if ((options & (INTAKE_LEAVES_UNREACHABLE | INTAKE_RESTORES)) != INTAKE_LEAVES_UNREACHABLE)
        return agreement_take(open, step, options, error);
    options = (options & ~(guint)INTAKE_LEAVES_UNREACHABLE) | INTAKE_LEAVES_GONE;
    g_autoptr(GError) problem = NULL;
    return agreement_take(open, step, options, &problem) ||
           leave_to_next_step(intake, open, &problem, error);
}

static gboolean take_step(Intake *intake, const FileStep *step, guint64 first, GError **error)
{
    gboolean is_own = g_str_equal(step->origin, intake->mirror->host->zone);
    if (step->folder.is_parent)
        return is_own || relocation_make_parent(intake->mirror, step, intake->options, error);
    OpenFolder *open = open_once(intake, &step->folder, error);
    if (open == NULL || (!is_own && !list_once(intake, open, error)))
        return FALSE;
    open->model_zone = step->origin;
    if (!is_news(open->index, step, first))
        return TRUE;
    if (is_own) {
        agreement_take_own(open, step);
    } else if (is_to_be_merged(intake, open, step)) {
        return merge(intake, open, step, error);
    } else if (open->obstacle != NULL && (step->flags & STEP_IS_WHOLE) != 0 &&
               file_index_expects_files(open->index)) {
        leave_untaken(open->index, step); /* It would take every file for lost. */
    } else {
        return take_other(intake, open, step, error);
    }
    return TRUE;
}

/* A source that is gone is no fault yet: the step that says why is probably on its way. */
static void report(const Intake *intake, const OpenFolder *open, gboolean has_ended)
{
    const Mirror *mirror = intake->mirror;
    if (!file_index_is_pending(open->index))
        folder_report(mirror, &open->folder, FAULT_UNLANDED, NULL);
    else if (open->obstacle != NULL &&
             (has_ended || error_status(open->obstacle) != SKEP_NOT_FOUND))
        folder_report(mirror, &open->folder, FAULT_UNLANDED, open->obstacle->message);
    folder_report(mirror, &open->folder, FAULT_UNEQUAL,
                  (open->index->flags & INDEX_IS_UNEQUAL) != 0 ? UNEQUAL : NULL);
}

static gboolean land(const Intake *intake, GError **error)
{
    FOR_EACH (OpenFolder, open, intake->listed) {
        if (!conflicts_judge(open, error))
            return FALSE;
    }
    gboolean has_ended = landing_run(intake->mirror, intake->listed, intake->options, error) &&
                         open_folders_save(intake->mirror, intake->opened, error);
    FOR_EACH (const OpenFolder, open, intake->opened)
        report(intake, open, has_ended);
    return has_ended;
}

gboolean intake_take(const Mirror *mirror, const FileSteps *steps, guint options, GError **error)
{
    g_auto(Intake) intake = intake_begin(mirror, options);
    FOR_EACH (const FileStep, step, steps) {
        if (!file_step_relocates(step) && !take_step(&intake, step, mirror->claim, error))
            return FALSE;
    }
    return land(&intake, error);
}

void intake_put_off(const Mirror *mirror, const FileStep *step)
{
    g_auto(Intake) intake = intake_begin(mirror, 0);
    OpenFolder *open = step->folder.is_parent ? NULL : open_once(&intake, &step->folder, NULL);
    if (open == NULL || !open->index->is_stored || has_same_set(open->index, step))
        return;
    leave_untaken(open->index, step);
    open_folders_save(mirror, intake.opened, NULL);
    folder_report(mirror, &open->folder, FAULT_UNEQUAL, UNEQUAL);
}

gboolean intake_resume(const Mirror *mirror, const Folder *folder, const char *source_path,
                       GError **error)
{
    g_auto(Intake) intake = intake_begin(mirror, INTAKE_LEAVES_UNREACHABLE);
    OpenFolder *open = open_once(&intake, folder, error);
    if (open == NULL)
        return FALSE;
    open->source_path = source_path ?: open->source_path;
    return (!file_index_is_pending(open->index) || list_once(&intake, open, error)) &&
           land(&intake, error);
}
