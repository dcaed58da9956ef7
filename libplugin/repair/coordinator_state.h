/*
 * The state of a task in the zone that leads it, which the coordinator, the planner and the rounds
 * share. None of it is saved. After a crash the zone starts the task again and finds what still
 * differs; what was already done is in the task registry.
 */
#pragma once

#include "engine/core.h"
#include "repair/approved_plan.h"
#include "repair/copy_meter.h"
#include "repair/report.h"
#include "repair/unit.h"
#include "scan/range_hasher.h"

/* A zone that is compared with the truth zone. */
typedef struct {
    const char *name;
    char *failure;       /* Why it is unchecked, or NULL. */
    guint64 answered_ms; /* When it last answered, or 0. */
    guint64 objects;     /* That the scan found there. */
    guint64 extra;       /* Those of them that the truth zone lacks. */
    gboolean lists_no_files;
    CopyTally copied;
} Peer;

typedef struct Coordinator Coordinator;
typedef struct Exclusions Exclusions;

/* A task that is ending waits this many order timeouts for the repairs that are under way. */
enum { SHUTDOWN_TIMEOUTS = 2 };
#define TASK_CANCELLED "it was cancelled"

typedef enum {
    ROUND_QUEUED,
    ROUND_READING,  /* A worker is hashing its scan range. */
    ROUND_PROPOSED, /* Its question or its claim is proposed. */
    ROUND_CLAIMED,
    ROUND_PUBLISHED, /* Its reference copy is proposed, so other zones may act on it. */
    ROUND_ASKED,     /* It waits for the peers' answers. */
} RoundState;

/* One exchange with the peers: it compares the hashes of a scan range, or runs a repair unit. */
typedef struct {
    Coordinator *coordinator;
    ScanRange *range; /* Exactly one of `range` and `unit` is set. */
    RepairUnit *unit;
    guint size; /* Its share of the progress. */

    RoundState state;
    Scope *scope;
    guint64 ticket;
    guint64 position;
    guint64 since_ms; /* When its claim was granted, and then when the peers were asked. */
    guint64 *awaited; /* For each peer: 0, or 1 more than the incarnation that was asked. */

    RangeHasher *hasher;
    GTree *suspects; /* Key to Suspect. */
    RepairPhase later_phase;
    FollowUp follow_up;
    gboolean brings_files; /* Its reference copy is of a repair, and has folders. */

    /* See ANSWER_FILES_SEEN. */
    guint earlier_looks;
    guint64 due_ms;   /* It starts no sooner. */
    char *only_zones; /* Those that asked for this look; NULL in the first. */
    char *next_zones; /* Those that ask for another, or NULL. */
} Round;

struct Coordinator {
    Engine *engine;
    guint64 task;
    json_t *request;
    Selection *selection;
    ListingCache *listings;
    Purpose purpose;
    guint flags;
    ApprovedPlan approved;

    Peer *peers;             /* Ends in one with no name. */
    const char **peer_names; /* Ends in NULL. */
    guint peer_count;

    RepairPhase phase;
    GQueue queues[PHASE_COUNT];
    GPtrArray *active;
    guint mark_rounds;       /* How often it has gone back for objects that are still diverged. */
    GTree *tables;           /* See table_progress.h. */
    gboolean seeks_occupied; /* It is filling `occupied`, which comes before comparing. */
    GTree *occupied;         /* Marks of the tables, or whole databases, whose files it keeps. */
    guint64 resume_us;       /* The throttle lets no repair unit start before. */

    Report report;
    GHashTable *failed; /* Each zone and object that has a "failed" or "spared" row. */
    Exclusions *exclusions;
    guint64 done;
    guint64 total;
    guint64 objects;
    char *failure;                     /* Of this zone's own metastore. */
    char *refusal;                     /* Why it needs confirmation. */
    gboolean has_seen_selection;       /* In any zone. */
    guint64 scanned_ms, scanned_steps; /* The time, and `done`, when the first scan ended. */
    guint folders_met;                 /* FOLDERS_*, in this zone. */
    gboolean is_cancelled;
    gboolean has_ended; /* It starts no more rounds. */
    guint64 ended_ms;
    guint64 verdict_ms; /* The verdict is not given before this time. */

    guint64 started_ms;
    guint64 catches_up_until_ms; /* 0 once it has begun to compare. */
    gboolean began_behind;       /* Its zone had yet to apply changes from before the task. */
    guint64 note_ms;             /* When the next note of its progress is due. */
    guint64 note_ticket;
};
