/* Reads metastores through libskep, with no host. */
#pragma once

#include "api/skepctl/command.h"
#include "skep.h"

#define HOSTLESS_OPTIONS "compact framed user timeout library"
#define COMPARE_OPTIONS "roots " HOSTLESS_OPTIONS

/* What a function of the library gave back. */
typedef struct {
    char *json, *message;
} LibraryResult;

/* These two heed the options library, compact, framed and user. */
const skep_api *open_library(Invocation *invocation);
skep_connector *open_metastore(const Invocation *invocation, const skep_api *api, const char *uris,
                               LibraryResult *result);
/* Puts the option timeout into a request for the library. */
gboolean read_timeout(Invocation *invocation, json_t *request);
/* Parses the result's JSON, or makes an error of its message. Releases both. */
json_t *take_result(const skep_api *api, LibraryResult result, GError **error);

/* Runs `diff thrift://A thrift://B [DB[.TABLE]]`. */
Outcome compare_metastores(Invocation *invocation);

/* What metastore_describe says of the one that `options` lead to. */
json_t *describe_metastore(const skep_api *api, const skep_connector_options *options,
                           guint timeout_ms, GError **error);
