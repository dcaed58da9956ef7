/*
 * One zone's engine. Its parts, each with a header of its own, all run on the engine thread:
 *
 *   engine         takes what the host delivers, and keeps the replicated state
 *   skips          notices an entry that the host has not delivered
 *   provenance     tells whether the saved state is the zone's latest
 *   fence          has the order hear of work, so that an older copy of the state shows
 *   outbox         proposes until an entry is seen
 *   writes         takes a client's write from its claim to its answer
 *   claims         renews the zone's claims, and expires those of absent zones
 *   jobs           runs the work for each claim, in order for each name
 *   recent_changes remembers the latest changes from other zones, for alters from stale reads
 *   anomalies      holds what is diverged, in doubt or restored
 *   reservations   remembers which missing partitions another zone may be about to add
 *   polls          asks the other zones what they hold in the folders that a write may take
 *   checkpoint     saves the replicated state, and reports progress
 *   journal        remembers what the jobs have touched, for dumps
 *   displacements  remembers the folders that were dropped or moved, for copying files
 *   heartbeats     tells the other zones how this one is, and judges what they tell
 *   health         knows whether the zone's metastore and proxies are alive
 *   lag            remembers since when changes have waited for each zone
 *   commands       and status answer the host's questions
 *
 * Checks and repairs are in ../tasks/.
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

struct skep_engine {
    Runtime runtime;
    StateIdentity identity;
    ReplicatedState *replicated;

    guint64 head;            /* The last position that the host knows of. */
    LogFingerprint unproven; /* An entry that the zone acted on before, and has yet to see again. */
    gboolean may_be_outdated;  /* The log may yet show that the saved state is an old copy. */
    gboolean is_reading_again; /* For an entry that was missed. */
    gboolean has_joined;
    gboolean is_paused;
    gboolean is_unreachable; /* The metastore, when last tried. */
    char *stale_reason;      /* The zone has missed changes, and takes no writes. */
    char *halt_reason;       /* The zone does nothing more. */
    guint64 wake_ms;         /* When the host is to call engine_tick, or 0. */
    guint64 announced_rules;

    struct MissedEntries *missed;
    struct Freshness *freshness;
    struct Fence *fence;
    struct Outbox *outbox;
    struct Writes *writes;
    struct Claims *claims;
    struct Jobs *jobs;
    struct Waits *waits;
    struct RecentChanges *recent_changes;
    struct Anomalies *anomalies;
    struct Reservations *reservations;
    struct InventoryRequests *inventories;
    struct Checkpoints *checkpoints;
    GPtrArray *commands; /* Those that are open. */
    struct Journal *journal;
    struct RecentFolders *displaced;
    struct BackgroundJobs *background;
    struct Tasks *tasks;
    struct Heartbeats *heartbeats;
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
/* From the last entry again, so that a log that has changed meanwhile is noticed. */
void engine_read_on(Engine *engine);
/* Adds the saved state's identity to `batch`, with that generation for this host. */
void engine_put_identity(Engine *engine, guint64 generation, RecordBatch *batch);
void engine_halt(Engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);
