/* The records in which a zone saves its own state. Every number here is stored. */
#pragma once

#include "common/backoff.h"
#include "state/replicated_state.h"
#include "work/expected_state.h"

/* Objects that a late call may still change, and how they should read: see in_doubt.h. */
typedef struct {
    guint64 claim; /* Under which the call was made; its id. */
    ExpectedState *expected;
    Scope *scope;
    guint64 holder; /* The claim that is changing them and has yet to update `expected`, or 0. */
    GBytes *late_change; /* Packed, with this zone's paths, if the call was to apply one. */

    /* For the engine thread alone, and not stored. */
    guint64 taken_by;   /* The job that has borrowed it, or 0. */
    guint64 settles_ms; /* When the call is taken to be lost for good. */
    guint64 next_check_ms;
    Backoff backoff;
    guint refusals; /* Carried from check to check, since each is tried only once. */
    char *fault;    /* The refusal that keeps its objects from being put back, and may pass. */
    guint64 fault_since_ms;
} InDoubtRecord;

/* Takes `expected`. */
InDoubtRecord *in_doubt_record_new(guint64 claim, ExpectedState *expected);
void in_doubt_record_free(InDoubtRecord *record);

/* How far the zone has got with one claim. */
typedef enum {
    STAGE_NONE,
    STAGE_EXECUTING, /* Its own write. Saved with the objects as they were before. */
    STAGE_APPLYING,
    STAGE_DONE,
} Stage;

typedef struct {
    Stage stage;
    ExpectedState *before;
    guint64 joined;     /* How many of the following changes are applied together with it. */
    GBytes *statistics; /* Those that a rename has set aside, as a packed change; or NULL. */
    GBytes *repairs;    /* A repair unit's plan as a packed change, and once done its actions. */
    Value *terms;       /* The CHANGE_TERMS of its own write, or NULL. */
} Progress;

void progress_clear(Progress *progress);

/* All that a zone has saved. */
typedef struct {
    char *zone; /* NULL if nothing was. */
    char *log_identity;
    guint64 first_incarnation;
    GTree *incarnations; /* The recent ones that had this state, each to its last generation. */
    LogFingerprint fingerprint; /* The furthest entry that the zone has acted on. */
    GBytes *checkpoint;
    char *stale_reason;
    GTree *progress; /* Claim to Progress. */
    GTree *in_doubt; /* Claim to InDoubtRecord. */
    GTree *marks;
} Records;

gboolean records_load(const skep_host *host, Records *records, GError **error);
void records_clear(Records *records);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Records, records_clear)

/* Records to be saved together. A NULL value deletes its record. */
typedef GTree RecordBatch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordBatch, g_tree_unref)

RecordBatch *batch_new(void);
void batch_put_identity(RecordBatch *batch, const skep_host *host, guint64 first_incarnation,
                        GTree *incarnations);
void batch_put_fingerprint(RecordBatch *batch, LogFingerprint fingerprint);
void batch_put_checkpoint(RecordBatch *batch, GBytes *snapshot, const char *stale_reason);
void batch_put_progress(RecordBatch *batch, guint64 claim, const Progress *progress);
void batch_put_in_doubt(RecordBatch *batch, guint64 claim, const InDoubtRecord *record);
void batch_put_mark(RecordBatch *batch, const Key *key, const char *reason);
/* After an error, the batch may have been stored or not. */
gboolean batch_save(RecordBatch *batch, const skep_host *host, GError **error);
