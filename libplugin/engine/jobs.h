/*
 * A job is what the zone has to do for one claim. Jobs take turns by the claims' names, so each
 * object's changes are made in the agreed order, and unrelated ones side by side.
 */
#pragma once

#include "engine/core.h"
#include "engine/holds.h"

/* What became of a job's try at the zone's own write. */
typedef struct {
    /* It made a change, which is NULL if there are no steps. */
    void (*published)(Engine *engine, const Work *work);
    /* The request was not sent, and never will be under this claim. */
    void (*refused)(Engine *engine, const Work *work);
    /* The request was sent, and what it did cannot be read yet. */
    void (*stalled)(Engine *engine, const Work *work);
} OwnWriteListener;

/* Takes the progress out of `records`. */
struct Jobs *jobs_new(Engine *engine, Records *records, OwnWriteListener listener);
void jobs_free(struct Jobs *jobs);

/*
 * If the zone is idle, reads a write's objects while its claim is on its way. The reading counts
 * only if the write's own job is the next one, for then no change has come between.
 */
void jobs_read_ahead(Engine *engine, Scope *scope, Submission *submission);
/* For a granted claim of this zone. */
void jobs_execute(Engine *engine, const Claim *claim, Submission *submission);
/* For one with no client: publishes what an earlier host began, or makes an inherited commit. */
void jobs_recover(Engine *engine, const Claim *claim);
/* Told once how a job's only try at a reference copy went, unless the claim ends first. */
typedef void (*ReferenceRead)(Engine *engine, const Work *work);
/* For a granted claim that a check or repair has made. Takes `unit`. */
void jobs_read_reference(Engine *engine, const Claim *claim, Value *unit, ReferenceRead made);
/* For another zone's granted claim that has a question. */
void jobs_tell_holdings(Engine *engine, const Claim *claim);
/* Drops the job if it has not begun. FALSE if it has. */
gboolean jobs_cancel(Engine *engine, guint64 claim);
void jobs_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state, GBytes *change);
/* A claim that may move or delete directories has been made. */
void jobs_on_displacing_claim(Engine *engine, const Claim *claim);
/* After a jump over entries: lets go of the jobs whose claims ended among them. */
void jobs_on_jump(Engine *engine);
/* Drops the changes that are still to be applied or undone. */
void jobs_drop_backlog(Engine *engine);

/* Starts whatever can start. */
void jobs_pump(Engine *engine);
void jobs_tick(Engine *engine);

typedef enum {
    OWN_JOB_NONE,
    OWN_JOB_QUEUED,  /* Behind earlier changes. */
    OWN_JOB_WORKING, /* Or waiting for its change to be agreed. */
    OWN_JOB_STALLED,
} OwnJobState;

OwnJobState jobs_state_of(const Engine *engine, guint64 claim);
/* If that claim's job is queued behind one that waits, says what for. Else NULL. */
char *jobs_explain_delay(const Engine *engine, guint64 claim);
/* Whether all that the zone owes either waits, or is queued behind what does. */
gboolean jobs_only_wait(const Engine *engine);
/* The changes and restores that are not done, and the unfinished writes of an earlier host. */
guint64 jobs_count_owed(const Engine *engine);
/* For how long the oldest of those changes and restores has been owed, or 0. */
guint64 jobs_owed_ms(const Engine *engine);
guint64 jobs_backlog_bytes(const Engine *engine);
/* Whether all is done that the entries up to `position` asked for. */
gboolean jobs_done_through(const Engine *engine, guint64 position);
/* No job that could displace a held table's folders begins. */
Holds *jobs_holds(const Engine *engine);
struct Waits *jobs_waits(const Engine *engine);
/* The claims whose progress may be saved: a tree of numbers. */
GTree *jobs_saved_progress(const Engine *engine);
