/* Translates a call that the metastore's version of Hive may lack, by way of the library. */
#pragma once

#include "proxy/call/state.h"

void call_begin_interpreting(Call *call);
/* Asks the interpreter what to do with the reply. Release the move's bytes. */
skep_move call_interpret_reply(const Call *call, skep_bytes reply, gboolean is_whole);
/* Makes a move of the kind SKEP_MOVE_SEND or SKEP_MOVE_ANSWER. */
void call_send_or_answer(Call *call, const skep_move *move);
