/* Snapshots of the log in etcd, and the trimming that they allow. */
#include "common/json.h"
#include "host/etcd/log.h"

static gboolean put_chunks(const Keyspace *space, const char *name, GBytes *snapshot,
                           GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(snapshot, &size);
    for (guint64 offset = 0; offset < size; offset += KV_CHUNK_BYTES) {
        json_t *put = kv_put(kv_key(space, "snapshots/%s/" KV_HEX, name, offset),
                             kv_data(data + offset, MIN(size - offset, KV_CHUNK_BYTES)));
        if (!kv_run(space, NULL, KV_LIST(put), error))
            return FALSE;
    }
    return TRUE;
}

/* The chunks are inert until `snapshot` names them. The next snapshot deletes any orphans. */
gboolean etcd_snapshot_store(const Keyspace *space, guint64 position, GBytes *snapshot,
                             GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *name = g_strdup_printf(KV_HEX "/%s", position, id);
    if (!put_chunks(space, name, snapshot, error))
        return FALSE;
    return kv_run(space, KV_LIST(kv_if_less(kv_key(space, "snapshot"), kv_text(KV_HEX, position))),
                  KV_LIST(kv_put(kv_key(space, "snapshot"), kv_text("%s", name)),
                          kv_delete(kv_between(kv_key(space, "snapshots/"),
                                               kv_key(space, "snapshots/" KV_HEX, position)))),
                  error);
}

static void add_chunk(void *snapshot, const json_t *pair)
{
    g_autoptr(GBytes) chunk = kv_read_bytes(pair, "value");
    g_byte_array_append(snapshot, g_bytes_get_data(chunk, NULL), g_bytes_get_size(chunk));
}

GBytes *etcd_log_load_snapshot(Order *order, GError **error)
{
    const Keyspace *space = &((EtcdLog *)order)->space;
    json_auto_t *reply = kv_txn(space, NULL, KV_LIST(KV_GET(space, "snapshot")), NULL, error);
    if (reply == NULL)
        return NULL;
    if (kv_value_hex(kv_first(reply, 0)) == 0)
        return HOST_FAIL_NULL(error, FAILED, "The log has no snapshot");
    g_autofree char *name = kv_read_text(kv_first(reply, 0), "value");
    g_autoptr(GByteArray) snapshot = g_byte_array_new();
    if (!kv_scan(space, kv_under(kv_key(space, "snapshots/%s/", name)), kv_revision(reply),
                 add_chunk, snapshot, error))
        return NULL;
    return g_byte_array_free_to_bytes(g_steal_pointer(&snapshot));
}

/* Ends the latest segment unless it is empty, and gives its size. */
static gboolean start_segment(EtcdLog *log, const Segment *latest, guint64 *bytes, GError **error)
{
    const Keyspace *space = &log->space;
    json_auto_t *listing = etcd_log_list(log, latest->number, 0, 0, error);
    FOR_EACH_ITEM (pair, json_object_get(listing, "kvs"))
        *bytes += kv_key_hex(pair);
    if (*bytes == 0)
        return listing != NULL;
    json_t *next = kv_key(space, "segments/" KV_HEX, latest->number + 1);
    json_t *conditions =
        KV_LIST(kv_if_created(json_incref(next), 0),
                kv_if_created(kv_key(space, "segments/" KV_HEX, latest->number), latest->created));
    return kv_run(space, conditions, KV_LIST(kv_put(next, kv_text(KV_HEX, *bytes))), error);
}

/* The index of the oldest segment to keep. */
static guint choose_floor(const EtcdLog *log, const LogView *view, guint64 latest_bytes,
                          guint64 snapshot_position, guint64 trim_before)
{
    guint64 kept = latest_bytes;
    for (guint i = view->segments->len - 1; i > 0; i--) {
        const Segment *segment = VIEW_SEGMENT(view, i);
        guint64 start = etcd_log_position(log, segment->created);
        kept += segment->previous_bytes;
        if (start <= snapshot_position && (start <= trim_before || kept > log->retention_bytes))
            return i;
    }
    return 0;
}

static gboolean trim(const EtcdLog *log, const Segment *oldest, GError **error)
{
    const Keyspace *space = &log->space;
    guint64 floor = etcd_log_position(log, oldest->created);
    return kv_run(space, KV_LIST(kv_if_less(kv_key(space, "floor"), kv_text(KV_HEX, floor))),
                  KV_LIST(kv_put(kv_key(space, "floor"), kv_text(KV_HEX, floor)),
                          kv_delete(kv_between(kv_key(space, "log/"),
                                               kv_key(space, "log/" KV_HEX, oldest->number))),
                          kv_delete(kv_between(kv_key(space, "segments/"),
                                               kv_key(space, "segments/" KV_HEX, oldest->number)))),
                  error);
}

gboolean etcd_log_save_snapshot(Order *order, guint64 position, GBytes *snapshot,
                                guint64 trim_before, GError **error)
{
    EtcdLog *log = (EtcdLog *)order;
    g_auto(LogView) view = {0};
    if (!etcd_log_view(log, &view, error))
        return FALSE;
    if (position > view.snapshot_position &&
        !etcd_snapshot_store(&log->space, position, snapshot, error))
        return FALSE;
    const Segment *latest = VIEW_SEGMENT(&view, view.segments->len - 1);
    guint64 latest_bytes = 0;
    if (!start_segment(log, latest, &latest_bytes, error))
        return FALSE;
    guint oldest =
        choose_floor(log, &view, latest_bytes, MAX(position, view.snapshot_position), trim_before);
    if (oldest > 0 && !trim(log, VIEW_SEGMENT(&view, oldest), error))
        return FALSE;
    /* One segment's worth is left, for watches that lag a little. */
    kv_compact(&log->space, latest->created);
    return TRUE;
}
