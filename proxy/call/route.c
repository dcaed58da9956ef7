/* Acts on a call's classification: to the metastore, to the host, or a refusal. */
#include "proxy/call/route.h"

#include "proxy/call/answer.h"
#include "proxy/call/interpret.h"
#include "proxy/call/send.h"

static void take_host_reply(void *owner, const HostAnswer *given)
{
    Call *call = owner;
    call->host_write = NULL;
    if (given->hangs_up) {
        call_hang_up(call, given->error);
    } else if (given->reply.size == 0) {
        call_answer_with_error(call, given->error);
    } else {
        if (given->error != NULL)
            call_remember_error(call, given->error);
        call_convert_and_answer(call, given->reply);
    }
    io_watcher_wake(&call->caller->stream.watcher);
}

/* Whether that has answered the call. */
static gboolean use_token_service(Call *call)
{
    TokenService *service = call->proxy->tokens;
    g_autoptr(GBytes) unsealed = token_service_unseal(service, bytes_of_array(call->request));
    if (unsealed == NULL)
        return FALSE;
    replace_held(call, call->request, bytes_view(unsealed));
    if (call->classified->reply.size == 0 ||
        !token_service_defer_cancel(service, &call->caller->session, bytes_of_array(call->request)))
        return FALSE;
    call_answer(call, call->classified->reply);
    return TRUE;
}

static void route_to_metastore(Call *call)
{
    Caller *caller = call->caller;
    if (carries_token(call) && use_token_service(call))
        return;
    if (call->classified != NULL && call->classified->kind == SKEP_KIND_WRITE)
        call->write_epoch = rule_store_begin_write(call->proxy->rules);
    /* A metastore takes one set_ugi on each connection. */
    if (sets_user(call) && caller->session.user != NULL) {
        session_forget_user(&caller->session);
        backend_close(&caller->backend);
    }
    call->request_size = call->request->len;
    if (!changes_session(call) &&
        call->proxy->api->request_needs_interpreter(bytes_of_array(call->request)))
        call_begin_interpreting(call);
    else
        call_start_sending(call);
}

void call_route_to_host(Call *call)
{
    call->phase = CALL_AT_HOST;
    const Proxy *proxy = call->proxy;
    skep_session session = session_view(&call->caller->session);
    proxy->api->read_log_describe(proxy->reads, call->caller->number, call->classified,
                                  g_get_monotonic_time() / 1000, &session);
    call->host_write = uplink_write(proxy->uplink, call->caller->address, session, call->classified,
                                    original_request(call), take_host_reply, call);
}

static void refuse(Call *call)
{
    /* Clients try methods that a server may lack, and fall back. */
    if (call->classified->kind != SKEP_KIND_UNKNOWN)
        call_remember_error(call, call->classified->reason);
    call_answer(call, call->classified->reply);
}

static void tell_last_error(Call *call)
{
    const skep_api *api = call->proxy->api;
    skep_bytes reply = {0};
    api->text_reply((skep_bytes){call->header, call->header_size},
                    recent_errors_find(&call->proxy->errors, call->caller->session.user), &reply);
    call_answer(call, reply);
    api->release(reply.data);
}

static void route(Call *call, skep_bytes converted)
{
    const skep_call *classified = call->classified;
    skep_route chosen = classified != NULL ? classified->route : SKEP_ROUTE_METASTORE;
    if (classified != NULL && classified->reason != NULL)
        throttle_warn(call->proxy->warnings, "%s: %s", classified->method, classified->reason);
    if (converted.size > 0)
        replace_held(call, call->request, converted);
    if (chosen == SKEP_ROUTE_REFUSE)
        refuse(call);
    else if (classified != NULL && g_strcmp0(classified->asked_setting, LAST_ERROR_SETTING) == 0)
        tell_last_error(call);
    else if (changes_session(call) && session_contradicts(&call->caller->session, classified))
        call_fail(call, UNSENT, "set_ugi names another user than the one who logged in");
    else if (chosen == SKEP_ROUTE_HOST)
        call_route_to_host(call);
    else
        route_to_metastore(call);
}

static void take_classification(void *owner, const Classification *result)
{
    Call *call = owner;
    if (g_steal_pointer(&call->pending) != NULL)
        io_watcher_wake(&call->caller->stream.watcher);
    call->classified = result->classified;
    if (result->failure != NULL)
        call_reject(call, result->failure);
    else
        route(call, result->converted);
}

void call_classify(Call *call)
{
    call->phase = CALL_AT_WORKER;
    call->pending = classification_start(
        call->proxy,
        &(ClassifyRequest){call->request, client_format(call).protocol,
                           !(call->traits & SKEP_METHOD_STREAMS), take_classification, call});
}
