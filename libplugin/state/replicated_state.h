/*
 * The replicated state: rules, members, open claims and tasks. It follows from the order's entries
 * alone, so every zone has the same at each position.
 */
#pragma once

#include "match/ruleset.h"
#include "state/commit_history.h"
#include "state/conflict_list.h"
#include "state/incomplete.h"
#include "state/lock_queue.h"
#include "state/member.h"
#include "state/task_registry.h"

typedef struct {
    guint64 position; /* The position of its entry, which is also its id. */
    guint64 rank;     /* Orders it in the lock queue. It is inherited with a claim. */
    char *zone;
    guint64 incarnation;
    guint64 ticket;
    Value *terms; /* The PROPOSAL_CLAIM struct. */
    Scope *scope;
    Ruleset *rules; /* Those in force when it was made, in the format of that time. */
    guint64 renewals;
    gboolean granted;
    LockRequest *lock;
    const Value *reserved; /* While it ends: its entry's CHANGE_RESERVED, or NULL. */

    /* These are one zone's own, and are not replicated. */
    guint64 leased_ms;
    gboolean is_being_ended;
} Claim;

/* Whether its write can move or delete directories. */
static inline gboolean claim_removes_folders(const Claim *claim)
{
    return value_field_integer(claim->terms, CLAIM_REMOVES_FOLDERS) != 0;
}

static inline gboolean claim_is_of_follower(const Claim *claim)
{
    return g_strcmp0(value_field_text(claim->terms, CLAIM_METHOD), CLAIM_METHOD_OF_FOLLOWER) == 0;
}

/* Whether it publishes what its zone has found, so that no client waits for it. */
static inline gboolean claim_is_of_finding(const Claim *claim)
{
    return claim_is_of_follower(claim) ||
           g_strcmp0(value_field_text(claim->terms, CLAIM_METHOD), CLAIM_METHOD_OF_SCAN) == 0;
}

static inline gboolean claim_is_lease(const Claim *claim)
{
    return g_strcmp0(value_field_text(claim->terms, CLAIM_METHOD), CLAIM_METHOD_OF_LEASE) == 0;
}

typedef enum { CLAIM_OPEN, CLAIM_CHANGED, CLAIM_EXPIRED, CLAIM_LOST } ClaimState;

/* None of these may change the replicated state. Any may be NULL. */
typedef struct {
    void *context;
    /* When it is made, and each time that it is renewed. */
    void (*claim_leased)(void *context, Claim *claim);
    void (*claim_granted)(void *context, Claim *claim);
    /* Before the next claim is granted. `change` is packed, or NULL if there are no steps. */
    void (*claim_ended)(void *context, const Claim *claim, ClaimState state, GBytes *change);
    /* Its member still has the earlier incarnation's generation. */
    void (*zone_joined)(void *context, const char *zone, guint64 earlier_incarnation);
    /* A proposal was taken; `error` says why, if it then changed nothing. */
    void (*proposal_taken)(void *context, const Entry *entry, const GError *error);
    /* A task, its note, a question, an answer or a renewed reservation has come. */
    void (*message_received)(void *context, const char *zone, ProposalKind kind, const Value *body);
    /* FALSE leaves the entry untaken. */
    gboolean (*admits)(void *context, const Entry *entry);
} StateListener;

/* An entry by which a log can be recognized. */
typedef struct {
    guint64 position;
    guint64 digest;
} LogFingerprint;

typedef struct {
    LogFingerprint last;
    guint64 count;         /* Of the entries since format 2 started, or 0 if that is unknown. */
    guint64 changes;       /* How many changes with steps have been agreed. */
    Ruleset *rules;        /* Their format is the order's. */
    json_t *rule_versions; /* Each rule's identity to the version that last changed it. */
    GTree *members;        /* Zone to Member. */
    GTree *claims;         /* Position to Claim. */
    LockQueue *lock_queue;
    CommitHistory *commits;
    TaskRegistry *registry;
    Incomplete *incomplete;
    ConflictList *conflicts;
    StateListener listener;
} ReplicatedState;

ReplicatedState *replicated_new(StateListener listener);
void replicated_free(ReplicatedState *replicated);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReplicatedState, replicated_free)

LogFingerprint log_fingerprint_of(guint64 position, skep_bytes entry);
/* An error means that the entry cannot be read, and then no later one may be taken. */
gboolean replicated_take(ReplicatedState *replicated, guint64 position, skep_bytes bytes,
                         GError **error);
/* Takes `claim`, and queues it for its locks. */
void replicated_open_claim(ReplicatedState *replicated, Claim *claim);

static inline IncompleteView replicated_incomplete(const ReplicatedState *replicated)
{
    return (IncompleteView){replicated->incomplete, replicated->rules, replicated->members};
}

/* Whether directories may go under the claim: by its write, or by a repair that deletes files. */
gboolean replicated_claim_endangers_files(const ReplicatedState *replicated, const Claim *claim);
/* The newest format that this release and every member read, or the order's if that is newer. */
Format replicated_common_format(const ReplicatedState *replicated);
/* The members that do not read that format, as a JSON list of names. */
json_t *replicated_zones_before(const ReplicatedState *replicated, Format format);
/* The newest rules that every registered proxy has stored. */
guint64 replicated_active_rules_version(const ReplicatedState *replicated);
/* No zone needs the entries before this position. */
guint64 replicated_needed_from(const ReplicatedState *replicated);
