/* The state of a call, which all of this folder shares, and the memory that it may hold. */
#pragma once

#include "common/bytes.h"
#include "proxy/call/backend.h"
#include "proxy/call/classification.h"

/* The part of a client's connection that its calls use. */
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
    CALL_AT_WORKER, /* A worker is classifying it. */
    CALL_AT_HOST,   /* It is a replicated write, and waits for the host. */
    CALL_DONE,
    CALL_FATAL, /* Done, and the client's connection must close. */
} CallPhase;

enum { CALL_ALWAYS_HELD_BYTES = 4096 }; /* So small calls go on while large ones fill the budget. */

enum { MAX_HEADER_BYTES = 272 }; /* The longest method name, and what surrounds it. */

typedef struct {
    Caller *caller;
    Proxy *proxy;
    CallPhase phase;
    gint64 began_us;

    guint32 traits; /* The SKEP_METHOD_ flags of its method. */
    gboolean knows_method;
    gboolean may_stream; /* Unless its start shows that it needs the interpreter. */
    gboolean streams;    /* It is passed on as it arrives, without being classified. */
    gboolean has_start;  /* As much as SKEP_REQUEST_START_BYTES has come, or all of it. */
    gboolean whole;      /* The request's last fragment has come. */
    gsize request_size;  /* Known unless it streams without a frame. */
    GByteArray *request;
    gsize request_sent; /* Of what `request` now holds. */
    gboolean sending_began;
    gboolean start_is_dropped; /* Some of it was sent and not kept. */
    guint repeats;             /* How often it has been sent to another metastore. */
    GByteArray *original;      /* The client's own request, once the interpreter has replaced it. */
    gboolean is_interpreted;
    char *failure; /* To be told once the rest of the request has been skipped. */

    PendingClassification *pending;
    const skep_call *classified;
    guint64 write_epoch; /* From rule_store_begin_write, for an unreplicated write; else 0. */
    HostWrite *host_write;

    GByteArray *reply; /* Unless it streams. */
    gboolean reply_began;
    int stops; /* As in a skep_move. */

    gsize header_size;
    guint8 header[MAX_HEADER_BYTES];
} Call;

static inline Format client_format(const Call *call)
{
    return call->caller->reader.format;
}

static inline Format metastore_format(const Call *call)
{
    return call->proxy->config->metastore_format;
}

/* The buffers of all calls count towards skep.proxy.held.max.bytes, so change them with these. */
static inline gboolean may_hold(const Call *call, const GByteArray *held, gsize more)
{
    gsize size = held->len + more;
    return size <= CALL_ALWAYS_HELD_BYTES ||
           (size <= G_MAXINT32 &&
            call->proxy->held_bytes + more <= call->proxy->config->max_held_bytes);
}

static inline void hold(Call *call, GByteArray *held, skep_bytes bytes)
{
    g_byte_array_append(held, bytes.data, bytes.size);
    call->proxy->held_bytes += bytes.size;
}

static inline void release_held(Call *call, GByteArray *held)
{
    call->proxy->held_bytes -= held->len;
    g_free(g_byte_array_steal(held, NULL));
}

static inline void discard(Call *call, GByteArray **held)
{
    call->proxy->held_bytes -= *held != NULL ? (*held)->len : 0;
    g_clear_pointer(held, g_byte_array_unref);
}

static inline void replace_held(Call *call, GByteArray *held, skep_bytes bytes)
{
    release_held(call, held);
    hold(call, held, bytes);
}

static inline gboolean sets_user(const Call *call)
{
    return call->classified != NULL && call->classified->user != NULL &&
           !call->caller->session.is_authenticated;
}

static inline gboolean changes_session(const Call *call)
{
    return call->classified != NULL && call->classified->kind == SKEP_KIND_SESSION;
}

static inline gboolean carries_token(const Call *call)
{
    return call->classified != NULL && call->classified->kind == SKEP_KIND_TOKEN;
}

static inline gboolean may_need_host(const Call *call)
{
    return call->classified != NULL && call->classified->may_need_host;
}

/* The request as the client sent it, but in the metastore's protocol. */
static inline skep_bytes original_request(const Call *call)
{
    return bytes_of_array(call->original != NULL ? call->original : call->request);
}
