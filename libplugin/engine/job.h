/* One job, and how a worker tries it. jobs.c says when. */
#pragma once

#include "common/backoff.h"
#include "engine/jobs.h"

typedef enum {
    JOB_READ_AHEAD,
    JOB_EXECUTE,
    JOB_PUBLISH,
    JOB_UNDO,
    JOB_APPLY,
    JOB_LOOK,
    JOB_READ_REFERENCE,
    JOB_RECONCILE,
    JOB_TELL_HOLDINGS,
} JobKind;

/* How a metastore that is up met a try. */
typedef enum { REFUSAL_NONE, REFUSAL_LASTING, REFUSAL_SILENT, REFUSAL_MAY_PASS } Refusal;

/* See waits.h. */
typedef struct {
    char *reason; /* NULL unless the job waits. */
    Key *object;
    GList link;
    guint64 since_ms, tried_ms, next_try_ms;
    Backoff backoff;
    guint tries;             /* Those that were refused, */
    guint64 refused_ms;      /* and the time that they span. */
    guint64 examined;        /* The last later change that was looked at for a drop. */
    guint64 gives_up_before; /* Not 0 once it is to give up, as are later jobs below that id. */
} Wait;

typedef struct {
    skep_task task;
    guint64 id; /* Its claim's position, if it has a claim. */
    JobKind kind;
    Work work;
    ClaimState claim_state;
    gboolean displaces;
    guint64 known_head;   /* When it was added. */
    guint64 ending_doubt; /* Of a JOB_LOOK. */
    guint64 asked_by;     /* The claim that a JOB_TELL_HOLDINGS answers. */
    ReferenceRead reference_read;
    guint64 task_id;  /* Of a repair unit. */
    ReadSet *touched; /* By the try that is running. */
    guint unanswered; /* As in the Metastore of the last try. */
    Refusal refusal;  /* Of the last try. */
    guint64 added_ms, began_ms;
    guint64 first_began_ms; /* 0 if that was under an earlier host. */
    Wait wait;
    guint64 behind;   /* The waiting job that it was last seen to be queued behind, or 0. */
    gboolean is_told; /* A repair unit's task knows that it is. */

    LockRequest *lock;
    GQueue *queue; /* Which one it waits in, or NULL. */
    GList link;
    gboolean is_running;
    gboolean has_begun; /* Under this host or an earlier one. */
    gboolean has_run;
    gboolean has_failed; /* Its last try. */

    guint64 owed_since; /* The position that made it a debt of the zone's, or 0. */
    GList owed_link;
    gsize weight;
} Job;

void job_free(Job *job);
/* Worker thread. */
void job_run(skep_task *task);
