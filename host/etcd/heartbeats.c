/* Heartbeats in etcd: a key for each zone, which is no part of the log. */
#include "common/bytes.h"
#include "common/json.h"
#include "host/etcd/log.h"

enum { EXCHANGES_PER_COMPACTION = 150 };

/* An idle log has no checkpoints to do it. One round's history is left, for slow readers. */
static void compact_now_and_then(EtcdLog *log, guint64 revision)
{
    guint64 earlier = 0;
    g_mutex_lock(&log->lock);
    if (log->exchanges++ % EXCHANGES_PER_COMPACTION == 0) {
        earlier = log->compacts_next_to;
        log->compacts_next_to = revision;
    }
    g_mutex_unlock(&log->lock);
    if (earlier != 0)
        kv_compact(&log->space, earlier);
}

gboolean etcd_log_exchange_heartbeats(Order *order, const char *zone, skep_bytes heartbeat,
                                      skep_record_fn record, void *argument, GError **error)
{
    const Keyspace *space = &((EtcdLog *)order)->space;
    json_t *exchange = KV_LIST(
        kv_get(kv_under(kv_key(space, "heartbeats/"))),
        kv_put(kv_key(space, "heartbeats/%s", zone), kv_data(heartbeat.data, heartbeat.size)));
    json_auto_t *reply =
        kv_txn(space, KV_LIST(kv_if_created(kv_key(space, "meta"), 0)), NULL, exchange, error);
    if (reply == NULL)
        return FALSE;
    if (kv_succeeded(reply))
        return HOST_FAIL(error, REPLACED, "etcd holds no Skep log under %s", space->prefix);
    FOR_EACH_ITEM (pair, kv_found(reply, 0)) {
        g_autofree char *key = kv_read_text(pair, "key");
        g_autoptr(GBytes) value = kv_read_bytes(pair, "value");
        record(argument, strrchr(key, '/') + 1, bytes_view(value));
    }
    compact_now_and_then((EtcdLog *)order, kv_revision(reply));
    return TRUE;
}
