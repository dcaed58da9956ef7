/* Turns Thrift bytes into values and back, with c_glib's protocol classes. */
#pragma once

#include "common/bytes.h"
#include "skep.h"
#include "wire/value.h"

typedef struct {
    skep_protocol protocol;
    ThriftMessageType type;
    gint32 sequence;
    char *method;
    Value *body; /* The struct of arguments or results. */
} Message;

/* The first byte tells the protocol. Bytes left over after the message are an error. */
Message *message_decode(skep_bytes bytes, GError **error);
/* Leaves the list at `route`, from any struct, sealed: see struct_decode_around. */
Message *message_decode_around(skep_bytes bytes, const int *route, GError **error);
/* Reads only the header, and leaves `body` NULL. */
Message *message_decode_header(skep_bytes bytes, GError **error);
GBytes *message_encode(const Message *message);
void message_free(Message *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, message_free)

/* Decodes a struct that has no message header. */
Value *struct_decode(skep_protocol protocol, skep_bytes bytes, GError **error);
/*
 * Decodes a compact struct, except for the list at `route` (field ids that end with 0). That list
 * stays "sealed": a string of its bytes, which is encoded as the list again in that protocol.
 */
Value *struct_decode_around(skep_bytes bytes, const int *route);
GBytes *struct_encode(skep_protocol protocol, const Value *value);
