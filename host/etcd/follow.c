/* Following the log in etcd: read what is there, then watch for the rest. */
#include "common/json.h"
#include "host/etcd/log.h"

enum {
    /* A watch of a hung member is just quiet, so after this long the head is read instead. */
    QUIET_US = G_USEC_PER_SEC,
    FETCH_BATCHES = 100, /* Within etcd's 128 operations for a transaction. */
};

typedef struct {
    EtcdLog *log;
    guint64 position, head;
    OrderPageFn function;
    void *argument;
    GCancellable *stop;
} Follower;

static gboolean is_stopped(const Follower *follower)
{
    return g_cancellable_is_cancelled(follower->stop);
}

static void hand_over(Follower *follower, GArray *entries)
{
    if (entries->len == 0 || is_stopped(follower))
        return;
    guint64 last = ORDER_ENTRY(entries, entries->len - 1)->position;
    follower->position = last + 1;
    follower->head = MAX(follower->head, last);
    follower->function(follower->argument, entries, follower->head);
}

/* Fetches a bounded run of `keys` from `*next` on, and moves that past them. */
static gboolean fetch(Follower *follower, const json_t *keys, gsize *next, guint64 revision,
                      GError **error)
{
    json_t *operations = json_array();
    gsize count = 0;
    for (guint64 bytes = 0;
         *next < json_array_size(keys) && count < FETCH_BATCHES && bytes < ORDER_MAX_BATCH_BYTES;
         count++) {
        const json_t *pair = json_array_get(keys, (*next)++);
        json_t *range = kv_one(json_incref(json_object_get(pair, "key")));
        json_array_append_new(operations, kv_get(kv_with(range, "revision", kv_number(revision))));
        bytes += kv_key_hex(pair);
    }
    json_auto_t *reply = kv_txn(&follower->log->space, NULL, operations, NULL, error);
    if (reply == NULL)
        return FALSE;
    g_autoptr(GArray) entries = order_entries_new();
    for (gsize i = 0; i < count; i++)
        etcd_batch_decode(follower->log, kv_first(reply, i), follower->position, entries);
    hand_over(follower, entries);
    return TRUE;
}

static gboolean read_segment(Follower *follower, guint64 segment, guint64 revision, GError **error)
{
    const EtcdLog *log = follower->log;
    guint64 from = follower->position > log->base ? (follower->position - log->base) / 256 : 0;
    json_auto_t *listing = etcd_log_list(log, segment, revision, from, error);
    const json_t *keys = json_object_get(listing, "kvs");
    for (gsize next = 0; next < json_array_size(keys) && !is_stopped(follower);)
        if (!fetch(follower, keys, &next, revision, error))
            return FALSE;
    return listing != NULL;
}

static gboolean read_stored(Follower *follower, const LogView *view, GError **error)
{
    guint count = view->segments->len;
    for (guint i = 0; i < count && follower->position <= view->head && !is_stopped(follower); i++) {
        if (i + 1 < count && etcd_log_position(follower->log, VIEW_SEGMENT(view, i + 1)->created) <=
                                 follower->position)
            continue;
        if (!read_segment(follower, VIEW_SEGMENT(view, i)->number, view->revision, error))
            return FALSE;
    }
    return TRUE;
}

static void take_events(Follower *follower, const json_t *events)
{
    g_autoptr(GArray) entries = order_entries_new();
    FOR_EACH_ITEM (event, events)
        etcd_batch_decode(follower->log, json_object_get(event, "kv"), follower->position, entries);
    hand_over(follower, entries);
}

/* Returns TRUE when stopped, or when the watch has missed something that reading will find. */
static gboolean watch_from(Follower *follower, guint64 revision, GError **error)
{
    const Keyspace *space = &follower->log->space;
    json_t *request = kv_under(kv_key(space, "log/"));
    json_object_update_new(request, json_pack("{sos[s]sb}", "start_revision", kv_number(revision),
                                              "filters", "NODELETE", "fragment", TRUE));
    g_autoptr(EtcdWatch) watch = etcd_watch_new(space->etcd, request);
    while (!is_stopped(follower)) {
        json_auto_t *reply =
            etcd_watch_next(watch, g_get_monotonic_time() + QUIET_US, follower->stop, error);
        if (*error != NULL)
            return FALSE;
        if (member_flag(reply, "canceled"))
            return kv_read_number(reply, "compact_revision") != 0 ||
                   HOST_FAIL(error, UNAVAILABLE, "etcd cancelled the watch");
        take_events(follower, json_object_get(reply, "events"));
        if (reply != NULL || is_stopped(follower))
            continue;
        g_auto(LogView) view = {0};
        if (!etcd_log_view(follower->log, &view, error))
            return FALSE;
        if (view.head + 1 != follower->position)
            break;
    }
    return TRUE;
}

gboolean etcd_log_follow(Order *order, guint64 position, OrderPageFn function, void *argument,
                         GCancellable *stop, GError **error)
{
    Follower follower = {(EtcdLog *)order, position, 0, function, argument, stop};
    while (!is_stopped(&follower)) {
        g_auto(LogView) view = {0};
        if (!etcd_log_view(follower.log, &view, error) ||
            !order_check_position(follower.position, view.floor, view.head, error))
            return FALSE;
        follower.head = view.head;
        g_autoptr(GError) failure = NULL;
        if (read_stored(&follower, &view, &failure) && !is_stopped(&follower))
            watch_from(&follower, view.revision + 1, &failure);
        /* That is etcd's history being compacted, not the log: look again. */
        if (failure != NULL && !HOST_ERROR_IS(failure, COMPACTED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
    }
    return TRUE;
}
