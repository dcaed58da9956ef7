/* Runs the copies, or the moves, of one call of skep_storage. */
#pragma once

#include "host/stores/store.h"

/* A FileTransfer, and what only this file needs. One whose `error` is set already is passed over.
 */
typedef struct {
    FileTransfer transfer;
    const skep_transfer *asked;
    gboolean is_kept; /* The target was there. */
    FileFacts result; /* Of the target, unless there is an error. */
} BatchItem;

/* Each takes an array of BatchItem, and works on `parallel` of them at once. `bulk` may be NULL. */
void transfer_batch_copy(const GPtrArray *items, BulkCopier *bulk, guint parallel);
void transfer_batch_move(const GPtrArray *items, guint parallel);
