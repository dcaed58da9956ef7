/* Sorts a repair unit's folders by what may be done to each, and lands their files in batches. */
#include "repair/reconcile_files.h"

#include "apply/marks.h"
#include "files/intake.h"
#include "files/open_folder.h"
#include "files/relocation.h"
#include "match/zones.h"
#include "repair/folder_verdict.h"
#include "work/left_out.h"
#include "work/replica/files.h"

typedef struct {
    FolderView *truth;
    FileStep *step; /* Borrowed; NULL unless the truth zone has published its whole set. */
    gboolean is_new;
    FolderVerdict verdict;
} Case;

static void case_free(Case *item)
{
    folder_view_free(item->truth);
    json_decref(item->verdict.row);
    g_free(item);
}

typedef struct {
    const FileReconciler *given;
    Mirror mirror;
    FolderJudge judge;
    FileFindings *findings;
    GTree *folders; /* This zone's, as far as they are compared. */
    GTree *planned; /* Marks of the objects that the plan adds or updates. */
    GTree *steps;   /* Key to FileStep, borrowed. */
    FileSteps *all; /* Those, and the sets of folders that are not mirrored. Borrowed. */
    GPtrArray *cases;
    GPtrArray *ordinary; /* The FileSteps to take as those of any write, borrowed. */
    CopyTally copied;
} Mender;

static void mender_clear(Mender *mender)
{
    value_free(mender->judge.seen);
    g_tree_unref(mender->folders);
    g_tree_unref(mender->planned);
    g_tree_unref(mender->steps);
    g_ptr_array_unref(mender->cases);
    g_ptr_array_unref(mender->ordinary);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mender, mender_clear)

static void row_free(gpointer row)
{
    json_decref(row);
}

static FileFindings *file_findings_new(const FileReconciler *given)
{
    FileFindings *findings = g_new(FileFindings, 1);
    *findings =
        (FileFindings){.rows = key_tree_new(row_free),
                       .held = marks_new(),
                       .unlevel = marks_new(),
                       .own = folders_find(given->work->rules, given->work->zone, given->local),
                       .told = file_steps_new()};
    return findings;
}

void file_findings_free(FileFindings *findings)
{
    if (findings == NULL)
        return;
    g_tree_unref(findings->rows);
    g_tree_unref(findings->held);
    g_tree_unref(findings->unlevel);
    value_free(findings->seen);
    g_tree_unref(findings->own);
    g_ptr_array_unref(findings->told);
    g_free(findings);
}

/* Whether the object is here, and replicates with that very folder. */
static gboolean has_folder(const Mender *mender, const Folder *folder)
{
    const Folder *own = g_tree_lookup(mender->folders, folder->key);
    return own != NULL && g_str_equal(own->path, folder->path) &&
           own->is_parent == folder->is_parent;
}

/* Not so if a table of that name is left out here, or a partition's table is missing. */
static gboolean is_to_get_folder(const Mender *mender, const Folder *folder)
{
    return mender->given->unit->purpose != UNIT_CHECK && !has_folder(mender, folder) &&
           g_tree_lookup(mender->planned, folder->key) != NULL &&
           reason_over(mender->given->failures, folder->key) == NULL &&
           reason_over(mender->findings->held, folder->key) == NULL;
}

static gboolean is_mirrored(const Mender *mender, const Folder *folder)
{
    return folder_path_is_mirrored(mender->mirror.rules, folder->path);
}

static gboolean changes_files(const Mender *mender)
{
    return mender->given->unit->purpose != UNIT_CHECK;
}

/* Replaces `*verdict` if either of the last two is not NULL. */
static void refuse_left_out(const Mender *mender, const Folder *folder, FolderVerdict *verdict,
                            const char *reason, const GError *error)
{
    if (reason == NULL && error == NULL)
        return;
    json_decref(verdict->row);
    *verdict = error != NULL ? folder_judge_fault(&mender->judge, folder, error->message)
                             : folder_judge_refusal(&mender->judge, folder, reason);
}

static void check_left_out(const Mender *mender, const Folder *folder, Case *item)
{
    const FolderVerdict *verdict = &item->verdict;
    g_autofree char *reason = NULL;
    g_autoptr(GError) error = NULL;
    if (changes_files(mender) && verdict->has_other_files &&
        (item->is_new || verdict->mending == MEND_REMOVING_STRAYS))
        left_out_check_folder(mender->given->work, mender->given->metastore, folder, &reason,
                              &error);
    refuse_left_out(mender, folder, &item->verdict, reason, error);
}

/* A partitioned table that is refused has a case, and its partitions get none. */
static void judge_parent(Mender *mender, FileStep step)
{
    g_autofree char *reason = NULL;
    g_autoptr(GError) error = NULL;
    step.flags |= STEP_IS_NEW;
    if (changes_files(mender) && is_to_get_folder(mender, &step.folder))
        left_out_check_arrival(mender->given->work, mender->given->metastore, &step, &reason,
                               &error);
    if (reason == NULL && error == NULL)
        return;
    Case item = {folder_view_new(&step.folder), .is_new = TRUE};
    refuse_left_out(mender, &step.folder, &item.verdict, reason, error);
    g_ptr_array_add(mender->cases, g_memdup2(&item, sizeof item));
    marks_add(mender->findings->held, step.folder.key, "");
}

/* Takes `truth`. */
static void judge_folder(Mender *mender, FolderView *truth)
{
    g_autoptr(FolderView) view = truth;
    const Key *key = view->folder.key;
    Case item = {.step = g_tree_lookup(mender->steps, key),
                 .is_new = is_to_get_folder(mender, &view->folder)};
    if (!zones_include(view->folder.zones, mender->given->work->zone) ||
        !(item.is_new || has_folder(mender, &view->folder)))
        return;
    if (!item.is_new && (mender->given->unit->flags & SKEP_REPAIR_UPDATE_DIFFERENT) == 0) {
        marks_add(mender->findings->unlevel, key, "");
        if (item.step != NULL)
            g_ptr_array_add(mender->ordinary, item.step);
        return;
    }
    item.verdict = folder_judge(&mender->judge, view, item.is_new);
    check_left_out(mender, &view->folder, &item);
    if (item.verdict.outcome == FOLDER_DIFFERS && !is_mirrored(mender, &view->folder) &&
        mender->given->unit->purpose == UNIT_REPAIR) {
        const Work *work = mender->given->work;
        item.step = folder_view_make_step(view, work->origin, work->claim);
        g_ptr_array_add(mender->all, item.step);
    }
    item.truth = g_steal_pointer(&view);
    g_ptr_array_add(mender->cases, g_memdup2(&item, sizeof item));
}

static gboolean is_to_be_mended(const Case *item)
{
    return item->step != NULL &&
           (item->verdict.outcome == FOLDER_IS_LEVEL || item->verdict.outcome == FOLDER_DIFFERS);
}

static void count_copy(void *context, guint64 bytes)
{
    Mender *mender = context;
    CopyTally one = {.files = 1, .bytes = bytes};
    copy_tally_add(&mender->copied, one);
    copy_meter_add(mender->given->meter, one);
}

static void fail_case(Mender *mender, Case *item, const GError *error)
{
    g_autofree char *reason = g_strconcat("its files cannot be copied: ", error->message, NULL);
    json_decref(item->verdict.row);
    item->verdict = folder_judge_fault(&mender->judge, &item->truth->folder, reason);
    item->step = NULL;
}

static void conclude_mending(Mender *mender, Case *item, const GError *failure)
{
    const Folder *folder = &item->truth->folder;
    g_autoptr(GError) error = NULL;
    g_autofree char *fault = folder_board_find_fault(mender->mirror.board, folder->path);
    gboolean needs_no_look =
        fault == NULL && (item->verdict.is_empty || item->verdict.is_being_written);
    if (failure != NULL) {
        fail_case(mender, item, failure);
    } else if (!needs_no_look && !folder_verify(&mender->mirror, item->truth, &error)) {
        fail_case(mender, item, error);
    } else {
        folder_report(&mender->mirror, folder, FAULT_UNPUBLISHED, NULL);
    }
}

/*
 * A folder that is not mirrored has an index only while it is copied. Nothing would keep that true,
 * and a rule that mirrors it later would publish what has gone since as removed.
 */
static void forget_folder(const Mender *mender, const Folder *folder)
{
    g_autoptr(FileIndex) index = file_index_new(folder->path);
    g_autoptr(GPtrArray) indexes = g_ptr_array_new();
    g_ptr_array_add(indexes, index);
    g_autoptr(GError) error = NULL;
    if (!file_indexes_erase(&mender->mirror, indexes, &error))
        mirror_log(&mender->mirror, SKEP_LOG_WARNING, "the file index of %s stays: %s",
                   folder->path, error->message);
    folder_board_forget(mender->mirror.board, folder->path);
}

/* Files that cannot be fetched are left, so that one folder does not fail the others. */
static guint options_for(const Mender *mender, Mending mending)
{
    guint options = INTAKE_IS_BULK | INTAKE_LEAVES_UNREACHABLE;
    if (mending == MEND_AS_WRITE)
        return options;
    return options | INTAKE_RESTORES |
           (mending == MEND_REMOVING_STRAYS ? INTAKE_REMOVES_EXTRA : 0) |
           ((mender->given->unit->files & COMPARE_CONTENT) != 0 ? INTAKE_COMPARES_CONTENT : 0);
}

static void mend_batch(Mender *mender, Mending mending)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    FOR_EACH (Case, item, mender->cases) {
        if (!is_to_be_mended(item) || item->verdict.mending != mending)
            continue;
        g_ptr_array_add(cases, item);
        g_ptr_array_add(steps, item->step);
    }
    g_autoptr(GError) error = NULL;
    if (steps->len > 0)
        intake_take(&mender->mirror, steps, options_for(mender, mending), &error);
    FOR_EACH (Case, item, cases) {
        conclude_mending(mender, item, error);
        if (!is_mirrored(mender, &item->truth->folder))
            forget_folder(mender, &item->truth->folder);
    }
}

/* Clients may have written to the other folders while the first were copied. */
static void judge_again(Mender *mender)
{
    FOR_EACH (Case, item, mender->cases) {
        if (!is_to_be_mended(item) || item->is_new || item->verdict.mending != MEND_BY_RESTORING)
            continue;
        json_decref(item->verdict.row);
        item->verdict = folder_judge(&mender->judge, item->truth, FALSE);
    }
}

static void mend(Mender *mender)
{
    CopyMeter *meter = mender->given->meter;
    CopyTally planned = {0};
    FOR_EACH (const Case, item, mender->cases) {
        planned.total_files += item->verdict.files_to_copy;
        planned.total_bytes += item->verdict.bytes_to_copy;
    }
    copy_meter_add(meter, planned);
    if (planned.total_files > 0)
        metastore_forget(mender->given->metastore); /* It may take hours. */
    mender->mirror.watcher = &(CopyWatcher){count_copy, mender};
    /* First, so that a file which a client adds meanwhile has little time to pass for a stray. */
    mend_batch(mender, MEND_REMOVING_STRAYS);
    if (mender->copied.files > 0)
        judge_again(mender);
    mend_batch(mender, MEND_BY_RESTORING);
    mend_batch(mender, MEND_AS_WRITE);
    mender->mirror.watcher = NULL;
    /* What was not copied is no longer to come. The sums wrap around. */
    copy_meter_add(meter, (CopyTally){.total_files = mender->copied.files - planned.total_files,
                                      .total_bytes = mender->copied.bytes - planned.total_bytes});
}

/* A failure is left to the metastore, which makes the folder too, or refuses the table. */
static void make_parents(const Mender *mender)
{
    FOR_EACH_NODE (node, mender->steps) {
        const FileStep *step = g_tree_node_value(node);
        if (step->folder.is_parent && is_to_get_folder(mender, &step->folder))
            relocation_make_parent(&mender->mirror, step, INTAKE_LEAVES_UNREACHABLE, NULL);
    }
}

/* Whether it is the next step after this zone's index, which later steps then build on. */
static gboolean follows_index(const Mender *mender, const FileStep *step)
{
    g_autoptr(FileIndex) index = file_index_load(&mender->mirror, step->folder.path, NULL);
    return index != NULL && index->is_stored && file_index_digest(index) == step->base;
}

static void record_case(Mender *mender, const Case *item)
{
    FileFindings *findings = mender->findings;
    const Key *key = item->truth->folder.key;
    FolderOutcome outcome = item->verdict.outcome;
    gboolean is_undone = outcome == FOLDER_AWAITS_LOOK || outcome == FOLDER_IS_REFUSED;
    if (item->verdict.row != NULL)
        g_tree_insert(findings->rows, key_ref(key), json_incref(item->verdict.row));
    if (is_undone && mender->given->unit->purpose != UNIT_CHECK)
        marks_add(findings->held, key, "");
    if (is_undone || item->verdict.keeps_extra)
        marks_add(findings->unlevel, key, "");
    if (outcome == FOLDER_AWAITS_LOOK && findings->seen == NULL)
        findings->seen = value_copy(mender->judge.seen);
    if (item->step == NULL || item->is_new ||
        (is_undone && !is_mirrored(mender, &item->truth->folder)))
        return;
    guint place = 0;
    if (outcome == FOLDER_AWAITS_LOOK && !follows_index(mender, item->step))
        intake_put_off(&mender->mirror, item->step);
    else if (is_undone)
        g_ptr_array_add(mender->ordinary, item->step);
    else if (json_object_get(item->verdict.row, "fileCounts") != NULL &&
             g_ptr_array_find(mender->all, item->step, &place))
        g_ptr_array_add(findings->told, g_ptr_array_steal_index(mender->all, place));
}

static gboolean take_ordinary(const Mender *mender)
{
    Work *work = mender->given->work;
    if (replica_files_finish(work, mender->given->metastore, mender->ordinary,
                             INTAKE_LEAVES_UNREACHABLE))
        return TRUE;
    if (!work->awaits_files)
        return FALSE;
    work->awaits_files = FALSE;
    g_clear_error(&work->error);
    FOR_EACH (const FileStep, step, mender->ordinary)
        intake_put_off(&mender->mirror, step);
    return TRUE;
}

static void mender_begin(Mender *mender, const FileReconciler *given, FileSteps *steps)
{
    guint met = 0;
    *mender = (Mender){
        .given = given,
        .mirror = work_mirror(given->work),
        .judge = {&mender->mirror, given->unit, given->work->origin, value_new_list(T_STRING)},
        .findings = file_findings_new(given),
        .planned = marks_new(),
        .steps = key_tree_new(NULL),
        .all = steps,
        .cases = g_ptr_array_new_with_free_func((GDestroyNotify)case_free),
        .ordinary = g_ptr_array_new()};
    mender->folders = folders_to_compare(&mender->mirror, given->local, given->unit->files, &met);
    FOR_EACH (const Step, step, given->plan) {
        if (step->after.key != NULL)
            marks_add(mender->planned, step->after.key, "");
    }
    FOR_EACH (FileStep, step, steps)
        g_tree_insert(mender->steps, key_ref(step->folder.key), step);
}

FileFindings *reconcile_files(const FileReconciler *reconciler)
{
    Work *work = reconciler->work;
    if (reconciler->unit->files == 0 || work->runtime->host.storage == NULL)
        return file_findings_new(reconciler);
    g_autoptr(FileSteps) steps = work_open_file_steps(work, reconciler->objects, &work->error);
    if (steps == NULL)
        return NULL;
    g_auto(Mender) mender = {0};
    mender_begin(&mender, reconciler, steps);
    FOR_EACH (const FileStep, step, steps) {
        if (step->folder.is_parent)
            judge_parent(&mender, *step);
    }
    FOR_EACH_VALUE (encoded, reconciler->views) {
        FolderView *view = folder_view_decode(encoded);
        if (view != NULL)
            judge_folder(&mender, view);
    }
    if (reconciler->unit->purpose == UNIT_REPAIR) {
        make_parents(&mender);
        mend(&mender);
    }
    FOR_EACH (const Case, item, mender.cases)
        record_case(&mender, item);
    if (!take_ordinary(&mender))
        g_clear_pointer(&mender.findings, file_findings_free);
    return mender.findings;
}

gboolean reconcile_files_aside(Work *work, Metastore *metastore, GBytes *objects)
{
    g_autoptr(FileSteps) steps = work_open_file_steps(work, objects, &work->error);
    return steps != NULL && replica_files_finish(work, metastore, steps, 0);
}

void reconcile_files_give_up(const Work *work, GBytes *objects)
{
    const Mirror mirror = work_mirror(work);
    g_autoptr(FileSteps) steps = work_open_file_steps(work, objects, NULL) ?: file_steps_new();
    FOR_EACH (const FileStep, step, steps)
        intake_put_off(&mirror, step);
}

void file_findings_abandon(const FileFindings *findings, const Work *work, const Key *key)
{
    if (!mirror_is_on(&work->runtime->host, work->rules))
        return;
    const Mirror mirror = work_mirror(work);
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    for (GTreeNode *node = g_tree_lower_bound(findings->own, key);
         node != NULL && key_contains(key, g_tree_node_key(node)); node = g_tree_node_next(node))
        g_ptr_array_add(folders, g_tree_node_value(node));
    g_autoptr(GError) error = NULL;
    if (!relocation_disown(&mirror, folders, &error))
        mirror_log(&mirror, SKEP_LOG_WARNING, "the files of a removed object are not marked: %s",
                   error->message);
}

void file_findings_report(const FileFindings *findings, const Change *plan, json_t *rows)
{
    g_autoptr(GTree) merged = marks_new();
    for (guint i = 0; i < plan->len; i++) {
        const Key *key = step_key(plan->pdata[i]);
        json_t *of_files = g_tree_lookup(findings->rows, key);
        if (!member_is(of_files, "state", "different"))
            continue;
        marks_add(merged, key, "");
        if (json_object_get(of_files, "fileCounts") != NULL &&
            !member_is(json_array_get(rows, i), "state", "failed"))
            json_object_update_missing(json_array_get(rows, i), of_files);
    }
    FOR_EACH_NODE (node, findings->rows) {
        if (g_tree_lookup(merged, g_tree_node_key(node)) == NULL)
            json_array_append_new(rows, json_deep_copy(g_tree_node_value(node)));
    }
}
