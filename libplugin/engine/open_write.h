/* A client's write from its arrival to its answer, as writes.c and the write_*.c files share it. */
#pragma once

#include "classify/joined_adds.h"
#include "engine/core.h"
#include "engine/outcomes.h"
#include "work/origin/submission.h"

enum {
    BEHIND_WAIT_MS = 2000, /* How long a zone that lags may keep a claim that others wait for. */
    LOCK_WAIT_MS = 5 * 60 * 1000, /* Well within the 10 minutes that Hive's client waits. */
};

typedef enum {
    WRITE_CLAIMING, /* Its claim is proposed. */
    WRITE_WAITING,  /* Its claim is in the order. */
    WRITE_GRANTED,  /* Its job is queued or running. */
    WRITE_SENT,     /* The metastore may have it. Its change is not agreed yet. */
    WRITE_YIELDING, /* A lookup has met another zone's reservation, and will be made again. */
    WRITE_HELD,     /* The follower is first publishing what has bypassed its objects. */
} Phase;

typedef struct {
    skep_result_fn done;
    void *argument;
} Waiter;

typedef struct {
    Submission *submission;
    guint64 number;  /* It is the host's n-th. */
    guint64 id;      /* As in its session, or 0. */
    GArray *waiters; /* One for each time that it was submitted. */
    Scope *scope;
    Phase phase;
    guint64 ticket;
    guint64 claim;
    guint64 came_ms;
    guint64 deadline_ms; /* For getting as far as the metastore. */
    guint64 latest_ms;   /* What is still at work ahead of it puts that deadline off until then. */
    guint claims_ahead;  /* When they were last counted, or 0. */
    guint64 phase_deadline_ms;
    guint64 yields_until_ms; /* Or 0, if it has not begun to. */
    GBytes *reply;
    gboolean awaits_metastore; /* It was sent, and the metastore is away. */
    gboolean may_be_inherited; /* Then another zone can make it, whatever happens here. */

    /* See write_joins.h. */
    GPtrArray *followers; /* The Writes that share its claim, and have no phase of their own. */
    JoinedAdds *adds;     /* Theirs and its own, while more may join. Else NULL. */
    char *join_key;       /* The same. */
} Write;

/* Each write that follows no other is in `leaders`. */
struct Writes {
    GTree *leaders; /* By number. */
    guint64 count;
    GTree *by_ticket; /* Those that have proposed a claim. */
    GTree *by_claim;
    GTree *by_id;
    GHashTable *joinable; /* By join_key. */
    Outcomes *outcomes;
    gboolean any_is_held; /* It may be TRUE for a moment longer. */
};

Write *write_of(const Engine *engine, guint64 claim);
void write_enter(Engine *engine, Write *write, Phase phase, guint64 allowed_ms);
/* Lets no more writes join it. */
void write_close(Engine *engine, Write *write);
/* Lets go of the write's claim, whether it is in the order or still on its way. */
void write_detach(Engine *engine, Write *write);
/* Ends it, whatever became of its followers. */
void write_answer(Engine *engine, Write *write, skep_status status, GBytes *message);

/* Whether an error's cause is one that a client should wait out. */
typedef enum { LASTING, TRANSIENT } Cause;

static inline Cause transient_if(gboolean is_transient)
{
    return is_transient ? TRANSIENT : LASTING;
}

GBytes *write_error_message(const Message *request, skep_status status, const char *why);
/* These end its followers too. */
void write_answer_error(Engine *engine, Write *write, skep_status status, Cause cause,
                        const char *why);
/* For a write that has not begun, and now never will in this zone. */
void write_give_up(Engine *engine, Write *write, Cause cause, const char *why);
