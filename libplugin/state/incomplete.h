/*
 * The part of the replicated state that says which tables are incomplete: each one's gaps
 * (catalog/gap.h). Entries carry updates to them, as a list of such structs:
 *
 *   with a GAP_LOCATION      the partition is a gap
 *   with GAP_RENAMED_TO      the table has that name now
 *   with GAP_UNSEEN_SINCE    a task that began there has met all of the table's gaps
 *   with none of these       the table has gone; or the partition is no gap of GAP_ZONE's any more
 *
 * A table that a task has added in a zone has one gap that stands for all its partitions, until
 * they are copied.
 *
 * Releases of format 1 pass over the gap updates, and send none.
 */
#pragma once

#include "change/change.h"
#include "state/scope.h"

/* From a table's key to its gaps. */
typedef GTree Incomplete;

Incomplete *incomplete_new(void);
void incomplete_take(Incomplete *incomplete, const Value *updates, guint64 position);
/* Forgets the tables that no Hive rule matches. */
void incomplete_follow_rules(Incomplete *incomplete, const Ruleset *rules);
Value *incomplete_encode(Incomplete *incomplete);
void incomplete_decode(Incomplete *incomplete, const Value *tables);

/* What a write did, by its two readings and the change that it publishes; or NULL. */
Value *incomplete_updates_of_write(const Ruleset *rules, const char *zone, ObjectSet *before,
                                   ObjectSet *after, const Change *published);
/* One item each: a task adds the table in `zone`; and it has copied the partitions there. */
Value *incomplete_updates_of_adding(const Key *table, const char *zone, const char *truth);
Value *incomplete_updates_of_copy(const Key *table, const char *zone);
/* The gap updates that would change anything, or NULL. Ordinary writes have none. */
Value *incomplete_select_updates(Incomplete *incomplete, const Value *updates);

/* Whether a task has added the table in `zone`, and its partitions are yet to come from `truth`. */
gboolean incomplete_awaits_copy(Incomplete *incomplete, const Key *table, const char *zone,
                                const char *truth);
/* The keys, within the scope, of the partitions that `zone` has not got; or else their table's. */
Value *incomplete_list_missing(Incomplete *incomplete, Scope *scope, const char *zone);

/* What the two functions below need of the replicated state. */
typedef struct {
    Incomplete *incomplete;
    const Ruleset *rules;
    GTree *members;
} IncompleteView;

/* A table's row; or NULL if no zone lacks any of its partitions. */
json_t *incomplete_describe_table(IncompleteView view, const Key *table);
json_t *incomplete_describe(IncompleteView view);
