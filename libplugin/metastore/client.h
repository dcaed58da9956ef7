/*
 * One task's calls to its zone's metastore.
 *
 * Errors: SKEP_UNAVAILABLE or SKEP_UNKNOWN when no answer came, and SKEP_CONFLICT when the answer
 * was an exception.
 */
#pragma once

#include "catalog/image.h"
#include "classify/request.h"
#include "hive/capabilities.h"

typedef struct {
    const skep_connector *connector;
    guint32 read_timeout_ms;
    guint32 write_timeout_ms;
    guint batch_size;
    guint partition_batch_size; /* For reading them: less, once the metastore has named a limit. */
    GTree *tables; /* Those read since metastore_forget: Key to image, or to NULL if absent. */
    Capabilities capabilities; /* Each task learns them anew, and so follows an upgrade. */
    /* Atomic, and shared by a zone's tasks: how many may still assume CAN_TRANSLATE. Or NULL. */
    gint *translation_credit;
    gboolean has_late_call; /* A write got no answer, and may still land. */
    guint unanswered;       /* A hash of the last call if it got no answer, else 0. */
    GTree *touched;         /* A Read set that gets all that read_objects reads, or NULL. */
} Metastore;

Metastore metastore_open(const skep_connector *connector, const skep_engine_options *options);
void metastore_close(Metastore *metastore);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Metastore, metastore_close)
/* Call it when a table may have changed. */
void metastore_forget(Metastore *metastore);
/* By what it has shown so far: see read_capabilities. */
gboolean metastore_can(const Metastore *metastore, Capability capability);

/*
 * These take `arguments`. The exception with the id `absent_id`, if not 0, says that the object
 * is not there: then `*result` is NULL.
 */
gboolean metastore_read(Metastore *metastore, const char *method, Value *arguments, int absent_id,
                        Value **result, GError **error);
/* The same if it has the capability, which its answer settles. If not, `*result` is NULL. */
gboolean metastore_read_if(Metastore *metastore, Capability capability, const char *method,
                           Value *arguments, int absent_id, Value **result, GError **error);
gboolean metastore_write(Metastore *metastore, const char *method, Value *arguments,
                         GError **error);
/*
 * In a session with that "name=value", which the metastore must take. Only sessions with the same
 * settings share a connection, so no client inherits it.
 */
gboolean metastore_write_with(Metastore *metastore, const char *setting, const char *method,
                              Value *arguments, GError **error);
/* In a client's session, or with NULL in Skep's own. */
gboolean metastore_write_as(Metastore *metastore, const skep_session *session, const char *method,
                            Value *arguments, GError **error);
gboolean metastore_takes_setting(Metastore *metastore, const char *name, gboolean *takes,
                                 GError **error);

/* Makes a client's own call, once, in a form that the metastore has, and returns the client's
 * reply. */
GBytes *metastore_forward(Metastore *metastore, const skep_session *session, GBytes *request,
                          const Request *decoded, GError **error);

gboolean metastore_error_is_exception(const GError *error);
/* Tells a metastore that is in trouble from one that cannot handle one object. */
gboolean metastore_is_healthy(Metastore *metastore);

/* The names of all databases, of a database's tables or functions, or of a table's partitions. */
Value *metastore_list(Metastore *metastore, skep_object_kind kind, const Key *holder,
                      GError **error);
Value *metastore_list_table_meta(Metastore *metastore, const char *databases, GError **error);
Value *metastore_filter_tables(Metastore *metastore, const char *database, const char *filter,
                               GError **error);
Value *metastore_match_partitions(Metastore *metastore, const Key *table, Value *values,
                                  GError **error);
Value *metastore_filter_partitions(Metastore *metastore, const Key *table, Value *expression,
                                   GError **error);
Value *metastore_get_setting(Metastore *metastore, const char *name, GError **error);
Value *metastore_get_version(Metastore *metastore, GError **error);
gboolean metastore_ping(Metastore *metastore);
