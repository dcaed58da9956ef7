/* What all kinds of work share: counting tries, saving progress and announcing events. */
#include "work/work.h"

#include "apply/marks.h"

enum { TRIES_BEFORE_DIVERGED = 5 };

void work_clear(Work *work)
{
    ruleset_unref(work->rules);
    g_free(work->origin);
    key_unref(work->object);
    progress_clear(&work->progress);
    in_doubt_record_free(work->new_record);
    g_clear_error(&work->error);
    g_clear_pointer(&work->in_doubt, g_ptr_array_unref);
    g_clear_pointer(&work->followers, g_ptr_array_unref);
    GTree *trees[] = {work->scope,       work->saved_marks, work->marks,       work->stored_marks,
                      work->wider_scope, work->restored,    work->unsure_marks};
    for (guint i = 0; i < G_N_ELEMENTS(trees); i++)
        g_clear_pointer(&trees[i], g_tree_unref);
}

gboolean work_rules_match(const Work *work, const Key *key)
{
    return ruleset_matches_name(work->rules, work->zone, key->database, key->table);
}

Change *work_open_change(const Work *work, GBytes *packed, GError **error)
{
    Change *change = change_unpack(packed, error);
    if (change != NULL)
        change_narrow(change, work->zone);
    return change;
}

gboolean work_is_diverged(const Work *work, const Key *key)
{
    const char *reason = g_tree_lookup(work->marks, key);
    return (reason != NULL && !mark_lets_changes_in(reason)) || marks_have_holder(work->marks, key);
}

Mirror work_mirror(const Work *work)
{
    return (Mirror){&work->runtime->host, work->runtime->board, work->rules, work->claim,
                    .unix_ms = work->unix_ms};
}

gboolean work_is_last_try(const Work *work)
{
    return work->gives_up || work->refusals + 1 >= TRIES_BEFORE_DIVERGED;
}

gboolean work_is_last_brief_try(const Work *work)
{
    return work->refusals + work->faults + 1 >= TRIES_BEFORE_DIVERGED;
}

GPtrArray *work_all_in_doubt(const Work *work)
{
    GPtrArray *in_doubt = g_ptr_array_copy(work->in_doubt, NULL, NULL);
    if (work->new_record != NULL)
        g_ptr_array_add(in_doubt, work->new_record);
    return in_doubt;
}

gboolean work_refuse_for_mark(Work *work, GTreeNode *mark)
{
    g_autofree char *object = key_describe(g_tree_node_key(mark));
    return error_set(&work->error, SKEP_INVALID,
                     "%s has diverged in zone %s, and must be repaired: %s", object, work->zone,
                     (const char *)g_tree_node_value(mark));
}

static void add_differing(GTree *to, GTree *marks, GTree *others)
{
    FOR_EACH_NODE (node, marks) {
        if (g_strcmp0(g_tree_lookup(others, g_tree_node_key(node)), g_tree_node_value(node)) != 0)
            marks_add(to, g_tree_node_key(node), "");
    }
}

static void put_changed_marks(RecordBatch *batch, Work *work)
{
    GTree *stored = work->stored_marks ?: work->saved_marks;
    add_differing(work->unsure_marks, stored, work->marks);
    add_differing(work->unsure_marks, work->marks, stored);
    FOR_EACH_NODE (node, work->unsure_marks) {
        const Key *key = g_tree_node_key(node);
        batch_put_mark(batch, key, g_tree_lookup(work->marks, key));
    }
}

static gboolean save(Work *work, const Progress *progress, gboolean is_changing)
{
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_fingerprint(batch, work->fingerprint);
    if (progress->stage != STAGE_NONE)
        batch_put_progress(batch, work->claim, progress);
    /* A save that said they were done may have been stored, although it failed. */
    for (guint i = 0; i < work->progress.joined; i++)
        batch_put_progress(batch, ((const Work *)work->followers->pdata[i])->claim,
                           progress->stage == STAGE_DONE ? progress : NULL);
    put_changed_marks(batch, work);
    if (progress->stage == STAGE_DONE && work->in_doubt->len > 0)
        batch_put_in_doubt(batch, work->claim, NULL); /* Unless it is still among those below. */
    g_autoptr(GPtrArray) in_doubt = work_all_in_doubt(work);
    FOR_EACH (InDoubtRecord, record, in_doubt) {
        record->holder = is_changing ? work->claim : 0;
        batch_put_in_doubt(batch, record->claim, record);
    }
    if (!batch_save(batch, &work->runtime->host, &work->error))
        return FALSE;
    g_tree_remove_all(work->unsure_marks);
    g_clear_pointer(&work->stored_marks, g_tree_unref);
    work->stored_marks = marks_new();
    marks_add_all(work->stored_marks, work->marks);
    return TRUE;
}

gboolean work_save(Work *work, gboolean is_changing)
{
    return save(work, &work->progress, is_changing);
}

gboolean work_save_progress(Work *work, const Progress *progress)
{
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_fingerprint(batch, work->fingerprint);
    if (progress != NULL)
        batch_put_progress(batch, work->claim, progress);
    return batch_save(batch, &work->runtime->host, &work->error);
}

gboolean work_save_done(Work *work, GBytes *actions)
{
    return save(work,
                &(Progress){.stage = STAGE_DONE, .repairs = actions, .terms = work->progress.terms},
                FALSE);
}

gboolean work_announce_events(Work *work, EventBatch *batch)
{
    return event_batch_announce(batch, &work->runtime->host, &work->error);
}

gboolean work_announce(Work *work, const Change *change, const AppliedSteps *applied,
                       const char *kind, const char *origin)
{
    g_autoptr(EventBatch) batch = event_batch_new();
    event_batch_add_applied(batch, change, applied, kind, origin);
    return work_announce_events(work, batch);
}
