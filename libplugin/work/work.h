/*
 * The work that a zone does for one claim, as plain blocking code for a worker thread. While it
 * runs, it has its objects and the in-doubt records about them to itself.
 *
 * Work is what every kind of job has. Each kind has a struct of its own that begins with it: see
 * origin/write.c for a client's write, and replica/apply.c for another zone's change. A function
 * that returns FALSE has set `error`, and the work may be tried again later.
 */
#pragma once

#include "files/mirror.h"
#include "metastore/client.h"
#include "notify/event_batch.h"
#include "work/records.h"
#include "work/runtime.h"

typedef struct {
    const Runtime *runtime;
    const char *zone; /* This one. */
    Scope *scope;
    Ruleset *rules;
    guint64 claim;     /* Its position in the order, or 0 for work that has none. */
    char *origin;      /* The zone that made the claim, if that is another, */
    guint64 agreed_at; /* and the position of the entry that ended it. */

    /* Set before each try. */
    LogFingerprint fingerprint;
    gboolean is_stale;    /* The zone may have missed earlier changes. */
    GPtrArray *in_doubt;  /* The in-doubt records about these objects, borrowed. */
    GTree *saved_marks;   /* The marks of those among these objects that are diverged. */
    GTree *unsure_marks;  /* Their keys, where a save that failed may have set or erased one. */
    GPtrArray *followers; /* The queued Work that may be done and saved with this, borrowed. */
    guint refusals;       /* Tries that a healthy metastore met with a lasting refusal, */
    guint faults;         /* and with one that may pass. */
    guint64 unix_ms;      /* The time, or 0 if the host does not tell it. */
    guint file_options;   /* Which files it may leave unfetched: see files/intake_options.h. */
    gboolean gives_up;    /* Even a refusal that may pass now marks its objects diverged. */
    /* Clients write past the proxy, so a difference is not to be undone: it is published. */
    gboolean has_direct_writers;

    /* The engine thread may set these at any time. */
    gint contested; /* A later claim may move or delete these objects' folders. */
    gint abandoned; /* The claim has ended. */

    /* Kept from try to try. */
    Progress progress;      /* What may have been saved. */
    gboolean has_late_call; /* A call may still land. */
    GTree *marks;           /* `saved_marks` as the work leaves them. */

    /* Results. */
    gboolean awaits_files;     /* The storage has failed the try, and not the metastore. */
    gboolean awaits_barrier;   /* It waits for the order to hear of earlier work. */
    Scope *wider_scope;        /* What must be claimed in place of `scope`, or NULL. */
    GTree *stored_marks;       /* `marks` as they were last saved, or NULL. */
    InDoubtRecord *new_record; /* For a late call of this work's own, or NULL. */
    GTree *restored;           /* Marks of the objects that were put back, with the reason. */
    Key *object;               /* What the try was last at, or NULL. */
    gboolean is_unreachable;
    GError *error;
} Work;

void work_clear(Work *work);

#define work_log(work, level, ...)                                                                 \
    runtime_log_write((work)->runtime, level, (work)->claim, __VA_ARGS__)

/* Whether a Hive rule matches the name of the object, or of the table that holds it. */
gboolean work_rules_match(const Work *work, const Key *key);
/* Unpacks a change, and leaves the steps that this zone is to make. */
Change *work_open_change(const Work *work, GBytes *packed, GError **error);
/* Whether the object, or what holds it, has a mark that keeps changes out. */
gboolean work_is_diverged(const Work *work, const Key *key);
Mirror work_mirror(const Work *work);
/* Whether one more refusal makes the work give up, and mark its objects diverged. */
gboolean work_is_last_try(const Work *work);
/* The same for work that waits for no fault to pass. */
gboolean work_is_last_brief_try(const Work *work);
/* `in_doubt` and `new_record`, borrowed. */
GPtrArray *work_all_in_doubt(const Work *work);
/* Fails the work because of a node of `marks`. */
gboolean work_refuse_for_mark(Work *work, GTreeNode *mark);

/* Saves `progress`, the marks and the in-doubt records. `is_changing` says that more is to come. */
gboolean work_save(Work *work, gboolean is_changing);
/* Saves no marks, while they may yet be withdrawn. `progress` may be NULL. */
gboolean work_save_progress(Work *work, const Progress *progress);
/*
 * Saves that nothing is left to do for the claim, with a repair's `actions` or NULL. Work that did
 * nothing must call it too. Otherwise it would run again after a restart, and could deadlock: it
 * would wait for an in-doubt record that later work holds, while that work waits for its locks.
 */
gboolean work_save_done(Work *work, GBytes *actions);

/* Gives the events to the host, for query engines. */
gboolean work_announce_events(Work *work, EventBatch *batch);
/* Announces what the applied steps have of a change, as event_batch_add_applied does. */
gboolean work_announce(Work *work, const Change *change, const AppliedSteps *applied,
                       const char *kind, const char *origin);
