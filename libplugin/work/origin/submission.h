/* A client's request, as the engine holds it from its arrival to its answer. */
#pragma once

#include "classify/request.h"
#include "metastore/client.h"
#include "state/scope.h"
#include "work/expected_state.h"

/* A reading of a write's objects from before its claim was granted. */
typedef struct {
    /* The engine's notes. */
    guint64 job_number, rules_version, began_ms;
    /* The work's: NULL, or the reading and what it left in its Metastore. */
    ExpectedState *expected;
    GTree *tables;
    Capabilities capabilities;
} ReadAhead;

/* The earliest and latest time at which the client read what it now writes. 0 is unknown. */
typedef struct {
    guint64 oldest_ms, newest_ms;
} ReadTimes;

/* A write or lookup. Counted, because the client may be answered while a task still reads it. */
typedef struct {
    GBytes *bytes;
    Request *request;
    skep_session session; /* It owns the text. */
    gboolean is_joined;   /* It is made of several clients' calls. */
    ReadTimes read;
    ReadAhead ahead;
    guint64 first_try;     /* The claim under which an earlier host may have sent it, or 0. */
    GBytes *first_change;  /* What was agreed under such a claim, packed; or NULL. */
    guint64 changed_under; /* That claim, which is an older one if two hosts have lost the write. */
    guint64 asked_ms;      /* When it began to wait for other zones to say what they hold, or 0. */
} Submission;

/* Takes `request`. */
Submission *submission_new(Request *request, skep_bytes bytes, const skep_session *session);
/* The same for a request that was edited after it was parsed. */
Submission *submission_encode(Request *request, const skep_session *session);
Submission *submission_ref(Submission *submission);
void submission_unref(Submission *submission);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Submission, submission_unref)

/* Sends it in the client's name, and gives the metastore's reply. */
GBytes *submission_forward(const Submission *submission, Metastore *metastore, GError **error);

/* Another zone's change, which became visible here between two times. Immutable and counted. */
typedef struct {
    Scope *scope;
    Ruleset *rules;
    GBytes *packed;
    guint64 began_ms, ended_ms;
} AppliedChange;

void applied_change_unref(AppliedChange *change);

/* The changes that a client may have missed since the read that it made its request from. */
typedef struct {
    GPtrArray *changes;     /* AppliedChanges, the latest first; NULL if no read is known. */
    gboolean has_forgotten; /* There may have been more. */
} UnseenChanges;
