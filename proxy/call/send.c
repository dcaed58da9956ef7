/* Writes a request to the metastore, a slice at a time. */
#include "proxy/call/send.h"

#include "common/error.h"

enum { MAX_KEPT_BYTES = 256 << 10 }; /* Of a read that streams, so that it can be sent again. */

void call_start_sending(Call *call)
{
    if (!call->sending_began)
        backend_check_idle(&call->caller->backend);
    call->phase = CALL_SENDING;
}

static void send_slice(Call *call, Stream *metastore)
{
    skep_bytes slice = {call->request->data + call->request_sent,
                        MIN(call->request->len - call->request_sent, STREAM_SLICE_BYTES)};
    if (call->sending_began)
        write_more(metastore, slice);
    else
        write_start(metastore, metastore_format(call), call->request_size, slice);
    call->sending_began = TRUE;
    call->request_sent += slice.size;
}

static void finish_sending(Call *call)
{
    gboolean may_be_repeated = (call->traits & SKEP_METHOD_REPEATS) && !call->start_is_dropped &&
                               call->request->len <= MAX_KEPT_BYTES &&
                               may_hold(call, call->request, 0);
    if (!changes_session(call) && !call->is_interpreted && !may_be_repeated &&
        !may_need_host(call)) {
        release_held(call, call->request);
        call->request_sent = 0;
        call->start_is_dropped = TRUE;
    }
    if (!call->whole)
        call->phase = CALL_RECEIVING;
    else
        call->phase = call->traits & SKEP_METHOD_ONEWAY ? CALL_DONE : CALL_RELAYING;
}

/* Not a write, which must know whether it was sent; nor a call that has no reply to wait for. */
static gboolean may_await_burst(const Call *call)
{
    return call->write_epoch == 0 && call->whole && call->request_sent == call->request->len &&
           !(call->traits & SKEP_METHOD_ONEWAY) &&
           stream_awaits_burst(&call->caller->backend.stream);
}

gboolean call_send_request(Call *call, GError **error)
{
    Backend *backend = &call->caller->backend;
    if ((!call->sending_began && !backend_open(backend, error)) ||
        !(may_await_burst(call) || stream_flush(&backend->stream)))
        return FALSE;
    if (backend->stream.broken)
        return FAIL_AS(error, COMMON_PEER_LOST,
                       "the metastore closed the connection before it had the whole request");
    if (call->request_sent < call->request->len)
        send_slice(call, &backend->stream);
    else
        finish_sending(call);
    return TRUE;
}
