/*
 * The usual write, from top to bottom. The zone holds the claim, and has applied earlier changes.
 *
 *   1. Read the objects that the request can change.
 *   2. Save that reading, so that the write can be published or undone after a crash.
 *   3. Send the client's request to the metastore, once.
 *   4. Read the objects back.
 *   5. Make the change: the difference between the two readings, and what has become of mirrored
 *      files (file_steps.c). The engine proposes it.
 *
 * After another write to the table, parts of 1 and 4 are known (known_table.h).
 * Late calls and undoing are in recovery.c, and a client's second try in lost_reply.c.
 */
#include "work/origin/write.h"

#include "apply/interim.h"
#include "change/derive.h"
#include "classify/joined_adds.h"
#include "metastore/reader.h"
#include "state/conflict_list.h"
#include "work/in_doubt.h"
#include "work/origin/acid.h"
#include "work/origin/announce.h"
#include "work/origin/file_guard.h"
#include "work/origin/file_steps.h"
#include "work/origin/iceberg_commit.h"
#include "work/origin/lost_reply.h"
#include "work/origin/recovery.h"
#include "work/origin/stale_read.h"
#include "work/write_set.h"

void write_work_clear(Work *base)
{
    WriteWork *work = (WriteWork *)base;
    submission_unref(work->submission);
    known_table_free(work->known);
    value_free(work->inventories);
    g_clear_pointer(&work->unseen.changes, g_ptr_array_unref);
    g_bytes_unref(work->reply);
    g_bytes_unref(work->change);
    value_free(work->gaps);
    value_free(work->conflicts);
}

/* Fails with a wider scope to claim, if the request can change more than its claim names. */
static gboolean check_scope(Work *work, ReadSet *read_set)
{
    gboolean is_enough = TRUE;
    FOR_EACH_NODE (node, read_set) {
        const Key *key = g_tree_node_key(node);
        guint parts = ((const Selector *)g_tree_node_value(node))->parts;
        is_enough &= (parts & PART_CONTENTS) != 0 ? scope_holds_contents(work->scope, key->database)
                                                  : scope_holds(work->scope, key);
    }
    if (is_enough)
        return TRUE;
    work->wider_scope = read_set_scope(read_set);
    scope_add_all(work->wider_scope, work->scope);
    return error_set(&work->error, SKEP_INVALID, "it touches more than it has claimed");
}

/* The claim of an inherited commit cannot be widened, so its reading leaves out late calls. */
static ExpectedState *read_before(Work *work, Metastore *metastore, const Submission *submission,
                                  gboolean is_inherited)
{
    g_autoptr(ExpectedState) expected = expected_state_new();
    WriteSet set = {submission->request, metastore,          work->rules,
                    work->zone,          expected->read_set, expected->effects};
    if (!write_set_find(&set, &work->error))
        return NULL;
    if (!is_inherited)
        write_include_in_doubt(work, submission->first_try, expected);
    if (!check_scope(work, expected->read_set))
        return NULL;
    gboolean adds = set.request->method->operation == OPERATION_ADD_PARTITIONS;
    g_autoptr(ObjectSet) reading =
        read_objects_expecting(metastore, expected->read_set, adds, &work->error);
    if (reading == NULL)
        return NULL;
    g_tree_unref(expected->objects);
    expected->objects = g_steal_pointer(&reading);
    return g_steal_pointer(&expected);
}

gboolean work_read_ahead(Work *work, Metastore *metastore)
{
    Submission *submission = ((ReadAheadWork *)work)->submission;
    ReadAhead *ahead = &submission->ahead;
    ahead->expected = read_before(work, metastore, submission, FALSE);
    ahead->tables = g_tree_ref(metastore->tables);
    ahead->capabilities = metastore->capabilities;
    g_clear_error(&work->error);
    return TRUE;
}

static ExpectedState *take_reading_ahead(ReadAhead *ahead, Metastore *metastore)
{
    g_tree_unref(metastore->tables);
    metastore->tables = g_steal_pointer(&ahead->tables);
    metastore->capabilities = ahead->capabilities;
    return g_steal_pointer(&ahead->expected);
}

/* Reads the objects as the zones have agreed on them, and so with any late call undone. */
static ExpectedState *read_agreed_state(WriteWork *work, Metastore *metastore)
{
    gboolean is_in_doubt = work->base.in_doubt->len > 0;
    gboolean has_read = work->may_use_ahead && work->submission->ahead.expected != NULL;
    /* A client may have bypassed Skep, and neither files nor a pointer may be lost to that. */
    if (is_in_doubt || has_read || work->commit.is_commit ||
        request_removes_folders(work->submission->request))
        g_clear_pointer(&work->known, known_table_free);
    if (has_read && !is_in_doubt)
        return take_reading_ahead(&work->submission->ahead, metastore);
    if (work->known != NULL)
        known_table_lend(work->known, metastore);
    for (guint count = 1; work->base.error == NULL; count++) {
        g_autoptr(ExpectedState) before =
            read_before(&work->base, metastore, work->submission, work->commit.is_inherited);
        if (before != NULL && in_doubt_verify_reading(&work->base, metastore, before->read_set,
                                                      before->objects, count))
            return g_steal_pointer(&before);
    }
    return NULL;
}

static gboolean check_marks(Work *work, ReadSet *read_set)
{
    FOR_EACH_NODE (node, work->marks) {
        if (read_set_covers(read_set, g_tree_node_key(node)))
            return work_refuse_for_mark(work, node);
    }
    return TRUE;
}

static gboolean check_not_abandoned(Work *work)
{
    return g_atomic_int_get(&work->abandoned) == 0 ||
           error_set(&work->error, SKEP_UNAVAILABLE, "its claim ended before it could start");
}

static gboolean send_request(WriteWork *work, Metastore *metastore)
{
    g_autoptr(Submission) submission = file_guard_submission(work);
    g_autoptr(GError) problem = NULL;
    work->reply = submission_forward(submission, metastore, &problem);
    /* A metastore that answers Skep and takes nothing from the client has refused its login. */
    if (work->reply == NULL && error_status(problem) == SKEP_UNAVAILABLE &&
        metastore_is_healthy(metastore)) {
        g_clear_error(&problem);
        work->reply = submission_forward(submission, metastore, &problem);
        metastore->unanswered = 0;
    }
    if (work->reply == NULL && error_status(problem) == SKEP_UNAVAILABLE)
        return error_pass_on(&work->base.error, &problem);
    work->was_sent = TRUE;
    if (problem != NULL)
        work_log(&work->base, SKEP_LOG_WARNING, "%s got no answer: %s",
                 submission->request->message->method, problem->message);
    if (!request_leaves_tables(submission->request))
        metastore_forget(metastore);
    return TRUE;
}

/* An interim (apply/interim.h) makes a drop delete what it would in the table's first zone. */
static gboolean send_in_interim(WriteWork *work, Metastore *metastore)
{
    const ExpectedState *before = work->base.progress.before;
    if ((before->effects->removal == FILES_KEPT ||
         interims_begin_for_drop(metastore, before->objects, &work->base.error)) &&
        send_request(work, metastore))
        return TRUE;
    write_end_interims(&work->base, metastore, NULL);
    return FALSE;
}

/* A database's drop names none of its tables, and some may have other writers than it has. */
static gboolean check_tables_writable(WriteWork *work, const ExpectedState *before)
{
    Work *base = &work->base;
    if (work->submission->request->method->operation != OPERATION_DROP_DATABASE)
        return TRUE;
    FOR_EACH_NODE (node, before->objects) {
        const Key *key = g_tree_node_key(node);
        if (key->kind == SKEP_OBJECT_TABLE &&
            !ruleset_check_writer(base->rules, base->zone, key->database, key->table, &base->error))
            return FALSE;
    }
    return TRUE;
}

/* A call that Hive refuses may leave folders behind, so none is sent that is bound to fail. */
static gboolean check_joined(WriteWork *work, const ExpectedState *before)
{
    if (!work->submission->is_joined)
        return TRUE;
    const Request *request = work->submission->request;
    Key table = request_table(request);
    const Selector *selector = g_tree_lookup(before->read_set, &table);
    gboolean has_any = g_tree_nnodes(before->objects) > 1;
    return ((selector->parts & PART_CONDITIONAL) == 0 &&
            (!has_any || joined_adds_skip_existing(request))) ||
           error_set(&work->base.error, SKEP_INVALID, "one of the joined calls would be refused");
}

/* FALSE refuses the write. It sets `reply` if an earlier try has made the write already. */
static gboolean admit(WriteWork *work, ExpectedState *before)
{
    work->reply = lost_reply_rebuild(work, work->submission->first_change);
    return work->reply != NULL ||
           (check_marks(&work->base, before->read_set) && check_tables_writable(work, before) &&
            check_joined(work, before) && commit_judge(work, before->objects) &&
            file_guard_plan(work, before) && check_not_abandoned(&work->base) &&
            (work->reply != NULL || stale_read_judge(work, before->objects)));
}

/* Steps 1 to 3. */
gboolean work_execute(Work *base, Metastore *metastore)
{
    WriteWork *work = (WriteWork *)base;
    g_autoptr(ExpectedState) before = read_agreed_state(work, metastore);
    if (before == NULL || !admit(work, before))
        return FALSE;
    if (work->reply != NULL)
        return TRUE;
    expected_state_free(base->progress.before);
    base->progress.stage = STAGE_EXECUTING;
    base->progress.before = g_steal_pointer(&before);
    return work_save(base, TRUE) && check_not_abandoned(base) && send_in_interim(work, metastore) &&
           work_publish(base, metastore);
}

/* What the next write to the table may take as read. `earlier` may be NULL. */
static KnownTable *learn_table(const WriteWork *work, Metastore *metastore,
                               const KnownTable *earlier, ObjectSet *after)
{
    const Request *request = work->submission->request;
    Key table = request_table(request);
    KnownTable *known = known_table_new(&table, after, metastore);
    if (known == NULL)
        return NULL;
    if (earlier != NULL && request_leaves_tables(request))
        known->read_ms = earlier->read_ms;
    known_table_learn_adds(known, request, work->reply, after);
    return known;
}

/* Step 4. */
static ObjectSet *read_after(WriteWork *work, Metastore *metastore, gboolean is_in_doubt)
{
    Work *base = &work->base;
    const ExpectedState *before = base->progress.before;
    g_autoptr(KnownTable) earlier = g_steal_pointer(&work->known);
    if (is_in_doubt)
        return read_objects_steadily(metastore, before->read_set, &base->error);
    const Request *request = write_was_accepted(work) ? work->submission->request : NULL;
    ObjectSet *after = earlier != NULL && request != NULL
                           ? known_table_predict_adds(earlier, request, work->reply, before)
                           : NULL;
    if (after != NULL) {
        work->known = g_steal_pointer(&earlier);
        return after;
    }
    after = read_objects(metastore, before->read_set, &base->error);
    /* A table that had gone before the call was not dropped by it. */
    if (after != NULL && earlier != NULL && request == NULL && work->reply != NULL &&
        g_tree_lookup(after, earlier->key) == NULL)
        g_tree_remove_all(before->objects);
    if (after != NULL && request != NULL && scope_sole_table(base->scope) != NULL)
        work->known = learn_table(work, metastore, earlier, after);
    return after;
}

/* Steps 4 and 5. */
gboolean work_publish(Work *base, Metastore *metastore)
{
    WriteWork *work = (WriteWork *)base;
    const ExpectedState *before = base->progress.before;
    if (work->commit.is_commit && !commit_push_forward(work, metastore))
        return FALSE;
    if (!write_end_interims(base, metastore, &base->error) || !acid_undo_create(work, metastore) ||
        !file_guard_finish(work, metastore))
        return write_give_up_reading(work) && work_save(base, FALSE);
    gboolean is_in_doubt =
        base->has_late_call || metastore->has_late_call || base->in_doubt->len > 0;
    g_autoptr(ObjectSet) after = read_after(work, metastore, is_in_doubt);
    if (after == NULL)
        return write_give_up_reading(work) && work_save(base, FALSE);
    if (is_in_doubt && !write_resolve_late_calls(work, metastore, after))
        return FALSE;
    g_autoptr(GTree) emptied = write_find_emptied(work, after);
    Effects effects = *before->effects;
    effects.emptied = emptied;
    g_autoptr(Change) change =
        change_to_publish(before->objects, after, &effects, base->rules, base->zone);
    file_guard_amend(work, change);
    g_autoptr(FileSteps) files = write_find_file_steps(work, after, change);
    g_autoptr(GBytes) packed =
        change->len + files->len > 0 ? change_pack_with(change, file_steps_encode(files)) : NULL;
    /* Last, so that writes whose events share a commit also share an append. */
    if (!announce_write(base, after))
        return FALSE;
    work->commit.has_landed = work->commit.is_commit && commit_has_landed(work, after);
    announce_unreplicated(base, before->objects, after, change);
    value_free(work->gaps);
    work->gaps =
        incomplete_updates_of_write(base->rules, base->zone, before->objects, after, change);
    value_free(work->conflicts);
    work->conflicts = conflict_updates_find(change, files, base->zone, base->unix_ms);
    work->change = g_steal_pointer(&packed);
    lost_reply_reconsider(work);
    return TRUE;
}
