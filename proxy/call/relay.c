/* Streams a reply to the client, or holds it until it is whole. */
#include "proxy/call/relay.h"

#include "proxy/call/answer.h"
#include "proxy/call/interpret.h"
#include "proxy/call/route.h"

static const guint8 STOP = 0;

static void splice_held_reply(Call *call, const skep_move *move)
{
    GByteArray *reply = call->reply;
    call->proxy->held_bytes -= reply->len;
    g_byte_array_remove_range(reply, 0, move->skipped);
    g_byte_array_prepend(reply, move->bytes.data, move->bytes.size);
    g_byte_array_append(reply, &STOP, move->stops > 0);
    g_byte_array_set_size(reply, reply->len - (move->stops < 0));
    call->proxy->held_bytes += reply->len;
}

static void answer_or_ask_host(Call *call, skep_bytes reply)
{
    if (may_need_host(call) && call->proxy->api->reply_needs_host(original_request(call), reply))
        call_route_to_host(call);
    else
        call_convert_and_answer(call, reply);
}

static void take_held_reply(Call *call)
{
    const skep_api *api = call->proxy->api;
    if (changes_session(call) && api->reply_succeeded(bytes_of_array(call->reply)))
        session_record(&call->caller->session, call->classified, bytes_of_array(call->request));
    g_autoptr(GBytes) sealed =
        carries_token(call) ? token_service_seal(call->proxy->tokens, bytes_of_array(call->reply))
                            : NULL;
    if (sealed != NULL)
        replace_held(call, call->reply, bytes_view(sealed));
    skep_move move = call_interpret_reply(call, bytes_of_array(call->reply), TRUE);
    if (move.kind == SKEP_MOVE_RELAY) {
        splice_held_reply(call, &move);
        answer_or_ask_host(call, bytes_of_array(call->reply));
    } else if (move.kind == SKEP_MOVE_ANSWER) {
        answer_or_ask_host(call, move.bytes);
    } else {
        call_send_or_answer(call, &move);
    }
    api->release(move.bytes.data);
}

static void hold_reply(Call *call, const Fragment *fragment)
{
    if (call->reply == NULL)
        call->reply = g_byte_array_new();
    if (!may_hold(call, call->reply, fragment->bytes.size)) {
        backend_close(&call->caller->backend);
        call_fail(call, UNANSWERED,
                  "its reply must be held whole, and the proxy already holds as "
                  "much as skep.proxy.held.max.bytes allows");
        return;
    }
    hold(call, call->reply, fragment->bytes);
    if (fragment->scan == SKEP_SCAN_DONE)
        take_held_reply(call);
}

static void stream_reply(Call *call, const Fragment *fragment, const skep_move *move)
{
    Stream *client = &call->caller->stream;
    gboolean is_last = fragment->scan == SKEP_SCAN_DONE;
    skep_bytes rest = {(const guint8 *)fragment->bytes.data + move->skipped,
                       fragment->bytes.size - move->skipped};
    rest.size -= is_last && call->stops < 0;
    if (call->reply_began) {
        write_more(client, rest);
    } else {
        gsize size = fragment->message_size - move->skipped + move->bytes.size + (gsize)call->stops;
        write_start_with(client, client_format(call), size, move->bytes, rest);
    }
    if (is_last && call->stops > 0)
        write_more(client, (skep_bytes){&STOP, 1});
    call->reply_began = TRUE;
    if (is_last)
        call->phase = CALL_DONE;
}

static void take_first_fragment(Call *call, const Fragment *fragment)
{
    skep_move move = {.kind = SKEP_MOVE_WAIT};
    if (format_streams_to(metastore_format(call), client_format(call)) && !changes_session(call) &&
        !carries_token(call) && !may_need_host(call))
        move = call_interpret_reply(call, fragment->bytes, FALSE);
    call->stops = move.stops;
    if (move.kind == SKEP_MOVE_RELAY)
        stream_reply(call, fragment, &move);
    else
        hold_reply(call, fragment);
    call->proxy->api->release(move.bytes.data);
}

gboolean call_relay(Call *call, GError **error)
{
    Fragment fragment;
    if (!stream_flush(&call->caller->stream) ||
        !backend_read(&call->caller->backend, &fragment, error))
        return FALSE;
    if (call->reply_began)
        stream_reply(call, &fragment, &(skep_move){0});
    else if (call->reply != NULL)
        hold_reply(call, &fragment);
    else
        take_first_fragment(call, &fragment);
    return TRUE;
}
