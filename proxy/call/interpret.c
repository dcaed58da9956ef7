/* Makes the moves that the library's interpreter asks for. */
#include "proxy/call/interpret.h"

#include "proxy/call/answer.h"

void call_send_or_answer(Call *call, const skep_move *move)
{
    if (move->kind == SKEP_MOVE_ANSWER) {
        call_convert_and_answer(call, move->bytes);
        return;
    }
    if (call->original == NULL && move->bytes.size > 0) {
        call->original = call->request;
        call->request = g_byte_array_new();
    }
    if (call->original != NULL)
        replace_held(call, call->request,
                     move->bytes.size > 0 ? move->bytes : bytes_of_array(call->original));
    discard(call, &call->reply);
    call->request_size = call->request->len;
    call->request_sent = 0;
    call->sending_began = FALSE;
    call->phase = CALL_SENDING;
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
    api->interpreter_begin(caller->interpreter, bytes_of_array(call->request), &move);
    call->is_interpreted = TRUE;
    call_send_or_answer(call, &move);
    api->release(move.bytes.data);
}

skep_move call_interpret_reply(const Call *call, skep_bytes reply, gboolean is_whole)
{
    skep_move move = {.size = sizeof move, .kind = SKEP_MOVE_RELAY};
    if (call->is_interpreted)
        call->proxy->api->interpreter_take_reply(call->caller->interpreter, original_request(call),
                                                 reply, is_whole, &move);
    return move;
}
