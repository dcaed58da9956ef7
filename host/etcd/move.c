/* Moving an embedded log to etcd. Until the last step, `meta` says "moving", and hosts wait. */
#include "common/json.h"
#include "host/etcd/log.h"
#include "host/etcd/order.h"
#include "host/order/embedded.h"

typedef struct {
    const Keyspace *space;
    json_t *unfinished; /* The value of `meta` during the move. */
    GCancellable *stop;
    GError *error;
} Move;

/* So that a second run of the move cannot touch a log that is in use. */
static json_t *if_unfinished(const Move *move)
{
    return kv_if_equal(kv_key(move->space, "meta"), json_incref(move->unfinished));
}

/* A sealed log gives the same pages each time, and their positions have no gaps. */
static void copy_page(void *argument, GArray *entries, guint64 head)
{
    Move *move = argument;
    guint64 first = ORDER_ENTRY(entries, 0)->position;
    gsize size = 0;
    json_t *value = etcd_batch_encode(entries, first, &size);
    json_t *key =
        kv_key(move->space, "log/" KV_HEX "/" KV_HEX "-" KV_HEX, (guint64)0, first, (guint64)size);
    json_t *conditions = KV_LIST(if_unfinished(move), kv_if_created(json_incref(key), 0));
    json_auto_t *reply =
        kv_txn(move->space, conditions, KV_LIST(kv_put(key, value)), NULL, &move->error);
    if (reply == NULL || ORDER_ENTRY(entries, entries->len - 1)->position == head)
        g_cancellable_cancel(move->stop);
}

static gboolean copy_entries(Move *move, Order *source, const OrderSummary *summary, GError **error)
{
    g_autoptr(GCancellable) stop = move->stop = g_cancellable_new();
    if (summary->head > 0 &&
        !source->follow(source, MAX(summary->floor, 1), copy_page, move, stop, error))
        return FALSE;
    if (move->error == NULL)
        return TRUE;
    g_propagate_error(error, move->error);
    return FALSE;
}

static gboolean copy_incarnations(const Move *move, GHashTable *incarnations, GError **error)
{
    GHashTableIter next;
    g_hash_table_iter_init(&next, incarnations);
    for (void *zone, *last; g_hash_table_iter_next(&next, &zone, &last);) {
        json_t *put = kv_put(kv_key(move->space, INCARNATION_KEY, (const char *)zone),
                             kv_text(KV_HEX, *(guint64 *)last));
        if (!kv_run(move->space, KV_LIST(if_unfinished(move)), KV_LIST(put), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean copy(const Keyspace *space, Order *source, GError **error)
{
    json_auto_t *cluster = kv_range(space, kv_one(kv_key(space, "meta")), error);
    json_auto_t *unfinished = etcd_log_meta(cluster, source->identity, 0, TRUE);
    Move move = {.space = space, .unfinished = unfinished};
    g_auto(OrderSummary) summary = {0};
    if (cluster == NULL || !embedded_order_seal(source, &summary, error) ||
        !copy_entries(&move, source, &summary, error) ||
        !copy_incarnations(&move, summary.incarnations, error))
        return FALSE;
    if (summary.snapshot != NULL &&
        !etcd_snapshot_store(space, summary.snapshot_position, summary.snapshot, error))
        return FALSE;
    json_t *finished = etcd_log_meta(cluster, source->identity, summary.head, FALSE);
    return kv_run(space, KV_LIST(if_unfinished(&move)),
                  KV_LIST(kv_put(kv_key(space, "floor"), kv_text(KV_HEX, summary.floor)),
                          kv_put(kv_key(space, "meta"), finished)),
                  error);
}

gboolean etcd_order_move_from(const Keyspace *space, const char *path, GError **error)
{
    g_autoptr(Order) source = embedded_order_open_to_move(path, error);
    if (source == NULL)
        return FALSE;
    json_auto_t *meta = etcd_log_create(space, source->identity, TRUE, error);
    if (meta == NULL)
        return FALSE;
    if (!g_str_equal(member_text(meta, "identity"), source->identity))
        return HOST_FAIL(error, FAILED,
                         "etcd already holds another log under %s. Choose another "
                         "skep.order.etcd.prefix",
                         space->prefix);
    return !member_flag(meta, "moving") || copy(space, source, error);
}
