/*
 * A task as its truth zone leads it. It is made of rounds, each of which compares one range by its
 * hashes or repair units some objects, and leads to further rounds. None of this is saved: after a
 * crash the zone starts over, and finds what is still to do. What was done is on the task registry.
 *
 *   coordinator  keeps the queues, and reports through the order
 *   course    decides which rounds follow from each
 *   rounds    takes one round through its reading, its entry and the other zones' answers
 */
#pragma once

#include "engine/core.h"
#include "repair/approved_plan.h"
#include "repair/report.h"
#include "repair/unit.h"
#include "scan/range_hasher.h"

typedef struct {
    const char *name;
    char *failure;       /* Why it is unchecked, or NULL. */
    guint64 answered_ms; /* When it last answered, or 0. */
    guint64 objects;     /* That the scan found there. */
    guint64 extra;       /* Those of them that the truth zone lacks. */
} Peer;

typedef struct Coordinator Coordinator;

/* For so many of the order's timeouts, one that ends waits for the repairs that are under way. */
enum { SHUTDOWN_TIMEOUTS = 2 };
#define TASK_CANCELLED "it was cancelled"

typedef enum {
    ROUND_QUEUED,
    ROUND_READING,  /* The range, on a worker. */
    ROUND_PROPOSED, /* Its question or claim. */
    ROUND_CLAIMED,
    ROUND_PUBLISHED, /* Its reference copy is proposed, so other zones may act on it. */
    ROUND_ASKED,
} RoundState;

typedef struct {
    Coordinator *coordinator;
    ScanRange *range; /* It has this or a repair unit. */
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
} Round;

struct Coordinator {
    Engine *engine;
    guint64 task;
    json_t *request;
    Selection *selection;
    ListingCache *listings;
    Purpose purpose;
    guint flags;
    ApprovedPlan *approved; /* Or NULL. */

    Peer *peers;
    const char **peer_names; /* Ends in NULL. */
    guint peer_count;

    RepairPhase phase;
    GQueue queues[PHASE_COUNT];
    GPtrArray *active;
    guint mark_rounds;
    GTree *marked_tables;
    GTree *added_tables;
    gboolean seeks_occupied; /* It does so before it compares anything. */
    GTree *occupied;         /* Marks of the tables, or whole databases, whose files it keeps. */
    guint64 resume_us;       /* The throttle lets no repair unit start before. */

    Report report;
    GHashTable *failed; /* The zones and objects that have such a row, or are spared. */
    struct Exclusions *exclusions;
    guint64 done;
    guint64 total;
    guint64 objects;
    char *failure;              /* Of this zone's own metastore. */
    char *refusal;              /* Why it needs confirmation. */
    gboolean has_met_selection; /* In any zone. */
    gboolean is_cancelled;
    gboolean has_ended; /* It starts no more rounds. */
    guint64 ended_ms;
    guint64 verdict_ms; /* It gives none before. */

    guint64 started_ms;
    guint64 note_ms;
    guint64 note_ticket;
};

/* Takes its own hold on the selection. */
Coordinator *coordinator_new(Engine *engine, const Task *task, const Selection *selection);
void coordinator_free(Coordinator *coordinator);
void coordinator_pump(Coordinator *coordinator);
/* The members of a task's status, as they are now. */
json_t *coordinator_status(const Coordinator *coordinator);
