/* The interface of a SASL mechanism (GSSAPI, DIGEST-MD5 or PLAIN), at a client or a server. */
#pragma once

#include <glib.h>

#include "skep.h"

#define MECHANISM_KERBEROS "GSSAPI"
#define MECHANISM_TOKEN "DIGEST-MD5"
#define MECHANISM_PASSWORD "PLAIN"

enum { FRAME_LENGTH_BYTES = 4 };

/* The least protection that an end accepts, and its largest frame. */
typedef struct {
    skep_protection least;
    guint32 max_frame_bytes; /* Of a wrapped frame, which must be held whole. */
} SaslTerms;

typedef struct Mechanism Mechanism;

/* An implementation's own struct begins with this one. */
struct Mechanism {
    const char *name;
    /* Takes the peer's next message, or none for a client's first step. Appends the answer. */
    gboolean (*step)(Mechanism *mechanism, skep_bytes message, GByteArray *answer, GError **error);
    /* A frame includes its length. Both append. */
    gboolean (*wrap)(Mechanism *mechanism, skep_bytes clear, GByteArray *frame, GError **error);
    gboolean (*unwrap)(Mechanism *mechanism, skep_bytes frame, GByteArray *clear, GError **error);
    void (*clear)(Mechanism *mechanism);

    /* The rest is known once it is complete. */
    gboolean complete;
    skep_protection protection;
    gsize max_wrap_bytes;
    /* At a server: a principal, a token's name, or a user who is not yet checked. */
    char *identity;
    gboolean has_grown_buffer; /* It keeps the memory of a large frame until it is freed. */
    char *password;            /* At a PLAIN server. */
};

void mechanism_free(Mechanism *mechanism);

/* As in Hadoop's hadoop.rpc.protection. */
const char *protection_name(skep_protection protection);

void frame_append(GByteArray *frames, skep_bytes payload);
guint32 frame_length(const guint8 *frame);
