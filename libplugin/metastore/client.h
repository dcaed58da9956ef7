/*
 * One task's calls to its zone's metastore.
 *
 * Errors: SKEP_UNAVAILABLE or SKEP_UNKNOWN when no answer came, and SKEP_CONFLICT when the answer
 * was an exception.
 */
#pragma once

#include "catalog/image.h"
#include "classify/request.h"
#include "hive/dialect.h"

typedef struct {
    const skep_connector *connector;
    guint32 read_timeout_ms;
    guint32 write_timeout_ms;
    guint batch_size;
    GTree *tables;      /* Those read since metastore_forget: Key to image, or to NULL if absent. */
    Dialect dialect;    /* As the last database or table showed it, so it follows an upgrade. */
    gboolean has_stray; /* A write got no answer, and may still land. */
    guint unanswered;   /* A hash of the last call if it got no answer, else 0. */
    GTree *touched;     /* A Probe that gets all that read_probe reads, or NULL. */
} Metastore;

Metastore metastore_open(const skep_connector *connector, const skep_engine_options *options);
void metastore_close(Metastore *metastore);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Metastore, metastore_close)
/* Call it when a table may have changed. */
void metastore_forget(Metastore *metastore);

/*
 * These take `arguments`. The exception with the id `absent_id`, if not 0, says that the object
 * is not there: then `*result` is NULL.
 */
gboolean metastore_read(Metastore *metastore, const char *method, Value *arguments, int absent_id,
                        Value **result, GError **error);
gboolean metastore_write(Metastore *metastore, const char *method, Value *arguments,
                         GError **error);

/* Makes a client's own call, once, in the metastore's dialect, and returns the client's reply. */
GBytes *metastore_forward(Metastore *metastore, const skep_session *session, GBytes *request,
                          const Request *decoded, GError **error);

gboolean metastore_error_is_exception(const GError *error);
/* Tells a metastore that is in trouble from one that cannot handle one object. */
gboolean metastore_is_healthy(Metastore *metastore);
