/*
 * An Iceberg commit is an alter_table that moves the pointer of a table or view.
 * Iceberg's locks hold within one zone, so the claim is what orders commits. A client that gets no
 * answer reads the table and believes what it sees, so a commit that may have been seen is never
 * undone for good: it is sent again, by this zone or by the one that takes over its claim.
 */
#pragma once

#include "work/origin/write_work.h"

/* A claim's CLAIM_COMMIT, or NULL unless the write alters a replicated Iceberg table. */
Value *commit_describe(const Submission *submission, const Ruleset *rules, const char *zone);
/* What the claim, and the pointers that the order has seen, say of its write. */
Commit commit_of(const Claim *claim, CommitHistory *commits);
/* The write that a claim's terms describe, in `protocol`; or NULL. */
Submission *commit_submission(const Value *terms, skep_protocol protocol);

/*
 * For any write: FALSE if it would move a pointer back. For a commit that has landed before, sets
 * `work->reply`.
 */
gboolean commit_judge(WriteWork *work, ObjectSet *agreed);
/* Sends it again if it has had no answer, and has not landed. */
gboolean commit_push_forward(WriteWork *work, Metastore *metastore);
/* For any write: FALSE, after a step towards mending that, if a late call moved a pointer back. */
gboolean commit_check_not_overrun(WriteWork *work, Metastore *metastore, ObjectSet *reading);
/* Whether `reading` shows that this commit has moved the pointer. */
gboolean commit_has_landed(const WriteWork *work, ObjectSet *reading);
