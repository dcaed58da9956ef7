/*
 * Builds etcd's key-value requests and reads its replies. A key is a JSON string of base64, and
 * every function here takes the JSON that it is given, unless that is const.
 */
#pragma once

#include "host/etcd/client.h"

/* One deployment's part of an etcd cluster. */
typedef struct {
    Etcd *etcd;
    const char *prefix;
    gboolean may_compact; /* The history, which is the whole cluster's. */
} Keyspace;

/* Numbers in keys and values have this form, so that they sort. */
#define KV_HEX "%016" G_GINT64_MODIFIER "x"

/* Values are sent in chunks of this size, well within etcd's limit for a request. */
enum { KV_CHUNK_BYTES = 512 * 1024 };

json_t *kv_key(const Keyspace *space, const char *format, ...) G_GNUC_PRINTF(2, 3);
json_t *kv_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
json_t *kv_data(const void *data, gsize size);
json_t *kv_number(guint64 number);
/* An array of the arguments. */
#define KV_LIST(...) kv_list((json_t *[]){__VA_ARGS__, NULL})
json_t *kv_list(json_t *const *items);

/* Ranges. */
json_t *kv_one(json_t *key);
json_t *kv_between(json_t *first, json_t *end);
json_t *kv_under(json_t *prefix);
/* Sets a field of a request, and returns that request. */
json_t *kv_with(json_t *request, const char *name, json_t *value);

/* Conditions of a transaction. A missing key was created at 0, and fails any test of its value. */
json_t *kv_if_created(json_t *key, guint64 revision);
json_t *kv_if_equal(json_t *key, json_t *value);
json_t *kv_if_less(json_t *key, json_t *value);

/* Operations of a transaction. */
json_t *kv_get(json_t *range);
/* Gets the one key that kv_key makes of these arguments. */
#define KV_GET(...) kv_get(kv_one(kv_key(__VA_ARGS__)))
json_t *kv_put(json_t *key, json_t *value);
json_t *kv_put_leased(json_t *key, json_t *value, guint64 lease);
json_t *kv_delete(json_t *range);

/* Each list may be NULL. */
json_t *kv_txn(const Keyspace *space, json_t *conditions, json_t *then, json_t *otherwise,
               GError **error);
/* Runs the operations if the conditions hold. It is no failure if they do not. */
gboolean kv_run(const Keyspace *space, json_t *conditions, json_t *then, GError **error);
json_t *kv_range(const Keyspace *space, json_t *range, GError **error);

/* Deleting frees nothing in etcd until its history goes too. A failure is logged. */
void kv_compact(const Keyspace *space, guint64 revision);

typedef void (*KvPairFn)(void *argument, const json_t *pair);
/* Goes through a range as it was at `revision`, or is now if that is 0, a page at a time. */
gboolean kv_scan(const Keyspace *space, json_t *range, guint64 revision, KvPairFn function,
                 void *argument, GError **error);

gboolean kv_succeeded(const json_t *reply);
guint64 kv_revision(const json_t *reply);
/* The pairs that one kv_get of a transaction found, and the first of them or NULL. Borrowed. */
const json_t *kv_found(const json_t *reply, gsize operation);
const json_t *kv_first(const json_t *reply, gsize operation);

/* Fields of a reply or a pair. What is absent is 0 or empty. */
guint64 kv_read_number(const json_t *object, const char *field);
GBytes *kv_read_bytes(const json_t *object, const char *field);
char *kv_read_text(const json_t *object, const char *field);
/* The number, in KV_HEX, that a pair's value starts with, or that its key ends with. */
guint64 kv_value_hex(const json_t *pair);
guint64 kv_key_hex(const json_t *pair);
