/*
 * One job, and the table that describes its kind. jobs.c says when a job is tried. The kinds are in
 * the files that job_kinds.h lists, and in repair/jobs.c.
 */
#pragma once

#include "common/backoff.h"
#include "engine/core.h"

typedef struct Job Job;

/* The traits of a kind. */
enum {
    JOB_IS_AWAITED = 1 << 0,      /* A client waits for it, so it runs even during a backoff. */
    JOB_SENDS_REQUEST = 1 << 1,   /* It sends a client's own request. */
    JOB_HOLDS_CLAIM = 1 << 2,     /* It works for a client, under an open claim of this zone's. */
    JOB_READS_BACK = 1 << 3,      /* It reads what a write of this zone's has left. */
    JOB_APPLIES_CHANGE = 1 << 4,  /* It applies another zone's change. */
    JOB_IGNORES_BARRIER = 1 << 5, /* It changes nothing, so it need not wait (replay_barrier.h). */
    JOB_NEVER_WAITS = 1 << 6,     /* It gets no backoff of its own, as those in waits.h do. */
    JOB_IS_UNQUEUED = 1 << 7,     /* It takes no place in the lock queue, and gets one try. */
    JOB_IS_OVERDUE = 1 << 8,      /* It counts as backlog even while its claim is open. */
    JOB_LEAVES_TABLES = 1 << 9,   /* What is in known_tables.h outlasts it. */
};

/* All but `run` are called on the engine thread. Those below `finish` may be NULL. */
typedef struct {
    gsize size; /* Of the kind's struct, which begins with a Work. */
    guint traits;
    /* One try, on a worker thread. */
    gboolean (*run)(Work *work, Metastore *metastore);
    /* After each try: ends the job, or has it tried again. */
    void (*finish)(Engine *engine, Job *job);
    /* Frees what the struct holds besides its Work. */
    void (*clear)(Work *work);
    /* Once the job has its locks: whether it is needed no more, and whether it can start yet. */
    gboolean (*is_obsolete)(const Engine *engine, const Job *job);
    gboolean (*may_start)(Engine *engine, Job *job);
    /* Before each try. */
    void (*prepare)(Engine *engine, Job *job);
    /* The job's claim has ended, and no try is running. By default the job ends. */
    void (*on_claim_ended)(Engine *engine, Job *job);
    /* Whether a replay of its try would set objects back. By default: if any were in doubt. */
    gboolean (*rewrites)(const Work *work);
    /* Whether its try, which succeeded, shows that the metastore stores writes. */
    gboolean (*has_stored)(const Work *work);
    /* It is queued behind a job that has long waited. Whether it has made that one give up. */
    gboolean (*end_wait_ahead)(Engine *engine, const Job *job, Job *ahead);
    /* If it has not, this is called once, with the cause of the delay. */
    void (*report_delay)(Engine *engine, Job *job, const GError *cause);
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
    guint64 gives_up_before; /* Not 0 once it is to give up, as are later jobs below that id. */
} Wait;

struct Job {
    skep_task task;
    guint64 id; /* Its claim's position, if it has a claim. */
    const JobKind *kind;
    Work *work;
    ClaimState claim_state;
    gboolean removes_folders; /* It may move or delete folders. */
    guint64 known_head;       /* The order's last position when the job was added. */
    guint64 added_ms;
    guint64 first_began_ms; /* 0 if that was under an earlier host. */

    /* Its last try. */
    guint64 began_ms;
    ReadSet *touched; /* While the try is running. */
    guint unanswered; /* As in its Metastore. */
    Refusal refusal;
    gboolean is_running, has_failed;
    gboolean has_run;   /* Under this host. */
    gboolean has_begun; /* Under this host or an earlier one. */

    /* Its place among the other jobs. */
    LockRequest *lock;
    GQueue *queue; /* Which one it is in, or NULL. */
    GList link;
    Wait wait;
    guint64 behind; /* The waiting job that it was last seen to be queued behind, or 0. */
    gboolean has_reported_delay;
    guint64 backlog_position; /* The position that put it into the backlog, or 0. */
    GList backlog_link;
    gsize weight;

    /* See file_waits.h. */
    gboolean copies_files; /* Set it by jobs_set_copying. */
    gboolean is_bulk;      /* Set it by jobs_set_bulk. */
    guint64 waiting_files, waiting_bytes;
    Backoff file_backoff;
    guint64 files_due_ms; /* 0 unless a try has awaited files. */
};

static inline gboolean job_has_trait(const Job *job, guint trait)
{
    return (job->kind->traits & trait) != 0;
}

/* The `rewrites` of a kind that leaves the metastore as it is. */
gboolean job_never_rewrites(const Work *work);

void job_free(Job *job);
/* Worker thread. */
void job_run(skep_task *task);

typedef struct {
    guint64 jobs, files, bytes;
} CopyingJobs;
