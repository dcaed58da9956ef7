/* One job, and how a worker tries it. jobs.c says when. */
#pragma once

#include "engine/jobs.h"

typedef enum {
    JOB_READ_AHEAD,
    JOB_EXECUTE,
    JOB_PUBLISH,
    JOB_UNDO,
    JOB_APPLY,
    JOB_LOOK,
    JOB_OFFER,
    JOB_TAKE_OFFER
} JobKind;

typedef struct {
    skep_task task;
    guint64 id; /* Its claim's position, if it has a claim. */
    JobKind kind;
    Work work;
    ClaimState claim_state;
    gboolean displaces;
    guint64 ending_doubt; /* Of a JOB_LOOK. */
    OfferMade offer_made;
    Probe *touched;   /* By the try that is running. */
    guint unanswered; /* As in the Metastore of the last try. */

    Turn *turn;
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
