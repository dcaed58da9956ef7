/* Opens the order in etcd, and appends to it. */
#include "host/etcd/order.h"

#include "common/json.h"
#include "host/etcd/log.h"

static gboolean read_head(Order *order, guint64 *head, GError **error)
{
    g_auto(LogView) view = {0};
    gboolean ok = etcd_log_view((EtcdLog *)order, &view, error);
    *head = view.head;
    return ok;
}

/* ---- Appending ---- */

static Segment open_segment(EtcdLog *log)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    return log->open;
}

/* Takes effect only once, and only while the segment is the latest. */
static json_t *put_batch(EtcdLog *log, GArray *entries, GError **error)
{
    const Keyspace *space = &log->space;
    Segment segment = open_segment(log);
    gsize size = 0;
    json_t *value = etcd_batch_encode(entries, 0, &size);
    g_autofree char *id = g_uuid_string_random();
    json_t *key = kv_key(space, "log/" KV_HEX "/%s-" KV_HEX, segment.number, id, (guint64)size);
    json_t *otherwise =
        KV_LIST(kv_get(kv_with(kv_one(json_incref(key)), "keys_only", json_true())));
    json_t *conditions =
        KV_LIST(kv_if_created(json_incref(key), 0),
                kv_if_created(kv_key(space, "segments/" KV_HEX, segment.number), segment.created),
                kv_if_created(kv_key(space, "segments/" KV_HEX, segment.number + 1), 0));
    json_t *then = KV_LIST(KV_GET(space, "head"), kv_put(key, value),
                           kv_put(kv_key(space, "head"), kv_text(KV_HEX, (guint64)entries->len)));
    return kv_txn(space, conditions, then, otherwise, error);
}

static void number_entries(GArray *entries, guint64 first)
{
    for (guint i = 0; i < entries->len; i++)
        ORDER_ENTRY(entries, i)->position = first + i;
}

static gboolean append(Order *order, GArray *entries, guint64 *previous, GError **error)
{
    EtcdLog *log = (EtcdLog *)order;
    /* Goes round again only when a snapshot has just started a segment. */
    for (;;) {
        json_auto_t *reply = put_batch(log, entries, error);
        if (kv_succeeded(reply)) {
            number_entries(entries, etcd_log_position(log, kv_revision(reply)));
            *previous = etcd_log_head(log, kv_first(reply, 0));
            return TRUE;
        }
        const json_t *earlier_try = kv_first(reply, 0);
        if (earlier_try != NULL) {
            guint64 first = etcd_log_position(log, kv_read_number(earlier_try, "create_revision"));
            number_entries(entries, first);
            *previous = first - 1;
            return TRUE;
        }
        g_auto(LogView) view = {0};
        if (reply == NULL || !etcd_log_view(log, &view, error))
            return FALSE;
    }
}

static gboolean next_incarnation(Order *order, const char *zone, guint64 *incarnation,
                                 GError **error)
{
    const Keyspace *space = &((EtcdLog *)order)->space;
    json_auto_t *key = kv_key(space, INCARNATION_KEY, zone);
    for (guint64 last = 0;;) {
        json_t *unchanged = last == 0 ? kv_if_created(json_incref(key), 0)
                                      : kv_if_equal(json_incref(key), kv_text(KV_HEX, last));
        *incarnation = last + 1;
        json_auto_t *reply = kv_txn(space, KV_LIST(unchanged),
                                    KV_LIST(kv_put(json_incref(key), kv_text(KV_HEX, last + 1))),
                                    KV_LIST(kv_get(kv_one(json_incref(key)))), error);
        if (reply == NULL || kv_succeeded(reply))
            return reply != NULL;
        guint64 found = kv_value_hex(kv_first(reply, 0));
        if (found == last)
            return HOST_FAIL(error, FAILED, "The incarnation of %s in etcd is damaged", zone);
        last = found;
    }
}

static void free_log(Order *order)
{
    EtcdLog *log = (EtcdLog *)order;
    g_mutex_clear(&log->lock);
    g_free(log->identity);
    g_free(log);
}

Order *etcd_order_open(const Keyspace *space, guint64 retention_bytes, GError **error)
{
    g_autofree char *fresh_identity = g_uuid_string_random();
    json_auto_t *meta = etcd_log_create(space, fresh_identity, FALSE, error);
    if (meta == NULL)
        return NULL;
    if (member_flag(meta, "moving"))
        return HOST_FAIL_NULL(error, UNAVAILABLE,
                              "skep-move-log has not finished moving the log to etcd");
    EtcdLog *log = g_new0(EtcdLog, 1);
    log->space = *space;
    log->retention_bytes = retention_bytes;
    log->identity = g_strdup(member_text(meta, "identity"));
    log->base = member_integer(meta, "base");
    g_mutex_init(&log->lock);
    g_autoptr(Order) order = &log->order;
    *order = (Order){
        .identity = log->identity,
        .append = append,
        .follow = etcd_log_follow,
        .head = read_head,
        .next_incarnation = next_incarnation,
        .save_snapshot = etcd_log_save_snapshot,
        .load_snapshot = etcd_log_load_snapshot,
        .exchange_heartbeats = etcd_log_exchange_heartbeats,
        .free = free_log,
    };
    g_auto(LogView) view = {0};
    return etcd_log_view(log, &view, error) ? g_steal_pointer(&order) : NULL;
}
