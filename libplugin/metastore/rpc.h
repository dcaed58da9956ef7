/*
 * Raw Thrift calls, by method name. Only files in this folder may include this header.
 *
 * Each function takes `arguments`, the struct of the method's parameters: see `fields`.
 */
#pragma once

#include "metastore/client.h"

enum { NO_LIMIT = -1 }; /* For a parameter such as max_parts. */

/* Returns the result, or NULL with an error. */
Value *rpc_read(Metastore *metastore, const char *method, Value *arguments, GError **error);
/* For a method that takes one request struct, and whose response holds one list or map. */
Value *rpc_read_wrapped(Metastore *metastore, const char *method, Value *request, GError **error);
/* The exception in field `absent_id` means that the object is not there: `*result` is then NULL. */
gboolean rpc_find(Metastore *metastore, const char *method, Value *arguments, int absent_id,
                  Value **result, GError **error);
/* The same for a method that a server may lack. Its answer settles the capability. */
gboolean rpc_find_if(Metastore *metastore, Capability capability, const char *method,
                     Value *arguments, int absent_id, Value **result, GError **error);
/* Whether a session may change that setting for itself. */
gboolean rpc_takes_setting(Metastore *metastore, const char *name, gboolean *takes, GError **error);

gboolean rpc_write(Metastore *metastore, const char *method, Value *arguments, GError **error);
/* Writes in that session, or with NULL in Skep's own. */
gboolean rpc_write_as(Metastore *metastore, const skep_session *session, const char *method,
                      Value *arguments, GError **error);

/* The EnvironmentContext of an alter, which keeps the server from counting files again. */
Value *context_keeping_statistics(void);
Value *context_for_drop(DropFlags flags);
