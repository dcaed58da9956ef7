/*
 * Thrift's SASL transport, as a transformation of bytes. First come the handshake's messages, each
 * a status, a length and a payload; then frames, each a length and bytes that may be wrapped.
 * Appending to `wire` is all the sending that it does.
 */
#pragma once

#include "common/secure/mechanism.h"

typedef struct SaslLayer SaslLayer;

/* A server's end of the mechanism that a client names, or why that is not offered. */
typedef Mechanism *(*SaslChooseFn)(void *context, const char *name, GError **error);

/* Takes `mechanism`. */
SaslLayer *sasl_layer_new_client(Mechanism *mechanism, guint32 max_frame_bytes);
SaslLayer *sasl_layer_new_server(SaslChooseFn choose, void *context, guint32 max_frame_bytes);
void sasl_layer_free(SaslLayer *layer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SaslLayer, sasl_layer_free)

/* Appends any data to `clear`. A client's first call starts the handshake, and needs no input. */
gboolean sasl_layer_receive(SaslLayer *layer, skep_bytes input, GByteArray *clear, GByteArray *wire,
                            GError **error);
/* Only once it is ready. */
gboolean sasl_layer_send(SaslLayer *layer, skep_bytes clear, GByteArray *wire, GError **error);
gboolean sasl_layer_is_ready(const SaslLayer *layer);
gboolean sasl_layer_has_grown_buffer(const SaslLayer *layer);
/* How much it holds of an unfinished frame. */
gsize sasl_layer_held(const SaslLayer *layer);

/* At a server: the complete mechanism of a client that waits to be admitted, else NULL. */
const Mechanism *sasl_layer_pending_client(const SaslLayer *layer);
/* Admits the pending client; or, with a `refusal`, refuses it at any point of the handshake. */
void sasl_layer_finish_login(SaslLayer *layer, const char *refusal, GByteArray *wire);
