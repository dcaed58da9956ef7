/*
 * One zone's engine, and what all its parts share. Each part has a header of its own. They all run
 * on the engine thread, and do I/O and read the clock only through the host.
 *
 *   Talking to the order
 *     outbox              proposes an entry, and retries until it has been delivered
 *     claims              renews and ends the zone's claims, and expires those of absent zones
 *     checkpoint          saves the replicated state, and reports the zone's progress
 *     heartbeats          tells the other zones how this one is, and judges what they tell
 *   A client's write
 *     writes              takes it from its claim to its answer; outcomes remembers that answer
 *     write_*             claim for it, join it with others, and watch its deadlines (open_write)
 *     leases              keeps claims open on the tables that the zone keeps writing
 *     known_tables        keeps what a write has read of its table, for the next one
 *     inventory_requests  asks the other zones what they have in the folders that it may delete
 *     reservations        remembers which missing partitions another zone may be about to add
 *     recent_changes      remembers other zones' latest changes, for alters from stale reads
 *   Running work
 *     jobs                runs the job for each claim; job_*.c are the kinds of job
 *     waits               retries a job that the metastore refuses, and says when to give up
 *     file_waits          retries a job whose files cannot be had, and says when to go on without
 *     folder_claims       remembers the claims that may move or delete folders
 *     anomalies           holds what is diverged, in doubt or restored
 *     journal             remembers what the jobs have touched, for dumps and the scan of files
 *     background_jobs     runs work that needs no claim
 *     background_claims   takes a claim that no client waits for from its proposal to its end
 *     command             keeps a host's command open until it has its answer
 *   Guarding against a faulty host
 *     missed_entries      notices an entry that the host has not delivered
 *     freshness           tells whether the saved state is the zone's latest
 *     replay_barrier      records work in the order, so that an older copy of the state shows
 *
 * repair/ builds checks and repairs on these. zone/ creates all the parts, and passes them the
 * host's events and commands.
 */
#pragma once

#include "work/work.h"

typedef struct skep_engine Engine;

/* The first member of whatever runs on a worker thread. */
struct skep_task {
    void (*run)(skep_task *task);
    void (*finish)(Engine *engine, skep_task *task);
};

/* What tells this copy of the zone's saved state from an older one. */
typedef struct {
    guint64 first_incarnation; /* The first host that had this saved state. */
    GTree *incarnations;       /* Each host since the checkpoint's, to its last generation. */
    guint64 generation;        /* The last that this host has saved. */
} StateIdentity;

/* What engine/ asks of follow/. NULL if the zone follows no writes that bypass the proxy. */
typedef struct {
    /* Its metastore has been brought through a change. */
    void (*on_made)(Engine *engine, Note note);
    /* Whether a write that came at `since_ms` must wait, as its objects may have been bypassed. */
    gboolean (*holds_back)(Engine *engine, const Request *request, guint64 since_ms);
    /* Whether the event log, if any, has been read since then. If it has not, it soon will be. */
    gboolean (*has_read_log)(Engine *engine, guint64 since_ms);
    /* Whether a client has dropped or renamed that table or partition, and that is unpublished. */
    gboolean (*is_taken)(const Engine *engine, const Key *key);
} FollowerHooks;

struct skep_engine {
    Runtime runtime;
    StateIdentity identity;
    ReplicatedState *replicated;

    guint64 head;            /* The last position that the host knows of. */
    LogFingerprint unproven; /* An entry that the zone acted on before, and has yet to see again. */
    gboolean may_be_outdated;  /* The log may yet show that the saved state is an old copy. */
    gboolean is_reading_again; /* For an entry that was missed. */
    gboolean has_joined;
    gboolean is_paused;      /* The backlog is full, so the host delivers no entries. */
    gboolean is_unreachable; /* The metastore did not answer the last job. */
    char *stale_reason;      /* The zone has missed changes, and takes no writes. */
    char *halt_reason;       /* The zone does nothing more. */
    guint64 wake_ms;         /* When the host is to call engine_tick, or 0. */
    guint64 announced_rules; /* The version of the rules that the host was last given, */
    Format announced_format; /* and their format. */
    guint64 renewal_ticket;  /* Of the last proposal to renew the zone's claims. */
    const FollowerHooks *follower_hooks;
    guint64 agreed_through;      /* No checkpoint may pass it: see agreed/agreed_catalog.h. */
    gboolean has_direct_writers; /* As in Work. */

    struct MissedEntries *missed;
    struct Freshness *freshness;
    struct ReplayBarrier *barrier;
    struct Outbox *outbox;
    struct Writes *writes;
    struct Leases *leases;
    GTree *known_tables;
    struct Jobs *jobs;
    struct Waits *waits;
    struct RecentChanges *recent_changes;
    struct Anomalies *anomalies;
    struct Reservations *reservations;
    struct InventoryRequests *inventories;
    struct Checkpoints *checkpoints;
    GPtrArray *commands; /* Those that are open. */
    struct Journal *journal;
    struct BackgroundJobs *background;
    GPtrArray *background_claims;
    struct Heartbeats *heartbeats;

    /* The parts from repair/, file_scan/, follow/ and zone/. Nothing in engine/ uses them. */
    struct Tasks *tasks;
    struct FileScan *file_scan;
    struct Follower *follower; /* Or NULL. */
    struct Health *health;
    GArray *lag_times;
};

/* How often deadlines are looked at, while there are any. */
enum { TICK_MS = 100 };

guint64 engine_now(const Engine *engine);
/* Has engine_tick called no later than that. */
void engine_wake_by(Engine *engine, guint64 time_ms);
void engine_wake_soon(Engine *engine);
/* Whether that time has come. If it has not, engine_tick will be called when it does. */
gboolean engine_is_due(Engine *engine, guint64 time_ms);
gboolean engine_is_own_zone(const Engine *engine, const char *zone);
/* Whether it has taken every entry that the host knows of. */
gboolean engine_is_current(const Engine *engine);
/* Why to stop waiting for a zone's answer, such as "was evicted"; or NULL to wait on. */
const char *engine_find_absence(Engine *engine, const char *zone, guint64 deadline_ms);
/* Whether the log has proved to be the one that the zone's state belongs to. */
gboolean engine_may_work(const Engine *engine);
/* Why the zone takes no writes, having halted or become stale; or NULL. */
const char *engine_refusal_reason(const Engine *engine);
/* Has the host deliver from the last entry again, so that a changed log is noticed. */
void engine_read_on(Engine *engine);
/* Adds the saved state's identity to `batch`, with that generation for this host. */
void engine_put_identity(Engine *engine, guint64 generation, RecordBatch *batch);
/* Tells the follower, if there is one. */
void engine_note_made(Engine *engine, Note note);
void engine_halt(Engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);
