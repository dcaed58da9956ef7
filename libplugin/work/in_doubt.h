/*
 * Recovery from late calls. A call that got no answer may still land, so its objects are in doubt:
 * an in-doubt record (records.h) says how they should read, and whatever differs is put back.
 */
#pragma once

#include "work/restore.h"

typedef struct {
    Work base;
    guint64 ending; /* The record's claim if this is its last check, or 0. */
} InDoubtWork;

/* Starts `new_record` about the read set's objects. It expects them as they now are. */
gboolean in_doubt_begin(Work *work, Metastore *metastore, ReadSet *read_set,
                        const Effects *effects);
/* Undoes whatever late calls have landed. `any_landed` may be NULL. */
gboolean in_doubt_check(Work *work, Metastore *metastore, gboolean *any_landed);
/* The same, for the objects in a tree of marks alone, and those made in such a database. */
gboolean in_doubt_restore_suspects(Work *work, Metastore *metastore, GTree *suspects);
/* After `change`: undoes the late calls that landed on a table just before it was renamed. */
gboolean in_doubt_restore_renamed(Work *work, Metastore *metastore, const Change *change);
/*
 * Whether the `count`th reading of the read set was free of late calls. If not, they are undone,
 * and the caller reads again unless `error` is set.
 */
gboolean in_doubt_verify_reading(Work *work, Metastore *metastore, ReadSet *read_set,
                                 ObjectSet *reading, guint count);
/* Undoes and saves what has landed, and erases the record that is ending. Takes an InDoubtWork. */
gboolean in_doubt_settle(Work *work, Metastore *metastore);
