/*
 * What lies between a socket and Thrift: TLS, SASL above it, or both. It does no I/O: each function
 * appends to `wire` what its caller must send. After an error, send that and close the socket.
 */
#pragma once

#include "common/secure/sasl_layer.h"
#include "common/secure/tls.h"

typedef struct {
    Tls *tls;
    SaslLayer *sasl;
} Channel;

/* Takes both. Either may be NULL; if both are, so is the result. */
Channel *channel_new(Tls *tls, SaslLayer *sasl);
void channel_free(Channel *channel);

/* Appends any data to `clear`. A client's first call starts the handshake, and needs no input. */
gboolean channel_receive(Channel *channel, skep_bytes input, GByteArray *clear, GByteArray *wire,
                         GError **error);
gboolean channel_is_ready(const Channel *channel);
/* Whether only closing it gives back the memory that a large frame took. Takes NULL. */
gboolean channel_has_grown_buffer(const Channel *channel);
/* Only once it is ready. */
gboolean channel_send(Channel *channel, skep_bytes clear, GByteArray *wire, GError **error);
/* At a server: admits the client that has logged in, or refuses it if there is a `refusal`. */
void channel_finish_login(Channel *channel, const char *refusal, GByteArray *wire);
