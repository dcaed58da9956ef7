/* Makes, sends and frees submissions. */
#include "work/origin/submission.h"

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

Submission *submission_encode(Request *request, const skep_session *session)
{
    g_autoptr(GBytes) bytes = message_encode(request->message);
    return submission_new(request, bytes_view(bytes), session);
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

GBytes *submission_forward(const Submission *submission, Metastore *metastore, GError **error)
{
    return metastore_forward(metastore, &submission->session, submission->bytes,
                             submission->request, error);
}

static void applied_change_clear(AppliedChange *change)
{
    g_tree_unref(change->scope);
    ruleset_unref(change->rules);
    g_bytes_unref(change->packed);
}

void applied_change_unref(AppliedChange *change)
{
    g_atomic_rc_box_release_full(change, (GDestroyNotify)applied_change_clear);
}
