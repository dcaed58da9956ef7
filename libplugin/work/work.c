#include "work/work.h"

#include "work/steps.h"

Submission *submission_new(Request *request, skep_bytes bytes, const skep_session *session)
{
    Submission *submission = g_atomic_rc_box_new(Submission);
    *submission =
        (Submission){.bytes = g_bytes_new(bytes.data, bytes.size),
                     .request = request,
                     .session = {sizeof(skep_session), g_strdup(session->user),
                                 (const char *const *)g_strdupv((char **)session->groups),
                                 (const char *const *)g_strdupv((char **)session->settings),
                                 g_strdup(session->password)}};
    return submission;
}

Submission *submission_ref(Submission *submission)
{
    return g_atomic_rc_box_acquire(submission);
}

static void submission_clear(Submission *submission)
{
    g_bytes_unref(submission->bytes);
    g_bytes_unref(submission->first_change);
    request_free(submission->request);
    expected_state_free(submission->ahead.expected);
    g_clear_pointer(&submission->ahead.tables, g_tree_unref);
    g_free((char *)submission->session.user);
    g_free((char *)submission->session.password);
    g_strfreev((char **)submission->session.groups);
    g_strfreev((char **)submission->session.settings);
}

void submission_unref(Submission *submission)
{
    if (submission != NULL)
        g_atomic_rc_box_release_full(submission, (GDestroyNotify)submission_clear);
}

void work_clear(Work *work)
{
    ruleset_unref(work->rules);
    submission_unref(work->submission);
    g_bytes_unref(work->change);
    g_free(work->origin);
    key_unref(work->object);
    g_free(work->wanted_files);
    applied_steps_clear(&work->applied);
    value_free(work->unit);
    value_free(work->question);
    value_free(work->poll);
    value_free(work->missing);
    value_free(work->lacking);
    value_free(work->gaps);
    g_free(work->table_zones);
    g_clear_pointer(&work->first_plan, g_ptr_array_unref);
    g_bytes_unref(work->answer);
    g_bytes_unref(work->actions);
    g_bytes_unref(work->progress.repairs);
    expected_state_free(work->progress.before);
    g_bytes_unref(work->progress.statistics);
    g_bytes_unref(work->reply);
    doubt_free(work->new_doubt);
    g_clear_error(&work->error);
    g_clear_pointer(&work->doubts, g_ptr_array_unref);
    g_clear_pointer(&work->unseen, g_ptr_array_unref);
    g_clear_pointer(&work->followers, g_ptr_array_unref);
    GTree *trees[] = {work->scope,       work->saved_marks, work->marks,        work->stored_marks,
                      work->wider_scope, work->restored,    work->unsure_marks, work->discarded};
    for (guint i = 0; i < G_N_ELEMENTS(trees); i++)
        g_clear_pointer(&trees[i], g_tree_unref);
}

gboolean work_settle(Work *work, Metastore *metastore, guint64 ending_doubt)
{
    gboolean landed = FALSE;
    if (!work_check_doubts(work, metastore, &landed) || (landed && !work_save(work, FALSE)))
        return FALSE;
    if (ending_doubt == 0)
        return TRUE;
    FOR_EACH (const Doubt, doubt, work->doubts) {
        if (doubt->claim == ending_doubt &&
            !work_announce_restored(work, doubt->expected->read_set))
            return FALSE;
    }
    g_autoptr(RecordBatch) batch = batch_new();
    batch_put_doubt(batch, ending_doubt, NULL);
    return batch_save(batch, &work->runtime->host, &work->error);
}
