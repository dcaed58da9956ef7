/*
 * Lets a client of any Hive version call a metastore of any other. It learns what the metastore
 * lacks from its answers, and does no I/O. include/skep.h has the contract.
 */
#pragma once

#include "classify/request.h"
#include "hive/capabilities.h"

typedef skep_interpreter Interpreter;

gboolean request_needs_interpreter(skep_bytes start);

/* What `capabilities` leaves unknown, it learns from the metastore. */
Interpreter *interpreter_new(Capabilities capabilities);
void interpreter_free(Interpreter *interpreter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interpreter, interpreter_free)

/* The `bytes` of a move are the caller's to free. */
skep_move interpreter_begin(Interpreter *interpreter, skep_bytes request);
/* The same, and cheaper, for a caller that has decoded the request. */
skep_move interpreter_begin_decoded(Interpreter *interpreter, skep_bytes request,
                                    const Request *decoded);
skep_move interpreter_take_reply(Interpreter *interpreter, skep_bytes request, skep_bytes reply,
                                 gboolean is_whole);

/* What the client gets for a whole reply, by a SKEP_MOVE_RELAY. */
GBytes *move_relay(const skep_move *move, GBytes *reply);
