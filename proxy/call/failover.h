/* What becomes of a call when its metastore fails. */
#pragma once

#include "proxy/call/state.h"

/*
 * Gives up on the metastore, and hangs up on the client. With `tries_next`, a read or an unsent
 * call goes to the next metastore instead.
 */
void call_abandon(Call *call, const char *why, gboolean tries_next);
/* Retries or fails the call, after an error of its backend. */
void call_take_fault(Call *call, const GError *fault);
