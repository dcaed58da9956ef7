/*
 * The typed operations on a metastore. Every RPC that Skep makes for its own work is made in this
 * folder. Only logging in (connector/) and translating a client's call (interpret/) lie below it.
 *
 * An operation says what is to happen to which object. It chooses the Thrift method, builds the
 * arguments, and makes any extra calls that one kind of server needs. To read whole objects, see
 * reader.h. A catalog that is not Thrift would plug in here, behind this folder's public headers.
 *
 * To add an RPC:
 *  1. Declare an operation below, and write it with rpc.h in the file for its kind of object.
 *  2. If only some servers have the method, add a Capability (hive/capabilities.h), and test it in
 *     the operation, not in the callers.
 *  3. See that rules/methods.def has the method, and teach it to the model in tests/sim.
 *
 * Operations block. They take each Value that is not const, and the caller frees what they return.
 * A Key names the object as it is before the call. The error is SKEP_CONFLICT if the server threw
 * an exception, SKEP_UNAVAILABLE if the call was never sent, and SKEP_UNKNOWN if it got no answer.
 */
#pragma once

#include "catalog/image.h"
#include "classify/request.h"
#include "hive/capabilities.h"

/* One job's handle on its zone's metastore. Only one thread uses it. */
typedef struct {
    const skep_connector *connector;
    guint32 read_timeout_ms;
    guint32 write_timeout_ms;
    guint batch_size;
    guint partition_batch_size; /* For reads. It shrinks for a wide table, or a server's limit. */
    GTree *tables;             /* A cache of the tables read: Key to image, or to NULL if absent. */
    Capabilities capabilities; /* Each job learns them anew, and so follows an upgrade. */
    /* Atomic, and shared by a zone's jobs: how many may still assume CAN_TRANSLATE. Or NULL. */
    gint *translation_credit;
    gboolean has_late_call; /* A write got no answer, and may still land. */
    guint unanswered;       /* A hash of the last call if it got no answer, else 0. */
    GTree *touched;         /* A ReadSet that collects all that read_objects reads, or NULL. */
} Metastore;

typedef enum {
    DROP_METADATA_ONLY = 0,
    DROP_FILES = 1 << 0,
    DROP_PURGE = 1 << 1, /* Deleted files skip the trash. */
} DropFlags;

Metastore metastore_open(const skep_connector *connector, const skep_engine_options *options);
void metastore_close(Metastore *metastore);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Metastore, metastore_close)
/* Empties the cache of tables. Call it when a table may have changed. */
void metastore_forget(Metastore *metastore);
/* Goes by what the server has shown so far, and makes no call: see read_capabilities. */
gboolean metastore_can(const Metastore *metastore, Capability capability);
gboolean metastore_error_is_exception(const GError *error);
/* Makes a client's own call, once, in a form that the server has. Returns the client's reply. */
GBytes *metastore_forward(Metastore *metastore, const skep_session *session, GBytes *request,
                          const Request *decoded, GError **error);

/* ---- The server: server.c ---- */

/* The cheapest call that needs the server's database. It needs no right and no object. */
gboolean metastore_ping(Metastore *metastore);
/* After an exception, tells a server that is in trouble from one that cannot handle one object. */
gboolean metastore_is_healthy(Metastore *metastore);
Value *metastore_get_version(Metastore *metastore, GError **error);
Value *metastore_get_setting(Metastore *metastore, const char *name, GError **error);
/* The same, but a setting that the server keeps secret gives NULL and no error. */
Value *metastore_find_setting(Metastore *metastore, const char *name, GError **error);
/* Whether a statement holds a write lock on the lookup's table, or on a partition that it names. */
gboolean metastore_is_write_locked(Metastore *metastore, const Request *lookup, gboolean *is_locked,
                                   GError **error);

/* ---- Listings: listings.c. Each gives an unsorted list, or NULL with an error. ---- */

/* The names of all databases, of a database's tables or functions, or of a table's partitions. */
Value *metastore_list(Metastore *metastore, skep_object_kind kind, const Key *holder,
                      GError **error);
/* A TableMeta for each table in the databases that match the pattern. */
Value *metastore_list_table_meta(Metastore *metastore, const char *databases, GError **error);
/* The names of the tables that pass a filter in Hive's syntax. */
Value *metastore_filter_tables(Metastore *metastore, const char *database, const char *filter,
                               GError **error);
/* The names of the partitions that have those values. An empty value matches any. */
Value *metastore_match_partitions(Metastore *metastore, const Key *table, Value *values,
                                  GError **error);
/* The Partitions that satisfy one of Hive's serialized expressions. */
Value *metastore_filter_partitions(Metastore *metastore, const Key *table, Value *expression,
                                   GError **error);

/* ---- Databases and functions: databases.c. Procedures and packages: routines.c ---- */

/* With `exists`, it finishes a database that an earlier try left without its managed location. */
gboolean metastore_create_database(Metastore *metastore, const Key *key, Value *database,
                                   gboolean exists, GError **error);
gboolean metastore_alter_database(Metastore *metastore, const Key *key, Value *database,
                                  GError **error);
/* Refuses one that has tables or functions, and never deletes its directory. */
gboolean metastore_drop_database(Metastore *metastore, const Key *key, GError **error);
gboolean metastore_create_function(Metastore *metastore, const Key *key, Value *function,
                                   GError **error);
gboolean metastore_alter_function(Metastore *metastore, const Key *key, const Key *new_key,
                                  Value *function, gboolean changes_resources, GError **error);
gboolean metastore_drop_function(Metastore *metastore, const Key *key, GError **error);
gboolean metastore_put_routine(Metastore *metastore, const Key *key, Value *routine,
                               GError **error);
gboolean metastore_drop_routine(Metastore *metastore, const Key *key, GError **error);

/* ---- Tables and indexes: tables.c. For the harder alters, see alter.h. ---- */

/* Keeps the server from counting the table's files, or making it an ACID table. */
gboolean metastore_create_table(Metastore *metastore, const Key *key, Value *table, GError **error);
/* Sends a temporary table of Skep's own exactly as it is. */
gboolean metastore_create_scratch_table(Metastore *metastore, Value *table, GError **error);
/* Has the server authorize a creation, carry it out and roll it back. An error is its refusal. */
gboolean metastore_test_create_table(Metastore *metastore, const Key *key, Value *table,
                                     GError **error);
/* Whether the server would translate that new managed table: see hive/translation.h. */
gboolean metastore_would_translate(Metastore *metastore, const Key *key, Value *table,
                                   gboolean *would, GError **error);
gboolean metastore_alter_table(Metastore *metastore, const Key *key, Value *table, GError **error);
/* The same, but a refusal of the columns' new types is no error, and leaves `*is_done` FALSE. */
gboolean metastore_try_alter_columns(Metastore *metastore, const Key *key, const Value *table,
                                     gboolean *is_done, GError **error);
/* `session` is that of the client in whose name the files are deleted, or NULL for Skep's own. */
gboolean metastore_drop_table(Metastore *metastore, const skep_session *session, const Key *key,
                              DropFlags flags, GError **error);
/* `table` is the one that is to hold the index's data. */
gboolean metastore_add_index(Metastore *metastore, Value *index, Value *table, GError **error);
gboolean metastore_alter_index(Metastore *metastore, const Key *key, Value *index, GError **error);
gboolean metastore_drop_index(Metastore *metastore, const Key *key, DropFlags flags,
                              GError **error);

/* ---- Partitions: partitions.c. Only the database and table of a Key count here. ---- */

/* These two make no call for an empty list. */
gboolean metastore_add_partitions(Metastore *metastore, Value *partitions, GError **error);
gboolean metastore_alter_partitions(Metastore *metastore, const Key *table, Value *partitions,
                                    GError **error);
/* Passes over the names that are not there. */
gboolean metastore_drop_partitions(Metastore *metastore, const Key *table, Value *names,
                                   DropFlags flags, GError **error);
/* Deletes its folder, and then each folder above it that is left empty, up to the table's depth. */
gboolean metastore_drop_partition_with_files(Metastore *metastore, const Key *table,
                                             const Value *partition, GError **error);
gboolean metastore_rename_partition(Metastore *metastore, const Key *table, const Value *old,
                                    const Value *new, GError **error);
/* `columns` are the partition keys of the table `from`. */
gboolean metastore_exchange_partition(Metastore *metastore, const Key *from, const Key *to,
                                      const Value *columns, const Value *partition, GError **error);

/* ---- Constraints, statistics and grants: a file for each ---- */

gboolean metastore_add_constraint(Metastore *metastore, Value *constraint, GError **error);
gboolean metastore_drop_constraint(Metastore *metastore, const Key *key, GError **error);
/* The rows of the foreign keys from `child` to `parent`, whose NULL names match any. */
Value *metastore_list_foreign_keys(Metastore *metastore, Key parent, Key child, GError **error);
/* The rows of all foreign keys to `parent`, which is a table or a database. */
Value *metastore_list_foreign_keys_to(Metastore *metastore, Key parent, GError **error);
/* `columns` lists the statistics of some columns of the table or partition that `key` lies in. */
gboolean metastore_update_statistics(Metastore *metastore, const Key *key, Value *columns,
                                     GError **error);
gboolean metastore_delete_statistics(Metastore *metastore, const Key *key, GError **error);
/* A grant to a role that is missing creates the role, with no members. */
gboolean metastore_grant(Metastore *metastore, Value *grant, GError **error);
gboolean metastore_revoke(Metastore *metastore, Value *grant, GError **error);
