/* Keeps a write's change true amid late calls, and undoes a write that outlasted its claim. */
#include "work/origin/recovery.h"

#include "apply/files.h"
#include "apply/interim.h"
#include "apply/marks.h"
#include "metastore/reader.h"
#include "work/in_doubt.h"
#include "work/origin/file_guard.h"
#include "work/origin/iceberg_commit.h"

enum { TRIES_BEFORE_UNREADABLE = 15 };

/*
 * A late call that lands during this write must be read whole, or half of a rename would be
 * published as a drop. The readings cannot tell which call removed an object, so no files go,
 * unless the late call is this very request.
 */
void write_include_in_doubt(const Work *work, guint64 first_try, ExpectedState *expected)
{
    FOR_EACH (const InDoubtRecord, record, work->in_doubt) {
        read_set_add_all(expected->read_set, record->expected->read_set);
        effects_add_all(expected->effects, record->expected->effects);
        if (record->claim != first_try)
            expected->effects->removal = FILES_KEPT;
    }
    if (work->in_doubt->len > 0)
        expected_state_span_renames(expected);
    /* A staging view that lands meanwhile is to be undone, never published. */
    FOR_EACH (const InDoubtRecord, record, work->in_doubt) {
        FOR_EACH_NODE (node, record->expected->read_set) {
            if (files_is_staging(g_tree_node_key(node)))
                g_tree_remove(expected->read_set, g_tree_node_key(node));
        }
    }
}

/* Has every record expect `reading`, and starts one if this claim's own call may still land. */
static gboolean update_in_doubt(Work *work, Metastore *metastore, ObjectSet *reading)
{
    const ExpectedState *before = work->progress.before;
    if ((work->has_late_call || metastore->has_late_call) &&
        !in_doubt_begin(work, metastore, before->read_set, before->effects))
        return FALSE;
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    FOR_EACH (const InDoubtRecord, record, in_doubt)
        expected_state_set(record->expected, before->read_set, reading);
    return TRUE;
}

/* The rename that the metastore has told the client it made, or NULL. */
static const Relocation *confirmed_rename(const WriteWork *work)
{
    const GPtrArray *relocations = work->base.progress.before->effects->relocations;
    if (!write_was_accepted(work) || relocations->len == 0)
        return NULL;
    const Request *request = work->submission->request;
    Operation operation = request->method->operation;
    gboolean renames = operation == OPERATION_RENAME_PARTITION ||
                       (operation == OPERATION_ALTER_TABLE && request_destination(request) != NULL);
    return renames ? relocations->pdata[0] : NULL; /* The request's own comes first. */
}

/* With its old name taken again, a rename would be published as an alteration and a create. */
static gboolean check_vacated(WriteWork *work, Metastore *metastore, ObjectSet *reading)
{
    gboolean had_any = FALSE;
    return work->base.in_doubt->len == 0 ||
           (work_undo_name_reuses(&work->base, metastore, work->base.progress.before, reading,
                                  confirmed_rename(work), &had_any) &&
            (!had_any || error_set(&work->base.error, SKEP_UNAVAILABLE,
                                   "a call that landed late took a renamed object's old name")));
}

gboolean write_resolve_late_calls(WriteWork *work, Metastore *metastore, ObjectSet *after)
{
    return check_vacated(work, metastore, after) &&
           commit_check_not_overrun(work, metastore, after) &&
           update_in_doubt(&work->base, metastore, after) && work_save(&work->base, FALSE);
}

/*
 * Hive stores some things that it cannot read again. To keep trying would stop this zone's
 * changes to these objects, and its checkpoints, for good.
 */
gboolean write_give_up_reading(WriteWork *work)
{
    if ((work->base.refusals < TRIES_BEFORE_UNREADABLE && !work->base.gives_up) ||
        work->commit.is_commit)
        return FALSE;
    g_autofree char *reason =
        g_strconcat("what a write did to it cannot be read: ", work->base.error->message, NULL);
    g_clear_error(&work->base.error);
    FOR_EACH_NODE (node, work->base.progress.before->read_set)
        marks_add(work->base.marks, g_tree_node_key(node), reason);
    return TRUE;
}

gboolean write_end_interims(const Work *work, Metastore *metastore, GError **error)
{
    const ExpectedState *before = work->progress.before;
    return before->effects->removal == FILES_KEPT ||
           interims_end(metastore, before->objects, error);
}

/* What is not put back, such as a name that no rule matches, has had no event for the write. */
static gboolean is_all_announced(const Work *work)
{
    FOR_EACH_NODE (node, work->progress.before->read_set) {
        const Key *key = g_tree_node_key(node);
        if (!work_rules_match(work, key))
            return FALSE;
    }
    return g_tree_nnodes(work->marks) == 0;
}

/* A record that began while a table was renamed expects nothing in it under its old name. */
static gboolean expect_what_came_back(Work *work, Metastore *metastore)
{
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    g_autoptr(ReadSet) returned = read_set_new();
    FOR_EACH (const Relocation, relocation, work->progress.before->effects->relocations) {
        if (!relocation->exchange && relocation->from->kind == SKEP_OBJECT_TABLE)
            read_set_select(returned, *relocation->from, PARTS_OF_TABLE);
    }
    if (in_doubt->len == 0 || g_tree_nnodes(returned) == 0)
        return TRUE;
    g_autoptr(ObjectSet) reading = read_objects_steadily(metastore, returned, &work->error);
    if (reading == NULL)
        return FALSE;
    FOR_EACH (const InDoubtRecord, record, in_doubt) {
        if (record->claim == work->claim)
            expected_state_set(record->expected, returned, reading);
    }
    return TRUE;
}

gboolean work_undo(Work *base, Metastore *metastore)
{
    WriteWork *work = (WriteWork *)base;
    gboolean was_needed = FALSE;
    const ExpectedState *before = base->progress.before;
    if (base->in_doubt->len > 0 && !work_save(base, TRUE))
        return FALSE;
    if (!write_end_interims(base, metastore, &base->error) ||
        !file_guard_abandon(work, metastore) ||
        !work_restore(base, metastore, before,
                      "a write outlasted its claim, and was undone; any files that it deleted "
                      "are gone",
                      &was_needed))
        return write_give_up_reading(work) && work_save_done(base, NULL);
    return expect_what_came_back(base, metastore) &&
           update_in_doubt(base, metastore, before->objects) &&
           ((was_needed && is_all_announced(base)) ||
            work_announce_restored(base, before->read_set)) &&
           work_save_done(base, NULL);
}
