#include "proxy/call/send.h"

#include "common/error.h"
#include "proxy/call/answer.h"

enum { MAX_KEPT_BYTES = 256 << 10 }; /* Of a read that streams, so that it can be sent again. */

void call_start_sending(Call *call)
{
    if (!call->sending_began)
        backend_check_idle(&call->caller->backend);
    call->phase = CALL_SENDING;
}

void call_send_or_answer(Call *call, const skep_move *move)
{
    if (move->kind == SKEP_MOVE_ANSWER) {
        call_convert_and_answer(call, move->bytes);
        return;
    }
    if (call->asked == NULL && move->bytes.size > 0) {
        call->asked = call->request;
        call->request = g_byte_array_new();
    }
    if (call->asked != NULL) {
        release_held(call, call->request);
        hold(call, call->request, move->bytes.size > 0 ? move->bytes : view(call->asked));
    }
    discard(call, &call->reply);
    call->request_size = call->request->len;
    call->request_sent = 0;
    call->sending_began = FALSE;
    call->phase = CALL_SENDING;
}

static void send_slice(Call *call, Stream *metastore)
{
    skep_bytes slice = {call->request->data + call->request_sent,
                        MIN(call->request->len - call->request_sent, STREAM_CHUNK_BYTES)};
    if (call->sending_began)
        write_more(metastore, slice);
    else
        write_start(metastore, metastore_format(call), call->request_size, slice);
    call->sending_began = TRUE;
    call->request_sent += slice.size;
}

static void finish_sending(Call *call)
{
    gboolean may_be_repeated = (call->traits & SKEP_METHOD_REPEATS) && !call->lacks_start &&
                               call->request->len <= MAX_KEPT_BYTES &&
                               may_hold(call, call->request, 0);
    if (!changes_session(call) && !call->is_interpreted && !may_be_repeated &&
        !may_need_host(call)) {
        release_held(call, call->request);
        call->request_sent = 0;
        call->lacks_start = TRUE;
    }
    if (!call->whole)
        call->phase = CALL_RECEIVING;
    else
        call->phase = call->traits & SKEP_METHOD_ONEWAY ? CALL_DONE : CALL_RELAYING;
}

/* Not a write, which must know whether it was sent; nor a call that has no reply to wait for. */
static gboolean may_await_burst(const Call *call)
{
    return call->write_ticket == 0 && call->whole && call->request_sent == call->request->len &&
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

void call_begin_interpreting(Call *call)
{
    Caller *caller = call->caller;
    const skep_api *api = call->proxy->api;
    backend_check_idle(&caller->backend);
    if (caller->interpreter == NULL || caller->backend.is_new) {
        api->interpreter_free(caller->interpreter);
        caller->interpreter = api->interpreter_new();
        caller->backend.is_new = FALSE;
    }
    skep_move move = {.size = sizeof move};
    api->interpreter_begin(caller->interpreter, view(call->request), &move);
    call->is_interpreted = TRUE;
    call_send_or_answer(call, &move);
    api->release(move.bytes.data);
}

static gboolean may_repeat(const Call *call)
{
    return (call->phase == CALL_SENDING || (call->traits & SKEP_METHOD_REPEATS)) &&
           !call->lacks_start && !call->reply_began &&
           call->repeats < call->proxy->config->metastores.addresses->len;
}

/* The next metastore may be of another version. */
static void repeat(Call *call)
{
    call->repeats++;
    call->request_sent = 0;
    call->sending_began = FALSE;
    discard(call, &call->reply);
    if (call->asked != NULL) {
        discard(call, &call->request);
        call->request = g_steal_pointer(&call->asked);
    }
    if (call->is_interpreted)
        call_begin_interpreting(call);
    else
        call_start_sending(call);
}

void call_abandon(Call *call, const char *why, gboolean tries_next)
{
    backend_abandon(&call->caller->backend);
    if (tries_next && may_repeat(call)) {
        repeat(call);
        return;
    }
    g_autofree char *text =
        g_strdup_printf("Skep: %s: %s", call->phase == CALL_RELAYING ? UNANSWERED : UNSENT, why);
    call_hang_up(call, text);
}

void call_take_fault(Call *call, const GError *fault)
{
    if (fault->code == COMMON_PEER_LOST || fault->code == COMMON_UNREACHABLE) {
        call_abandon(call, fault->message, fault->code == COMMON_PEER_LOST);
        return;
    }
    backend_abandon(&call->caller->backend);
    /* Hive's client goes on after a failed set_ugi. It must not then run as somebody else. */
    if (sets_user(call))
        session_record(&call->caller->session, call->classified, view(call->request));
    (call->phase == CALL_RELAYING ? call_fail_sent : call_fail_unsent)(call, fault->message);
}
