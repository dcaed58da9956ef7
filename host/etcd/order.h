/* The order in etcd, for hosts on several machines. */
#pragma once

#include "host/etcd/kv.h"
#include "host/order/order.h"

/* Makes the log if there is none. Borrows what `space` points to, for its life. */
Order *etcd_order_open(const Keyspace *space, guint64 retention_bytes, GError **error);

/*
 * Seals the embedded log at `path` and copies it, with its identity and positions. After a failure
 * it can be run again, and goes on.
 */
gboolean etcd_order_move_from(const Keyspace *space, const char *path, GError **error);
