/* Implements skep_storage: chooses the driver for each location, and reports what it did. */
#include "host/stores/stores.h"

#include "common/bytes.h"
#include "common/log.h"
#include "common/redact.h"
#include "host/stores/distcp.h"
#include "host/stores/from_memory.h"
#include "host/stores/hdfs.h"
#include "host/stores/local.h"
#include "host/stores/meter.h"
#include "host/stores/remote.h"
#include "host/stores/transfer_batch.h"

enum { MAX_WARNED_NAMES = 1000 };

struct Stores {
    skep_storage interface;
    GPtrArray *drivers; /* In the order in which they are asked. */
    BulkCopier *bulk;   /* Or NULL. */
    State *index;
    guint parallel;
    Meter meter;

    GMutex lock;        /* Guards what follows. */
    GHashTable *warned; /* The paths that are not UTF-8. */
};

/* Gives NULL unless it sets `*location`. */
static Store *find_store(const Stores *stores, const char *text, Location **location,
                         GError **error)
{
    g_autoptr(Location) parsed = location_parse(text, error);
    if (parsed == NULL)
        return NULL;
    FOR_EACH (Store, store, stores->drivers)
        if (store->serves(store, parsed)) {
            *location = g_steal_pointer(&parsed);
            return store;
        }
    (void)STORE_FAIL(error, INVALID, "this host cannot reach %s", parsed->text);
    return NULL;
}

static skep_status status_of(const GError *error)
{
    return error == NULL                  ? SKEP_OK
           : error->domain == STORE_ERROR ? (skep_status)error->code
                                          : SKEP_UNAVAILABLE;
}

static char *reason_of(const GError *error)
{
    g_autofree char *valid = g_utf8_make_valid(error != NULL ? error->message : "", -1);
    return redact_text(valid);
}

static void report(const GError *error, skep_result_fn result, void *argument)
{
    g_autofree char *reason = error != NULL ? reason_of(error) : NULL;
    result(argument, status_of(error), bytes_of_text(reason ?: ""));
}

static skep_file file_of(const char *name, const FileFacts *facts)
{
    return (skep_file){
        .size = sizeof(skep_file),
        .name = name,
        .bytes = facts->bytes,
        .modified_ms = facts->modified_ms,
        .version = facts->version,
        .tag = facts->tag,
        .is_folder = facts->is_folder,
    };
}

/* ---- Reading ---- */

typedef struct {
    Stores *stores;
    const char *location;
    skep_file_fn file;
    void *argument;
} Lister;

/* Once for each, since the scan meets it again every minute. */
static void warn_of_name(const Lister *lister, const char *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lister->stores->lock);
    g_autofree char *path = g_strconcat(lister->location, "/", name, NULL);
    if (g_hash_table_size(lister->stores->warned) >= MAX_WARNED_NAMES ||
        !g_hash_table_add(lister->stores->warned, g_strdup(path)))
        return;
    g_autofree char *shown = g_utf8_make_valid(path, -1);
    log_warning("%s is not copied, because its name is not valid UTF-8. Rename it", shown);
}

static void take_listed(void *argument, const char *name, const FileFacts *facts)
{
    const Lister *lister = argument;
    const skep_file file = file_of(name, facts);
    if (g_utf8_validate(name, -1, NULL))
        lister->file(lister->argument, &file);
    else
        warn_of_name(lister, name);
}

static void list(void *context, const char *text, skep_file_fn file, skep_result_fn result,
                 void *argument)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Location) location = NULL;
    Store *store = find_store(context, text, &location, &error);
    if (store != NULL)
        store->list(store, location, take_listed, &(Lister){context, text, file, argument}, &error);
    report(error, result, argument);
}

static gboolean append_bytes(void *bytes, const void *data, gsize size,
                             GError **error G_GNUC_UNUSED)
{
    g_string_append_len(bytes, data, (gssize)size);
    return TRUE;
}

static void read_file(void *context, const char *text, uint64_t offset, size_t length,
                      skep_result_fn result, void *argument)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Location) location = NULL;
    g_autoptr(GString) bytes = g_string_new(NULL);
    Store *store = find_store(context, text, &location, &error);
    if (store != NULL && store->read(store, location, offset, length, append_bytes, bytes, &error))
        result(argument, SKEP_OK, (skep_bytes){bytes->str, bytes->len});
    else
        report(error, result, argument);
}

/* ---- Copying and moving ---- */

static void item_free(void *argument)
{
    g_autofree BatchItem *item = argument;
    location_free(item->transfer.from);
    location_free(item->transfer.to);
    g_clear_error(&item->transfer.error);
}

static GPtrArray *make_items(Stores *stores, const skep_transfer *const *transfers, size_t count,
                             gboolean is_live)
{
    GPtrArray *items = g_ptr_array_new_full(count, item_free);
    for (size_t i = 0; i < count; i++) {
        BatchItem *item = g_new(BatchItem, 1);
        *item = (BatchItem){{.meter = &stores->meter, .is_live = is_live}, .asked = transfers[i]};
        FileTransfer *made = &item->transfer;
        made->source = find_store(stores, transfers[i]->from, &made->from, &made->error);
        if (made->source != NULL)
            made->target = find_store(stores, transfers[i]->to, &made->to, &made->error);
        g_ptr_array_add(items, item);
    }
    return items;
}

static void report_items(const GPtrArray *items, skep_transferred_fn done, void *argument)
{
    for (guint i = 0; i < items->len; i++) {
        const BatchItem *item = items->pdata[i];
        const GError *error = item->transfer.error;
        const skep_file file = file_of("", &item->result);
        g_autofree char *reason = error != NULL ? reason_of(error) : NULL;
        done(argument, i, status_of(error), error == NULL ? &file : NULL, reason);
    }
}

static void copy(void *context, const skep_transfer *const *transfers, size_t count, uint32_t flags,
                 skep_transferred_fn done, void *argument)
{
    Stores *stores = context;
    gboolean is_bulk = (flags & SKEP_COPY_BULK) != 0;
    g_autoptr(GPtrArray) items = make_items(stores, transfers, count, !is_bulk);
    transfer_batch_copy(items, is_bulk ? stores->bulk : NULL, stores->parallel);
    report_items(items, done, argument);
}

static void move(void *context, const skep_transfer *const *transfers, size_t count,
                 skep_transferred_fn done, void *argument)
{
    Stores *stores = context;
    g_autoptr(GPtrArray) items = make_items(stores, transfers, count, FALSE);
    transfer_batch_move(items, stores->parallel);
    report_items(items, done, argument);
}

/* ---- Folders ---- */

static void make_folder(void *context, const char *text, const char *model_text,
                        skep_result_fn result, void *argument)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Location) location = NULL;
    g_autoptr(Location) model = NULL;
    Store *store = find_store(context, text, &location, &error);
    gboolean has_model =
        model_text != NULL && find_store(context, model_text, &model, NULL) == store;
    if (store != NULL)
        store->make_folder(store, location, has_model ? model : NULL, &error);
    report(error, result, argument);
}

static gboolean remove_at(Stores *stores, const char *text, gboolean only_folders, GError **error)
{
    g_autoptr(Location) location = NULL;
    Store *store = find_store(stores, text, &location, error);
    if (store != NULL && location_name(location)[0] == '\0')
        return STORE_FAIL(error, INVALID, "%s is a whole store", location->text);
    return store != NULL && store->remove(store, location, only_folders, error);
}

static void remove_path(void *context, const char *text, uint32_t flags, skep_result_fn result,
                        void *argument)
{
    g_autoptr(GError) error = NULL;
    remove_at(context, text, (flags & SKEP_REMOVE_EMPTY) != 0, &error);
    report(error, result, argument);
}

/* ---- The host's own files ---- */

/* Takes `problem`, which may be NULL. */
static gboolean pass_on(GError *problem, GError **error)
{
    if (problem == NULL)
        return TRUE;
    g_autofree char *reason = reason_of(problem);
    g_set_error_literal(error, STORE_ERROR, status_of(problem), reason);
    g_error_free(problem);
    return FALSE;
}

gboolean stores_list(Stores *stores, const char *text, StoreFileFn take, void *argument,
                     GError **error)
{
    GError *problem = NULL;
    g_autoptr(Location) location = NULL;
    Store *store = find_store(stores, text, &location, &problem);
    if (store != NULL)
        store->list(store, location, take, argument, &problem);
    return pass_on(problem, error);
}

GBytes *stores_read(Stores *stores, const char *text, GError **error)
{
    GError *problem = NULL;
    g_autoptr(Location) location = NULL;
    g_autoptr(GString) bytes = g_string_new(NULL);
    Store *store = find_store(stores, text, &location, &problem);
    if (store != NULL)
        store->read(store, location, 0, G_MAXUINT64, append_bytes, bytes, &problem);
    return pass_on(problem, error) ? g_string_free_to_bytes(g_steal_pointer(&bytes)) : NULL;
}

gboolean stores_write(Stores *stores, const char *text, skep_bytes bytes, GError **error)
{
    GError *problem = NULL;
    g_autoptr(Location) location = NULL;
    Store *store = find_store(stores, text, &location, &problem);
    if (store != NULL)
        write_from_memory(store, location, bytes, &stores->meter, &problem);
    return pass_on(problem, error);
}

gboolean stores_remove(Stores *stores, const char *text, GError **error)
{
    GError *problem = NULL;
    remove_at(stores, text, FALSE, &problem);
    return pass_on(problem, error);
}

/* ---- The index ---- */

static skep_status report_index(const char *verb, const GError *error)
{
    log_warning("Cannot %s the file index: %s", verb, error->message);
    return HOST_ERROR_IS(error, UNKNOWN) ? SKEP_UNKNOWN : SKEP_UNAVAILABLE;
}

static skep_status read_index(void *context, const char *key, int is_prefix, skep_record_fn record,
                              void *argument)
{
    State *index = ((Stores *)context)->index;
    g_autoptr(GError) error = NULL;
    if (index == NULL)
        return SKEP_INVALID;
    return (is_prefix ? index->load : index->get)(index, key, record, argument, &error)
               ? SKEP_OK
               : report_index("read", error);
}

static skep_status save_index(void *context, const char *const *keys, const skep_bytes *values,
                              size_t count)
{
    State *index = ((Stores *)context)->index;
    g_autoptr(GError) error = NULL;
    if (index == NULL)
        return SKEP_INVALID;
    return index->save(index, keys, values, count, &error) ? SKEP_OK : report_index("save", error);
}

/* ---- Its life ---- */

static void store_free(void *store)
{
    ((Store *)store)->free(store);
}

static gboolean add_hadoop(Stores *stores, const Settings *settings, GError **error)
{
    Store *hdfs = hdfs_store_new(settings, stores->meter.stop, error);
    if (hdfs == NULL)
        return FALSE;
    g_ptr_array_add(stores->drivers, hdfs);
    return settings_text(settings, DISTCP_SETTING) == NULL ||
           (stores->bulk = distcp_new(settings, stores->meter.stop, error)) != NULL;
}

Stores *stores_new(const Settings *settings, State *index, GError **error)
{
    g_autoptr(Stores) stores = g_new0(Stores, 1);
    stores->interface = (skep_storage){
        .size = sizeof(skep_storage),
        .context = stores,
        .list = list,
        .read = read_file,
        .copy = copy,
        .move = move,
        .make_folder = make_folder,
        .remove = remove_path,
        .read_index = read_index,
        .save_index = save_index,
    };
    stores->index = index;
    stores->parallel = settings_number(settings, "skep.copy.parallel");
    stores->meter.bytes_per_second = settings_number(settings, "skep.copy.live.bytes.per.second");
    stores->meter.stop = g_cancellable_new();
    g_mutex_init(&stores->meter.lock);
    g_mutex_init(&stores->lock);
    stores->warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    stores->drivers = g_ptr_array_new_with_free_func(store_free);
    g_ptr_array_add(stores->drivers, local_store_new(settings, stores->meter.stop));
    if (!add_hadoop(stores, settings, error))
        return NULL;
    g_ptr_array_add(stores->drivers, remote_store_new(settings, stores->meter.stop));
    return g_steal_pointer(&stores);
}

void stores_free(Stores *stores)
{
    if (stores->bulk != NULL)
        stores->bulk->free(stores->bulk);
    g_ptr_array_unref(stores->drivers);
    g_hash_table_unref(stores->warned);
    g_object_unref(stores->meter.stop);
    g_mutex_clear(&stores->meter.lock);
    g_mutex_clear(&stores->lock);
    g_free(stores);
}

void stores_set_limit(Stores *stores, guint64 bytes_per_second)
{
    stores->meter.bytes_per_second = bytes_per_second;
}

const skep_storage *stores_interface(const Stores *stores)
{
    return &stores->interface;
}

void stores_stop_copying(Stores *stores)
{
    g_atomic_int_set(&stores->meter.is_closed, TRUE);
}

void stores_stop(Stores *stores)
{
    stores_stop_copying(stores);
    g_cancellable_cancel(stores->meter.stop);
}

CopyProgress stores_progress(Stores *stores)
{
    return meter_read(&stores->meter);
}
