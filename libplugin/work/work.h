/*
 * The work that a zone does for one claim, as plain blocking code for a worker thread. While it
 * runs, it has its objects and the doubts about them to itself.
 *
 * Each function returns FALSE if it should be tried again later; for work_execute, see there.
 */
#pragma once

#include "change/applied_steps.h"
#include "classify/request.h"
#include "metastore/client.h"
#include "work/records.h"
#include "work/runtime.h"
#include "work/turnover.h"

/* A reading of a write's objects from before its claim was granted. */
typedef struct {
    /* The engine's notes. */
    guint64 job_number, rules_version, began_ms;
    /* The work's: NULL, or the reading and what it left in its Metastore. */
    ExpectedState *expected;
    GTree *tables;
    Capabilities capabilities;
} ReadAhead;

/* Between which times the read that a write was made from began. Each is 0 if it is unknown. */
typedef struct {
    guint64 oldest_ms, newest_ms;
} ReadTimes;

/* A client's write. Counted, because the client may be answered while a task still reads it. */
typedef struct {
    GBytes *bytes;
    Request *request;
    skep_session session; /* It owns the text. */
    ReadTimes read;
    ReadAhead ahead;
    guint64 first_try;    /* The claim under which an earlier host may have sent it, or 0. */
    GBytes *first_change; /* What was agreed under that claim, packed; or NULL. */
    guint64 polled_ms;    /* When it began to wait for other zones to say what they hold, or 0. */
} Submission;

/* Takes `request`. */
Submission *submission_new(Request *request, skep_bytes bytes, const skep_session *session);
Submission *submission_ref(Submission *submission);
void submission_unref(Submission *submission);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Submission, submission_unref)

/* What is known of a write that is an Iceberg commit. All FALSE for any other. */
typedef struct {
    gboolean is_commit;
    gboolean is_inherited; /* From an expired claim, so no client waits for it. */
    PointerUse use;
    gboolean is_stale;   /* Its base is gone, so it can never land. */
    gboolean has_landed; /* It has moved the pointer. */
} Commit;

typedef struct {
    const Runtime *runtime;
    guint64 claim;
    Ruleset *rules;
    Scope *scope;

    Submission *submission; /* For work_execute, and for a commit's work_publish. */
    gboolean may_use_ahead;
    Commit commit;
    GBytes *change; /* Packed. work_apply takes it; work_publish gives it, or NULL. */
    char *origin;
    guint64 agreed_at; /* The position of the change that work_apply takes. */
    Value *unit;       /* For work_read_reference, */
    Value *lacking;    /* with the keys of the partitions that never reached this zone. */
    Value *question;   /* For work_tell_holdings. */
    Value *poll; /* For work_execute: see risk.h. NULL if no other zone's files are at risk. */

    /* Set before each try. */
    LogFingerprint fingerprint;
    Turnover *turnover;
    gboolean is_stale;    /* The zone may have missed earlier changes. */
    GPtrArray *doubts;    /* Those about these objects, borrowed. */
    GTree *saved_marks;   /* Those on these objects. */
    GTree *unsure_marks;  /* Their keys, where a save that failed may have set or erased one. */
    GPtrArray *followers; /* The queued work that work_apply may do too, borrowed and unchanging. */
    GPtrArray *unseen; /* AppliedChanges that a write's client may have missed, the latest first; */
    gboolean has_unseen_forgotten; /* and whether there may have been more. */
    guint refusals;                /* Tries that a healthy metastore met with a lasting refusal, */
    guint faults;                  /* and with one that may pass. */
    gboolean gives_up;             /* Even one that may pass now marks its objects. */

    /* The engine thread may set these at any time. */
    gint contested;
    gint abandoned;

    /* Kept from try to try. */
    Progress progress;      /* What may have been saved. */
    gboolean has_late_call; /* A call may still land. */
    GBytes *reply;          /* The metastore's, to the client's request. */
    GTree *marks;           /* `saved_marks` as the work leaves them. */
    AppliedSteps applied;
    Change *first_plan; /* Of a repair: later tries no longer see what it has done. */
    GTree *discarded;   /* Marks of the leftovers whose removal is in the log, or NULL. */
    char *wanted_files; /* As skep_host.fetch_files takes them, until it is done; or NULL. */
    gboolean has_asked_for_files, has_told_of_moves, has_deleted_folders;
    gboolean is_held_alike; /* Every zone has answered that it holds the table as this one does. */

    /* Results. */
    gboolean awaits_files; /* The try waits for the host, and is no failure. */
    gboolean awaits_fence; /* Likewise, for the order to hear of earlier work. */
    GBytes *answer;        /* To a reference copy or a question, or NULL. */
    GBytes *actions;       /* As ANSWER_ACTIONS, or NULL. */
    Value *missing;      /* What a lookup did not find, as lookup_find_missing lists it; or NULL. */
    Value *gaps;         /* News as in state/incomplete.h, or NULL. */
    char *table_zones;   /* Those that get the table of a reference copy, if it is partitioned; or
                            NULL. */
    gboolean was_sent;   /* The client's request may have reached the metastore. */
    Scope *wider_scope;  /* What work_execute needs in place of `scope`. */
    GTree *stored_marks; /* `marks` as they were last saved, or NULL. */
    Doubt *new_doubt;
    GTree *restored; /* Marks of the objects that were put back, with the reason. */
    Key *object;     /* What the try was last at, or NULL. */
    gboolean is_unreachable;
    GError *error;
} Work;

void work_clear(Work *work);

/* Never fails: without a reading, work_execute makes its own. */
gboolean work_read_ahead(Work *work, Metastore *metastore);
/*
 * Executes a client's write, and then does work_publish. After FALSE, `was_sent` says whether
 * work_publish is still due; otherwise the write can never land.
 */
gboolean work_execute(Work *work, Metastore *metastore);
/* Makes a client's lookup, now that the zone has the table's earlier changes. It saves nothing. */
gboolean work_look_up(Work *work, Metastore *metastore);
/* Reads what the zone's own write has left, and makes the change. */
gboolean work_publish(Work *work, Metastore *metastore);
/* Puts back what the zone's own write changed, since its claim has expired. */
gboolean work_undo(Work *work, Metastore *metastore);
gboolean work_apply(Work *work, Metastore *metastore);
/* Looks whether a late call has landed. Then ends the doubt with that id, unless it is 0. */
gboolean work_settle(Work *work, Metastore *metastore, guint64 ending_doubt);
