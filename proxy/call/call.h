/* One request of a client, from its first byte to the last byte of its reply. */
#pragma once

#include "proxy/call/backend.h"

/* What a call uses of its client. */
typedef struct {
    Proxy *proxy;
    guint64 number; /* Of its connection. */
    char *address;  /* "host:port" */
    Stream stream;
    Reader reader;
    Session session;
    Backend backend;
    skep_interpreter *interpreter; /* NULL until a call needs it. */
    const char *refusal;           /* If set, all that the client gets is this error. */
} Caller;

typedef enum {
    CALL_RECEIVING, /* It wants the request's next fragment. */
    CALL_SENDING,   /* To the metastore. */
    CALL_RELAYING,  /* The metastore's reply. */
    CALL_AT_WORKER, /* Which classifies it. */
    CALL_AT_HOST,
    CALL_DONE,
    CALL_FATAL, /* Done, and the client's connection must close. */
} CallPhase;

enum { CALL_ALWAYS_HELD_BYTES = 4096 }; /* So small calls go on while large ones fill the budget. */

typedef struct Call Call;

Call *call_new(Caller *caller);
void call_free(Call *call);
CallPhase call_phase(const Call *call);
/* Whether it is a write that the metastore may be making, whose end must be seen. */
gboolean call_is_writing(const Call *call);

void call_receive(Call *call, const Fragment *fragment);
/* Sends or relays a little. FALSE when it must wait. */
gboolean call_advance(Call *call);
/*
 * Gives up on the metastore, and hangs up on the client. With `tries_next`, a read or an unsent
 * call goes to the next metastore instead.
 */
void call_abandon(Call *call, const char *why, gboolean tries_next);
