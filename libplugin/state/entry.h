/* The stored form of the order's entries. Every number here is stored. */
#pragma once

#include "base/format.h"
#include "wire/codec.h"

/* A proposal is a struct with one field: its id is the kind, and its value the struct below. */
typedef enum {
    PROPOSAL_JOIN = 1,
    PROPOSAL_CLAIM,
    PROPOSAL_CHANGE,
    PROPOSAL_RENEW,
    PROPOSAL_EXPIRE,
    PROPOSAL_PROGRESS,
    PROPOSAL_RULES,
    PROPOSAL_PROXY,
    PROPOSAL_EVICT,
    PROPOSAL_TASK,
    PROPOSAL_NOTE,
    PROPOSAL_QUESTION,
    PROPOSAL_ANSWER,
    PROPOSAL_SCHEDULE,
    PROPOSAL_ACCEPT, /* Since format 2. */
} ProposalKind;

enum { JOIN_NEWEST_FORMAT = 1, JOIN_SENDS_HEARTBEATS };
enum {
    CLAIM_SCOPE = 1,
    CLAIM_USER,
    CLAIM_METHOD,
    CLAIM_LEASE_MS,
    CLAIM_REMOVES_FOLDERS,
    CLAIM_COMMIT,
    CLAIM_TASK,
    CLAIM_WRITE_ID,
    CLAIM_QUESTION,  /* See work/inventory.h. Since format 2. */
    CLAIM_WRITE_IDS, /* Only in CHANGE_TERMS: of all the writes that were made under the claim. */
};
/* The CLAIM_METHOD of a claim that no write has used yet: see engine/leases.h. */
#define CLAIM_METHOD_OF_LEASE "lease"
/* The CLAIM_METHOD of a claim that publishes what a scan of files has found. */
#define CLAIM_METHOD_OF_SCAN "file scan"
/* And of one that publishes what clients have written past the proxy. Format 2. */
#define CLAIM_METHOD_OF_FOLLOWER "direct write"
/*
 * An Iceberg commit: enough for any zone that holds the table to make it. One digest is of its
 * pointer, and one of all that it asks for.
 */
enum {
    COMMIT_TABLE = 1,
    COMMIT_DIGEST,
    COMMIT_ZONES,
    COMMIT_REQUEST,
    COMMIT_GROUPS,
    COMMIT_REQUEST_DIGEST
};
/* A change with nothing packed only ends its claim. RESERVED has digests of partitions. */
enum {
    CHANGE_CLAIM = 1,
    CHANGE_PACKED,
    CHANGE_COMMIT_LANDED,
    CHANGE_RESERVED,
    CHANGE_GAPS,
    CHANGE_UNIT,
    CHANGE_CONFLICTS,   /* See state/conflict_list.h. This and the next two since format 2. */
    CHANGE_TERMS,       /* Those of the claim that were not known when it was made. */
    CHANGE_OPENS_LEASE, /* The zone gets a new claim on the same names, unless another waits. */
};
/* The fields of CHANGE_UNIT, since format 2: an object, and the zones that must report on it. */
enum { OPEN_UNIT_KEY = 1, OPEN_UNIT_ZONES };
enum { RENEW_CLAIMS = 1, RENEW_RESERVED, RENEW_LEASE_MS }; /* Claims, or else partitions. */
enum { EXPIRE_CLAIM = 1, EXPIRE_RENEWALS };
enum { PROGRESS_APPLIED = 1, PROGRESS_CHECKPOINT, PROGRESS_DIVERGED, PROGRESS_DIVERGED_TABLES };
enum { RULES_EDIT = 1 }; /* JSON, as document_edit takes it. */
enum { PROXY_NAME = 1, PROXY_RULES_VERSION };
enum { EVICT_ZONE = 1, EVICT_PROXY };
enum { TASK_REQUEST = 1 };
/* A note reports on a task, with its new rows. Each GAPS field is as in state/incomplete.h. */
enum { NOTE_TASK = 1, NOTE_STATUS, NOTE_ROWS, NOTE_STARTS_OVER, NOTE_GAPS };
enum { QUESTION_TASK = 1, QUESTION_RANGE, QUESTION_DIGESTS }; /* One for each of its zones. */
/* Answers a question or a claim. With nothing packed, all is equal. ACTIONS are report rows. */
enum {
    ANSWER_ENTRY_POSITION = 1,
    ANSWER_ENTRY_PACKED,
    ANSWER_ENTRY_GAPS,
    ANSWER_ENTRY_ACTIONS,
    ANSWER_ENTRY_TASK, /* With no position: the zone is still at work on this task's files, */
    ANSWER_ENTRY_TALLY /* and has come so far (repair/copy_meter.h). */
};
enum { SCHEDULE_RULE = 1, SCHEDULE_TERMS }; /* With no terms, it ends the schedule. */
enum { ACCEPT_WITHIN = 1 }; /* The key of a database or table. Without it, every conflict. */

/* An entry carries one proposal, or one chunk of a large one. */
typedef struct {
    const char *zone;
    guint64 incarnation;
    guint64 ticket; /* With the two above, the proposal's id. */
    guint64 floor;  /* The proposer is done with every lower ticket: later copies are void. */
    guint32 chunk;
    guint32 chunks;
    skep_bytes payload;
    Format format; /* The first entry in a newer format starts it. */

    /* These are 0 from a release that does not tell them. */
    guint64 generation;    /* Of the proposer's saved state: see engine/replay_barrier.h. */
    guint64 read_position; /* The last entry that the proposer had taken, */
    guint64 read_count;    /* and how many that made: see engine/missed_entries.h. */
} Entry;

/* What an entry takes besides its payload, at most. */
enum { ENTRY_OVERHEAD = 160 };

GBytes *entry_encode(const Entry *entry);
/* `entry` borrows from the result. */
Value *entry_decode(skep_bytes bytes, Entry *entry, GError **error);
