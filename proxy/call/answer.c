/* Writes a reply or an error to the client, or hangs up. */
#include "proxy/call/answer.h"

void call_answer(Call *call, skep_bytes reply)
{
    if (!(call->traits & SKEP_METHOD_ONEWAY))
        write_start(&call->caller->stream, client_format(call), reply.size, reply);
    call->phase = CALL_DONE;
}

void call_remember_error(const Call *call, const char *text)
{
    recent_errors_add(&call->proxy->errors, call->caller->session.user, text);
}

void call_answer_with_error(Call *call, const char *text)
{
    const skep_api *api = call->proxy->api;
    call->proxy->counts.failures++;
    call_remember_error(call, text);
    skep_bytes reply = {0};
    if (!call->reply_began &&
        api->error_reply((skep_bytes){call->header, call->header_size}, text, &reply) == SKEP_OK)
        call_answer(call, reply);
    else
        call->phase = CALL_FATAL;
    api->release(reply.data);
}

void call_fail(Call *call, const char *outcome, const char *why)
{
    throttle_warn(call->proxy->warnings, "%s: %s", outcome, why);
    g_free(call->failure);
    call->failure = g_strdup_printf("Skep: %s: %s", outcome, why);
    release_held(call, call->request);
    call->phase = CALL_RECEIVING;
    if (call->whole)
        call_answer_with_error(call, call->failure);
}

void call_reject(Call *call, const char *why)
{
    throttle_warn(call->proxy->warnings, "closing the connection of %s: %s", call->caller->address,
                  why);
    g_autofree char *text = g_strconcat("Skep: ", why, NULL);
    call_answer_with_error(call, text);
    call->phase = CALL_FATAL;
}

void call_hang_up(Call *call, const char *text)
{
    throttle_warn(call->proxy->warnings, "hung up on a client, so that it tries again: %s", text);
    call->proxy->counts.failures++;
    call_remember_error(call, text);
    call->phase = CALL_FATAL;
}

void call_convert_and_answer(Call *call, skep_bytes reply)
{
    const skep_api *api = call->proxy->api;
    skep_protocol protocol = client_format(call).protocol;
    skep_bytes converted = {0};
    char *why = NULL;
    if (protocol == metastore_format(call).protocol)
        call_answer(call, reply);
    else if (api->message_convert(reply, protocol, &converted, &why) == SKEP_OK)
        call_answer(call, converted);
    else
        call_fail(call, UNANSWERED, why);
    api->release(converted.data);
    api->release(why);
}
