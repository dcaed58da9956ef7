/* The ways in which a call ends for its client. */
#pragma once

#include "proxy/call/state.h"

#define UNSENT "the call failed and changed nothing"
#define UNANSWERED "the outcome of the call is unknown"

/* `reply` is whole, and in the client's protocol. */
void call_answer(Call *call, skep_bytes reply);
/* Keeps the error, so that the user can ask for it later: see recent_errors.h. */
void call_remember_error(const Call *call, const char *text);
void call_answer_with_error(Call *call, const char *text);
/* `outcome` is UNSENT or UNANSWERED. It answers once the rest of the request has been skipped. */
void call_fail(Call *call, const char *outcome, const char *why);
/* Answers with an error, and closes the connection. */
void call_reject(Call *call, const char *why);
/* Closes the connection with no reply. Hive's clients retry after that, but not after an error. */
void call_hang_up(Call *call, const char *text);
/* `reply` is whole, and in the metastore's protocol. */
void call_convert_and_answer(Call *call, skep_bytes reply);
