/* Encodes the log's batches and its `meta`, and reads its keys at one revision. */
#include "host/etcd/log.h"

#include "common/json.h"

G_STATIC_ASSERT(ORDER_MAX_BATCH_ENTRIES <= 256);

guint64 etcd_log_position(const EtcdLog *log, guint64 revision)
{
    return log->base + revision * 256;
}

/* ---- Batches ---- */

json_t *etcd_batch_encode(GArray *entries, guint64 first, gsize *size)
{
    GVariantBuilder list;
    g_variant_builder_init(&list, G_VARIANT_TYPE("aay"));
    for (guint i = 0; i < entries->len; i++)
        g_variant_builder_add_value(&list,
                                    g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING,
                                                             ORDER_ENTRY(entries, i)->bytes, TRUE));
    g_autoptr(GVariant) batch =
        g_variant_ref_sink(g_variant_new("(taay)", GUINT64_TO_LE(first), &list));
    *size = g_variant_get_size(batch);
    return kv_data(g_variant_get_data(batch), *size);
}

void etcd_batch_decode(const EtcdLog *log, const json_t *pair, guint64 from, GArray *entries)
{
    g_autoptr(GBytes) bytes = kv_read_bytes(pair, "value");
    g_autoptr(GVariant) batch =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE("(taay)"), bytes, FALSE));
    g_autoptr(GVariant) list = NULL;
    guint64 first = 0;
    g_variant_get(batch, "(t@aay)", &first, &list);
    first = first != 0 ? GUINT64_FROM_LE(first)
                       : etcd_log_position(log, kv_read_number(pair, "create_revision"));
    for (gsize i = from > first ? from - first : 0; i < g_variant_n_children(list); i++) {
        g_autoptr(GVariant) entry = g_variant_get_child_value(list, i);
        order_entries_add(entries, first + i, g_variant_get_data_as_bytes(entry));
    }
}

/* ---- What the log is ---- */

static const char *cluster_of(const json_t *reply)
{
    return member_text(json_object_get(reply, "header"), "cluster_id");
}

json_t *etcd_log_meta(const json_t *reply, const char *identity, guint64 base, gboolean moving)
{
    json_auto_t *meta =
        json_pack("{sissss?sIsb}", "format", ETCD_LOG_FORMAT, "identity", identity, "cluster",
                  cluster_of(reply), "base", (json_int_t)base, "moving", moving);
    g_autofree char *text = json_dumps(meta, JSON_COMPACT);
    return kv_text("%s", text);
}

static gboolean check_meta(const Keyspace *space, const json_t *meta, const json_t *reply,
                           GError **error)
{
    json_int_t format = member_integer(meta, "format");
    if (format > ETCD_LOG_FORMAT)
        return HOST_FAIL(error, REPLACED,
                         "The log in etcd has format %" JSON_INTEGER_FORMAT
                         ", and this release reads up to %d. Upgrade Skep",
                         format, ETCD_LOG_FORMAT);
    if (format == 0 || member_text(meta, "identity") == NULL)
        return HOST_FAIL(error, REPLACED, "etcd holds no Skep log under %s", space->prefix);
    return g_strcmp0(member_text(meta, "cluster"), cluster_of(reply)) == 0 ||
           HOST_FAIL(error, REPLACED,
                     "The log under %s was written in another etcd cluster: it was restored from a "
                     "backup or copied",
                     space->prefix);
}

/* `meta` is the first thing that the transaction got. */
static json_t *read_meta(const Keyspace *space, const json_t *reply, GError **error)
{
    g_autofree char *text = kv_read_text(kv_first(reply, 0), "value");
    json_auto_t *meta = json_loads(text, 0, NULL);
    return check_meta(space, meta, reply, error) ? g_steal_pointer(&meta) : NULL;
}

json_t *etcd_log_create(const Keyspace *space, const char *identity, gboolean moving,
                        GError **error)
{
    json_auto_t *found = kv_txn(space, NULL, KV_LIST(KV_GET(space, "meta")), NULL, error);
    if (found == NULL || kv_first(found, 0) != NULL)
        return found != NULL ? read_meta(space, found, error) : NULL;
    const guint64 zero = 0;
    json_auto_t *made =
        kv_txn(space, KV_LIST(kv_if_created(kv_key(space, "meta"), 0)),
               KV_LIST(kv_put(kv_key(space, "meta"), etcd_log_meta(found, identity, 0, moving)),
                       kv_put(kv_key(space, "segments/" KV_HEX, zero), kv_text(KV_HEX, zero)),
                       kv_put(kv_key(space, "floor"), kv_text(KV_HEX, zero)),
                       kv_put(kv_key(space, "snapshot"), kv_text(KV_HEX, zero))),
               NULL, error);
    return made != NULL ? etcd_log_create(space, identity, moving, error) : NULL;
}

/* ---- Views ---- */

/* In the order in which etcd_log_view gets them. */
enum { VIEW_META, VIEW_HEAD, VIEW_FLOOR, VIEW_SNAPSHOT, VIEW_SEGMENTS };

guint64 etcd_log_head(const EtcdLog *log, const json_t *pair)
{
    if (pair == NULL)
        return log->base;
    return etcd_log_position(log, kv_read_number(pair, "mod_revision")) + kv_value_hex(pair) - 1;
}

static gboolean read_view(EtcdLog *log, const json_t *reply, LogView *view, GError **error)
{
    json_auto_t *meta = read_meta(&log->space, reply, error);
    const json_t *segments = kv_found(reply, VIEW_SEGMENTS);
    if (meta == NULL)
        return FALSE;
    if (!g_str_equal(member_text(meta, "identity"), log->identity) ||
        json_array_size(segments) == 0)
        return HOST_FAIL(error, REPLACED, "The log under %s in etcd was replaced",
                         log->space.prefix);
    view->revision = kv_revision(reply);
    view->head = etcd_log_head(log, kv_first(reply, VIEW_HEAD));
    view->floor = kv_value_hex(kv_first(reply, VIEW_FLOOR));
    view->snapshot_position = kv_value_hex(kv_first(reply, VIEW_SNAPSHOT));
    view->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    FOR_EACH_ITEM (pair, segments) {
        Segment segment = {kv_key_hex(pair), kv_read_number(pair, "create_revision"),
                           kv_value_hex(pair)};
        g_array_append_val(view->segments, segment);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&log->lock);
    log->open = *VIEW_SEGMENT(view, view->segments->len - 1);
    return TRUE;
}

gboolean etcd_log_view(EtcdLog *log, LogView *view, GError **error)
{
    const Keyspace *space = &log->space;
    json_t *gets = KV_LIST(KV_GET(space, "meta"), KV_GET(space, "head"), KV_GET(space, "floor"),
                           KV_GET(space, "snapshot"), kv_get(kv_under(kv_key(space, "segments/"))));
    json_auto_t *reply = kv_txn(space, NULL, gets, NULL, error);
    return reply != NULL && read_view(log, reply, view, error);
}

void log_view_clear(LogView *view)
{
    g_clear_pointer(&view->segments, g_array_unref);
}

json_t *etcd_log_list(const EtcdLog *log, guint64 segment, guint64 revision, guint64 from_revision,
                      GError **error)
{
    json_t *range = kv_under(kv_key(&log->space, "log/" KV_HEX "/", segment));
    json_object_update_new(range,
                           json_pack("{sbsssssoso}", "keys_only", TRUE, "sort_order", "ASCEND",
                                     "sort_target", "CREATE", "revision", kv_number(revision),
                                     "min_create_revision", kv_number(from_revision)));
    return kv_range(&log->space, range, error);
}
