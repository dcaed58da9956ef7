/*
 * The part of the replicated state that lists the tables and partitions with a conflict of files
 * (files/conflict_kind.h). A conflict follows its object until that is dropped, or somebody accepts
 * it. Changes carry updates to the list.
 */
#pragma once

#include "change/change.h"
#include "files/file_step.h"

typedef GTree ConflictList;

ConflictList *conflict_list_new(void);

/* The updates for a change and its file steps, or NULL. `unix_ms` may be 0. */
Value *conflict_updates_find(const Change *change, const FileSteps *steps, const char *zone,
                             guint64 unix_ms);
/* Those of them that would change the list, or NULL. */
Value *conflict_list_select_updates(ConflictList *list, const Value *updates);
/* Takes updates, or what conflict_list_encode has given. */
void conflict_list_take(ConflictList *list, const Value *updates);
Value *conflict_list_encode(ConflictList *list);

/* Removes those within a database or table, or all if that is NULL. Whether there were any. */
gboolean conflict_list_accept(ConflictList *list, const Key *within);

/* Rows for the first 1,000 that pass `test`, which may be NULL. */
typedef gboolean (*ConflictTest)(const void *argument, const Key *key);
json_t *conflict_list_describe(ConflictList *list, ConflictTest test, const void *argument);
