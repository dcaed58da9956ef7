/*
 * A job is blocking work on the metastore, nearly always for one claim. Jobs queue for locks on
 * their claims' names, so each object's changes are made in the agreed order, and unrelated ones
 * side by side.
 */
#pragma once

#include "engine/job.h"
#include "files/file_step.h"

/* Takes the progress out of `records`, and sets `engine->waits`. */
struct Jobs *jobs_new(Engine *engine, Records *records);
void jobs_free(struct Jobs *jobs);

/* Drops the job if it has not begun. FALSE if it has. */
gboolean jobs_cancel(Engine *engine, guint64 claim);
/* Whether the claim had a job. */
gboolean jobs_on_claim_ended(Engine *engine, const Claim *claim, ClaimState state);
/* A claim that may move or delete directories has been made. */
void jobs_on_folder_claim(Engine *engine, const Claim *claim);
/* After a load of a snapshot in place of entries: lets go of the jobs whose claims ended among
 * them. */
void jobs_on_snapshot(Engine *engine);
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
/* Whether there is no job now; and how many there have ever been. */
gboolean jobs_are_idle(const Engine *engine);
guint64 jobs_count_added(const Engine *engine);
/* The changes and restores that are not done, and the unfinished writes of an earlier host. */
guint64 jobs_backlog_count(const Engine *engine);
/* The age of the oldest of those changes and restores, or 0. */
guint64 jobs_backlog_age_ms(const Engine *engine);
guint64 jobs_backlog_bytes(const Engine *engine);

/* The jobs that add files, or only those of them that are running; and what they add. */
CopyingJobs jobs_count_copying(const Engine *engine, gboolean only_running);
/* Whether a job that copies files is running on any of those names. */
gboolean jobs_are_copying_for(const Engine *engine, Scope *scope);
/* Whether the claim's job, or one that it waits for, is running or about to, and has not failed. */
gboolean jobs_are_moving_for(const Engine *engine, guint64 claim);
/* Whether a job that may change the metastore has or awaits a lock on any of those names. */
gboolean jobs_are_on(const Engine *engine, Scope *scope);
gboolean jobs_has(const Engine *engine, guint64 claim);
/* Whether all is done that the entries up to `position` asked for. */
gboolean jobs_done_through(const Engine *engine, guint64 position);
/* The claims whose progress may be saved: a tree of numbers. */
GTree *jobs_saved_progress(const Engine *engine);
Stage jobs_saved_stage(const Engine *engine, guint64 claim);

/* The rest is for the kinds of job. Whoever adds a job then fills in its kind's own fields. */

/* Queues a job for a claim, with any progress that an earlier host saved for it. */
Job *jobs_add(Engine *engine, const JobKind *kind, const Claim *claim);
/* The same for another zone's claim that has ended with `change`. NULL if it was done before. */
Job *jobs_add_incoming(Engine *engine, const JobKind *kind, const Claim *claim, GBytes *change);
Job *jobs_add_unclaimed(Engine *engine, const JobKind *kind, Scope *scope, Ruleset *rules);
/* For a job that was just added. With any steps, it runs among the jobs that may copy for long. */
void jobs_set_copying(Engine *engine, Job *job, const FileSteps *steps);
/* After that, for a job of a check or repair that may spend hours on files. */
void jobs_set_bulk(Engine *engine, Job *job);
enum { COPIES_PER_WORKER = 4 }; /* Jobs that copy mostly wait for a store. */
/* Starts a try now. FALSE if another job has one of the in-doubt records that it needs. */
gboolean jobs_start(Engine *engine, Job *job);
void jobs_release_records(Engine *engine, const Job *job);

/* Ways to try again: as soon as the job has its locks, at the next tick, or after a failure. */
void jobs_requeue(Engine *engine, Job *job);
void jobs_hold(Engine *engine, Job *job);
void jobs_back_off(Engine *engine, Job *job);
/* Picks the way for the last try, or halts the zone. FALSE if the job is to end. */
gboolean jobs_retry_if_failed(Engine *engine, Job *job);
/* Ends the jobs whose changes were applied together with this one's. */
void jobs_end_followers(Engine *engine, const Job *job);
void jobs_end(Engine *engine, Job *job);
