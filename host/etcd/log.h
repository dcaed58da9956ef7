/*
 * The layout of the order in etcd. Only the files of this folder include it.
 *
 *   meta                    JSON: format, identity, cluster, base, moving
 *   log/SEGMENT/ID-SIZE     a batch of entries
 *   head                    how many entries the last batch has
 *   segments/SEGMENT        the size of the segment before it
 *   floor                   the first position that is kept
 *   snapshot                POSITION/ID, which names the chunks under snapshots/POSITION/ID/
 *   zones/ZONE/incarnation
 *   heartbeats/ZONE         that zone's last heartbeat
 *
 * A batch has a key of its own, and etcd's revision gives its place: entry i is at position
 * base + 256 * revision + i. So zones never compete for a position, and an append is one round
 * trip. Batches go into the latest segment, and each snapshot starts a new one, so reading lists
 * few keys and trimming deletes one range. Nothing depends on history that etcd may compact.
 */
#pragma once

#include "host/etcd/kv.h"
#include "host/order/order.h"

#define INCARNATION_KEY "zones/%s/incarnation"

enum { ETCD_LOG_FORMAT = 1 };

typedef struct {
    guint64 number, created; /* At that revision, before all of its batches. */
    guint64 previous_bytes;
} Segment;

typedef struct {
    Order order;
    Keyspace space;
    guint64 retention_bytes;
    char *identity;
    guint64 base; /* The last position of a log that was moved here, else 0. */

    GMutex lock;
    Segment open;             /* The latest segment that is known. */
    guint64 exchanges;        /* How many heartbeats have been sent. */
    guint64 compacts_next_to; /* The revision for the next compaction. */
} EtcdLog;

/* Everything in the log but its batches, read at one revision. */
typedef struct {
    guint64 revision, floor, head, snapshot_position;
    GArray *segments; /* Of Segment, in order; never empty. */
} LogView;

#define VIEW_SEGMENT(view, index) (&g_array_index((view)->segments, Segment, index))

void log_view_clear(LogView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogView, log_view_clear)

/* REPLACED if etcd no longer holds this log. */
gboolean etcd_log_view(EtcdLog *log, LogView *view, GError **error);
guint64 etcd_log_position(const EtcdLog *log, guint64 revision);
/* The last position, from the pair at the key `head`, which is NULL before the first append. */
guint64 etcd_log_head(const EtcdLog *log, const json_t *pair);

/* The value of `meta` for a log in the cluster that gave `reply`. */
json_t *etcd_log_meta(const json_t *reply, const char *identity, guint64 base, gboolean moving);
/* Makes an empty log unless there is one. Gives the document in `meta`, if it can be used. */
json_t *etcd_log_create(const Keyspace *space, const char *identity, gboolean moving,
                        GError **error);

/* `first` is 0, unless the entries were moved here and keep their positions from that one on. */
json_t *etcd_batch_encode(GArray *entries, guint64 first, gsize *size);
/* Adds those of a pair's entries that are at `from` or later. */
void etcd_batch_decode(const EtcdLog *log, const json_t *pair, guint64 from, GArray *entries);

/* The keys of a segment's batches at `revision`, oldest first, in "kvs". */
json_t *etcd_log_list(const EtcdLog *log, guint64 segment, guint64 revision, guint64 from_revision,
                      GError **error);

/* These implement Order's functions of the same names. */
gboolean etcd_log_follow(Order *order, guint64 position, OrderPageFn function, void *argument,
                         GCancellable *stop, GError **error);
gboolean etcd_log_save_snapshot(Order *order, guint64 position, GBytes *snapshot,
                                guint64 trim_before, GError **error);
GBytes *etcd_log_load_snapshot(Order *order, GError **error);
gboolean etcd_log_exchange_heartbeats(Order *order, const char *zone, skep_bytes heartbeat,
                                      skep_record_fn record, void *argument, GError **error);
/* Stores a snapshot, unless a later one is there. */
gboolean etcd_snapshot_store(const Keyspace *space, guint64 position, GBytes *snapshot,
                             GError **error);
