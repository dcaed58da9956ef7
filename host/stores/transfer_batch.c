/* Takes all the items of a call through one stage after another, each on several threads. */
#include "host/stores/transfer_batch.h"

#include "common/containers.h"
#include "host/base/time_slice.h"
#include "host/stores/file_transfer.h"
#include "host/stores/meter.h"

enum { FEW_FILES = 4, SMALL_FILE_BYTES = 256 << 10 };

typedef void (*StageFn)(BatchItem *item, FileTransfer *transfer);

typedef struct {
    const GPtrArray *items;
    StageFn function;
    guint next;
} Stage;

static void *work(void *argument)
{
    Stage *stage = argument;
    for (guint i; (i = g_atomic_int_add(&stage->next, 1)) < stage->items->len;) {
        BatchItem *item = stage->items->pdata[i];
        if (item->transfer.error == NULL && !item->is_kept)
            stage->function(item, &item->transfer);
    }
    return NULL;
}

static void *help(void *stage)
{
    time_slice_restore();
    return work(stage);
}

/* A thread takes longer to start than a few small local files take to copy. */
static gboolean is_quick(const GPtrArray *items)
{
    FOR_EACH (const BatchItem, item, items) {
        const FileTransfer *transfer = &item->transfer;
        if (transfer->error == NULL &&
            (!location_is_local(transfer->from) || !location_is_local(transfer->to) ||
             item->asked->bytes > SMALL_FILE_BYTES))
            return FALSE;
    }
    return items->len <= FEW_FILES;
}

static void run_stage(const GPtrArray *items, guint parallel, StageFn function)
{
    Stage stage = {items, function, 0};
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    guint threads = is_quick(items) ? 1 : MIN(parallel, items->len);
    while (helpers->len + 1 < threads)
        g_ptr_array_add(helpers, g_thread_new("transfer", help, &stage));
    work(&stage);
    FOR_EACH (GThread, helper, helpers)
        g_thread_join(helper);
}

static gboolean is_going_well(const BatchItem *item)
{
    return item->transfer.error == NULL && !item->is_kept;
}

/* Each driver gets all that it has placed at once, so that they can share their syncs. */
static void commit_placed(const GPtrArray *items)
{
    g_autoptr(GHashTable) by_store =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (BatchItem, item, items) {
        Store *store = item->transfer.target;
        if (!is_going_well(item) || store->commit == NULL)
            continue;
        if (!g_hash_table_contains(by_store, store))
            g_hash_table_insert(by_store, store, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_store, store), &item->transfer);
    }
    GHashTableIter next;
    g_hash_table_iter_init(&next, by_store);
    for (void *store, *transfers; g_hash_table_iter_next(&next, &store, &transfers);)
        ((Store *)store)->commit(store, transfers);
}

/* ---- Copies ---- */

static gboolean look_at_target(BatchItem *item, const FileTransfer *transfer, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (!transfer->target->stat(transfer->target, transfer->to, &item->result, &problem)) {
        if (STORE_ERROR_IS(problem, NOT_FOUND))
            return TRUE;
        g_propagate_error(error, g_steal_pointer(&problem));
        return FALSE;
    }
    if (item->result.is_folder)
        return STORE_FAIL(error, CONFLICT, "%s is a folder", transfer->to->text);
    item->is_kept = item->result.bytes == item->asked->bytes;
    return TRUE;
}

static gboolean look_at_source(const skep_transfer *asked, FileTransfer *transfer, GError **error)
{
    FileFacts facts = {0};
    if (!transfer->source->stat(transfer->source, transfer->from, &facts, error))
        return FALSE;
    /* A host that reaches HDFS through rclone sees no tags, though the origin's may. */
    gboolean has_tags = asked->tag != NULL && asked->tag[0] != '\0' && facts.tag[0] != '\0';
    if (facts.is_folder || facts.bytes != asked->bytes ||
        (has_tags && !g_str_equal(asked->tag, facts.tag)))
        return STORE_FAIL(error, NOT_FOUND, "%s is another file by now", transfer->from->text);
    transfer->facts = facts;
    return TRUE;
}

static void prepare_copy(BatchItem *item, FileTransfer *transfer)
{
    if (meter_check_running(transfer->meter, &transfer->error) &&
        look_at_target(item, transfer, &transfer->error) && !item->is_kept)
        look_at_source(item->asked, transfer, &transfer->error);
}

static void make_copy(BatchItem *item G_GNUC_UNUSED, FileTransfer *transfer)
{
    if (transfer->is_placed) {
        /* Or the next try would keep it. */
        if (!file_transfer_verify(transfer, &transfer->error))
            transfer->target->remove(transfer->target, transfer->to, FALSE, NULL);
        return;
    }
    transfer->is_placed = meter_check_running(transfer->meter, &transfer->error) &&
                          transfer->target->put(transfer->target, transfer, &transfer->error);
    file_transfer_close_source(transfer);
}

static void prepare_and_make_copy(BatchItem *item, FileTransfer *transfer)
{
    prepare_copy(item, transfer);
    if (is_going_well(item))
        make_copy(item, transfer);
}

static void offer_to_bulk(const GPtrArray *items, BulkCopier *bulk)
{
    g_autoptr(GPtrArray) offered = g_ptr_array_new();
    FOR_EACH (BatchItem, item, items)
        if (is_going_well(item))
            g_ptr_array_add(offered, &item->transfer);
    if (offered->len > 0)
        bulk->copy(bulk, offered);
}

/* SKEP_NOT_FOUND would say that the source is gone. */
static void blame_target(FileTransfer *transfer)
{
    if (STORE_ERROR_IS(transfer->error, NOT_FOUND))
        transfer->error->code = SKEP_UNKNOWN;
}

static void describe_copy(BatchItem *item, FileTransfer *transfer)
{
    if (!transfer->target->stat(transfer->target, transfer->to, &item->result, &transfer->error))
        blame_target(transfer);
    else if (item->result.bytes != item->asked->bytes)
        (void)STORE_FAIL(&transfer->error, UNKNOWN, "%s has the wrong size after the copy",
                         transfer->to->text);
}

void transfer_batch_copy(const GPtrArray *items, BulkCopier *bulk, guint parallel)
{
    FOR_EACH (BatchItem, item, items) {
        item->transfer.facts.bytes = item->asked->bytes;
        meter_begin(&item->transfer);
    }
    if (bulk != NULL) {
        run_stage(items, parallel, prepare_copy);
        offer_to_bulk(items, bulk);
    }
    run_stage(items, parallel, bulk != NULL ? make_copy : prepare_and_make_copy);
    commit_placed(items);
    run_stage(items, parallel, describe_copy);
    FOR_EACH (BatchItem, item, items)
        meter_end(&item->transfer);
}

/* ---- Moves ---- */

static void make_move(BatchItem *item G_GNUC_UNUSED, FileTransfer *transfer)
{
    gsize length = strlen(transfer->from->text);
    transfer->is_move = TRUE;
    if (transfer->source != transfer->target)
        (void)STORE_FAIL(&transfer->error, INVALID, "%s and %s are in different stores",
                         transfer->from->text, transfer->to->text);
    else if (strncmp(transfer->from->text, transfer->to->text, length) == 0 &&
             transfer->to->text[length] == '/')
        (void)STORE_FAIL(&transfer->error, INVALID, "%s cannot move into itself",
                         transfer->from->text);
    else
        transfer->is_placed = transfer->target->move(transfer->target, transfer->from, transfer->to,
                                                     &transfer->error);
}

static void pass_over(void *argument G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                      const FileFacts *facts G_GNUC_UNUSED)
{
}

static void describe_move(BatchItem *item, FileTransfer *transfer)
{
    Store *store = transfer->target;
    if (store->stat(store, transfer->to, &item->result, &transfer->error) ||
        !STORE_ERROR_IS(transfer->error, NOT_FOUND))
        return;
    g_clear_error(&transfer->error);
    item->result = (FileFacts){.is_folder = TRUE};
    if (!store->list(store, transfer->to, pass_over, NULL, &transfer->error))
        blame_target(transfer);
}

void transfer_batch_move(const GPtrArray *items, guint parallel)
{
    run_stage(items, parallel, make_move);
    commit_placed(items);
    run_stage(items, parallel, describe_move);
}
