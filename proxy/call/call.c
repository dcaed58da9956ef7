/* Receives a request, and hands it on to be streamed or classified. */
#include "proxy/call/call.h"

#include "proxy/call/answer.h"
#include "proxy/call/failover.h"
#include "proxy/call/relay.h"
#include "proxy/call/route.h"
#include "proxy/call/send.h"

static void learn_method(Call *call, skep_bytes bytes)
{
    const skep_api *api = call->proxy->api;
    gsize added = MIN(bytes.size, sizeof call->header - call->header_size);
    memcpy(call->header + call->header_size, bytes.data, added);
    call->header_size += added;
    skep_bytes method;
    if (api->message_method((skep_bytes){call->header, call->header_size}, &method) !=
        SKEP_SCAN_DONE)
        return;
    call->knows_method = TRUE;
    call->traits = api->method_traits(method);
    call->may_stream = (call->traits & SKEP_METHOD_STREAMS) &&
                       format_streams_to(client_format(call), metastore_format(call));
}

static void take_start(Call *call)
{
    const Proxy *proxy = call->proxy;
    call->has_start = TRUE;
    call->streams =
        call->may_stream && !proxy->api->request_needs_interpreter(bytes_of_array(call->request));
    call->may_stream = FALSE;
    if (proxy->reads != NULL)
        proxy->api->read_log_note(proxy->reads, call->caller->number, call->caller->session.user,
                                  bytes_of_array(call->request), call->began_us / 1000);
}

static void take_fragment(Call *call, const Fragment *fragment)
{
    if (!call->streams && !call->may_stream &&
        !may_hold(call, call->request, fragment->bytes.size)) {
        call_fail(call, UNSENT,
                  "the proxy already holds as much as skep.proxy.held.max.bytes allows");
        return;
    }
    hold(call, call->request, fragment->bytes);
    call->request_size = fragment->message_size;
    if (!call->has_start && (call->whole || call->request->len >= SKEP_REQUEST_START_BYTES))
        take_start(call);
    if (call->streams)
        call_start_sending(call);
    else if (call->whole)
        call_classify(call);
}

void call_receive(Call *call, const Fragment *fragment)
{
    if (!call->knows_method)
        learn_method(call, fragment->bytes);
    call->whole = fragment->scan == SKEP_SCAN_DONE;
    g_autofree char *fault = config_describe_fault(call->proxy->config, fragment->scan);
    if (fault != NULL)
        call_reject(call, fault);
    else if (call->caller->refusal != NULL && call->knows_method)
        call_reject(call, call->caller->refusal);
    else if (call->failure == NULL)
        take_fragment(call, fragment);
    else if (call->whole)
        call_answer_with_error(call, call->failure);
}

gboolean call_advance(Call *call)
{
    g_autoptr(GError) error = NULL;
    gboolean moved = (call->phase == CALL_SENDING && call_send_request(call, &error)) ||
                     (call->phase == CALL_RELAYING && call_relay(call, &error));
    if (error != NULL)
        call_take_fault(call, error);
    return moved || error != NULL;
}

Call *call_new(Caller *caller)
{
    Call *call = g_new0(Call, 1);
    call->caller = caller;
    call->proxy = caller->proxy;
    call->began_us = g_get_monotonic_time();
    call->request = g_byte_array_new();
    return call;
}

void call_free(Call *call)
{
    Proxy *proxy = call->proxy;
    call_counts_add_call(&proxy->counts, call->classified, g_get_monotonic_time() - call->began_us);
    g_clear_pointer(&call->pending, classification_cancel);
    if (call->host_write != NULL)
        uplink_cancel(proxy->uplink, call->host_write);
    if (call->write_epoch != 0 && call->sending_began && call->classified->events != NULL &&
        proxy->uplink != NULL)
        uplink_announce(proxy->uplink, call->classified->events);
    if (call->write_epoch != 0)
        rule_store_end_write(proxy->rules, call->write_epoch);
    if (call->classified != NULL)
        proxy->api->call_free(call->classified);
    discard(call, &call->request);
    discard(call, &call->original);
    discard(call, &call->reply);
    g_free(call->failure);
    g_free(call);
}

gboolean call_is_writing(const Call *call)
{
    return call->write_epoch != 0 && call->sending_began && !call->reply_began &&
           (call->phase == CALL_SENDING || call->phase == CALL_RELAYING);
}
