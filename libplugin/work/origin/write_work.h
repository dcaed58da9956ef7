/* The state of a client's write, which write.c and the files beside it share. */
#pragma once

#include "classify/reply.h"
#include "work/origin/known_table.h"
#include "work/work.h"

/* What is known of a write that is an Iceberg commit. All FALSE for any other. */
typedef struct {
    gboolean is_commit;
    gboolean is_inherited; /* From an expired claim, so no client waits for it. */
    PointerUse use;
    gboolean is_stale;   /* Its base is gone, so it can never land. */
    gboolean has_landed; /* It has moved the pointer. */
} Commit;

typedef struct {
    Work base;
    Submission *submission; /* NULL if an earlier host sent the request, unless it is a commit. */
    gboolean may_use_ahead; /* No change has come since `submission->ahead` was read. */
    Commit commit;
    Value *inventories; /* As in foreign_folders.h, or NULL if no other zone's files are at risk. */
    UnseenChanges unseen;
    KnownTable *known; /* What the last write has left, and then what this one leaves; or NULL. */

    /* Kept from try to try. */
    gboolean was_sent; /* The request may have reached the metastore. */
    GBytes *reply;     /* The metastore's, or NULL. */
    gboolean has_deleted_folders;
    gboolean is_held_alike; /* Every zone has answered that it holds the table as this one does. */

    /* Results. */
    GBytes *change;   /* Packed, or NULL if it has no steps. */
    Value *gaps;      /* Gap updates as in state/incomplete.h, or NULL. */
    Value *conflicts; /* Updates as in state/conflict_list.h, or NULL. */
} WriteWork;

/* Whether the metastore has answered the request, and not with an exception. */
static inline gboolean write_was_accepted(const WriteWork *work)
{
    return work->reply != NULL && reply_is_result(bytes_view(work->reply));
}
