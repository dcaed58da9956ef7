/* Records a client's user and settings, and the requests that replay them. */
#include "proxy/secure/session.h"

void session_forget_user(Session *session)
{
    g_clear_pointer(&session->user, g_free);
    g_clear_pointer(&session->groups, g_strfreev);
    g_clear_pointer(&session->user_request, g_bytes_unref);
}

void session_clear(Session *session)
{
    session_forget_user(session);
    g_clear_pointer(&session->password, g_free);
    g_clear_pointer(&session->token, token_free);
    g_clear_pointer(&session->settings, g_ptr_array_unref);
    g_clear_pointer(&session->setting_requests, g_ptr_array_unref);
}

static void record_setting(Session *session, const char *setting, GBytes *request)
{
    if (session->settings == NULL) {
        session->settings = g_ptr_array_new_null_terminated(1, g_free, TRUE);
        session->setting_requests = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    }
    gsize key_and_sign = strcspn(setting, "=") + 1;
    for (guint i = 0; i < session->settings->len; i++) {
        if (strncmp(session->settings->pdata[i], setting, key_and_sign) == 0) {
            g_ptr_array_remove_index(session->settings, i);
            g_ptr_array_remove_index(session->setting_requests, i);
            break;
        }
    }
    g_ptr_array_add(session->settings, g_strdup(setting));
    g_ptr_array_add(session->setting_requests, request);
}

gboolean session_contradicts(const Session *session, const skep_call *call)
{
    return session->is_authenticated && call->user != NULL &&
           !g_str_equal(call->user, session->user);
}

void session_record(Session *session, const skep_call *call, skep_bytes request)
{
    if (call->user != NULL && !session->is_authenticated) {
        session_forget_user(session);
        session->user = g_strdup(call->user);
        session->groups = g_strdupv((char **)call->groups);
        session->user_request = g_bytes_new(request.data, request.size);
    } else if (call->setting != NULL) {
        record_setting(session, call->setting, g_bytes_new(request.data, request.size));
    }
}

void session_assume_user(Session *session, const skep_api *api, skep_protocol protocol,
                         const char *user)
{
    /* set_ugi(user, []) in the binary protocol, before and after the name with its length. */
    static const guint8 START[] = "\x80\1\0\1\0\0\0\7set_ugi\0\0\0\0\x0b\0\1";
    static const guint8 END[] = "\x0f\0\2\x0b\0\0\0\0\0";
    guint32 length = GUINT32_TO_BE(strlen(user));
    g_autoptr(GByteArray) binary = g_byte_array_new();
    g_byte_array_append(binary, START, sizeof START - 1);
    g_byte_array_append(binary, (const guint8 *)&length, sizeof length);
    g_byte_array_append(binary, (const guint8 *)user, strlen(user));
    g_byte_array_append(binary, END, sizeof END - 1);
    skep_bytes request = {0};
    api->message_convert((skep_bytes){binary->data, binary->len}, protocol, &request, NULL);
    session_record(session, &(skep_call){.user = user}, request);
    api->release(request.data);
}

GBytes *session_request(const Session *session, guint index)
{
    if (session->user_request != NULL && index-- == 0)
        return session->user_request;
    const GPtrArray *requests = session->setting_requests;
    return requests != NULL && index < requests->len ? requests->pdata[index] : NULL;
}

skep_session session_view(const Session *session)
{
    return (skep_session){
        .size = sizeof(skep_session),
        .user = session->user,
        .password = session->password,
        .groups = (const char *const *)session->groups,
        .settings = session->settings ? (const char *const *)session->settings->pdata : NULL,
    };
}
