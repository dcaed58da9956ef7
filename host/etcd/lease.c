/* Takes a zone's lease in etcd, and renews it on a thread. */
#include "host/etcd/lease.h"

#include "host/etcd/log.h"

enum { LEASE_SECONDS = 5, RENEW_US = G_USEC_PER_SEC };

struct Lease {
    Keyspace space;
    char *zone;
    guint64 id, incarnation;
    Loop *loop;
    GThread *thread;
    GAsyncQueue *stop;
    GMutex lock;       /* Guards what follows. */
    gint64 held_until; /* Monotonic. */
};

static json_t *call_on_lease(const Lease *lease, const char *method)
{
    return etcd_call(lease->space.etcd, method, json_pack("{so}", "ID", kv_number(lease->id)),
                     NULL);
}

static void note_held(Lease *lease, gint64 asked_at)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lease->lock);
    lease->held_until = asked_at + (gint64)LEASE_SECONDS * G_USEC_PER_SEC;
}

static gboolean taken_by_another(const Lease *lease, const json_t *holder, GError **error)
{
    g_autofree char *machine = kv_read_text(holder, "value");
    return HOST_FAIL(error, UNAVAILABLE, "standing by, as a host on %s has zone %s", machine,
                     lease->zone);
}

static gboolean acquire(Lease *lease, GError **error)
{
    const Keyspace *space = &lease->space;
    json_auto_t *key = kv_key(space, "zones/%s/active", lease->zone);
    json_auto_t *get = KV_LIST(kv_get(kv_one(json_incref(key))));
    json_auto_t *before = kv_txn(space, NULL, json_incref(get), NULL, error);
    if (before == NULL || kv_first(before, 0) != NULL)
        return before != NULL && taken_by_another(lease, kv_first(before, 0), error);
    gint64 asked_at = g_get_monotonic_time();
    json_auto_t *grant = etcd_call(space->etcd, "lease/grant",
                                   json_pack("{so}", "TTL", kv_number(LEASE_SECONDS)), error);
    if (grant == NULL)
        return FALSE;
    guint64 id = kv_read_number(grant, "ID");
    json_t *put = kv_put_leased(json_incref(key), kv_text("%s", g_get_host_name()), id);
    json_auto_t *reply = kv_txn(space, KV_LIST(kv_if_created(json_incref(key), 0)), KV_LIST(put),
                                json_incref(get), error);
    if (reply == NULL)
        return FALSE;
    if (!kv_succeeded(reply) && kv_read_number(kv_first(reply, 0), "lease") != id)
        return taken_by_another(lease, kv_first(reply, 0), error);
    lease->id = id;
    note_held(lease, asked_at);
    return TRUE;
}

/* Returns FALSE once this host has been replaced. */
static gboolean renew(Lease *lease, GError **error)
{
    const Keyspace *space = &lease->space;
    gint64 asked_at = g_get_monotonic_time();
    json_auto_t *renewal = call_on_lease(lease, "lease/keepalive");
    gboolean is_renewed = json_object_get(renewal, "TTL") != NULL;
    if (is_renewed)
        note_held(lease, asked_at);
    json_auto_t *reply =
        kv_txn(space, NULL, KV_LIST(KV_GET(space, INCARNATION_KEY, lease->zone)), NULL, NULL);
    if (kv_value_hex(kv_first(reply, 0)) > lease->incarnation)
        return HOST_FAIL(error, REPLACED, "Another host has taken over zone %s", lease->zone);
    if (reply != NULL && renewal != NULL && !is_renewed)
        acquire(lease, NULL);
    return TRUE;
}

static void *renew_until_stopped(void *argument)
{
    Lease *lease = argument;
    g_autoptr(GError) error = NULL;
    while (renew(lease, &error))
        if (g_async_queue_timeout_pop(lease->stop, RENEW_US) != NULL)
            return NULL;
    loop_fail(lease->loop, error);
    return NULL;
}

Lease *lease_acquire(const Keyspace *space, const char *zone, GError **error)
{
    g_autoptr(Lease) lease = g_new0(Lease, 1);
    lease->space = *space;
    lease->zone = g_strdup(zone);
    lease->stop = g_async_queue_new();
    g_mutex_init(&lease->lock);
    return acquire(lease, error) ? g_steal_pointer(&lease) : NULL;
}

void lease_start_renewing(Lease *lease, guint64 incarnation, Loop *loop)
{
    lease->incarnation = incarnation;
    lease->loop = loop;
    lease->thread = g_thread_new("lease", renew_until_stopped, lease);
}

gboolean lease_is_held(Lease *lease)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lease->lock);
    return g_get_monotonic_time() < lease->held_until;
}

void lease_free(Lease *lease)
{
    g_async_queue_push(lease->stop, lease);
    if (lease->thread != NULL)
        g_thread_join(lease->thread);
    if (lease->id != 0)
        json_decref(call_on_lease(lease, "lease/revoke"));
    g_async_queue_unref(lease->stop);
    g_mutex_clear(&lease->lock);
    g_free(lease->zone);
    g_free(lease);
}
