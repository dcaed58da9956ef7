/* Turns the library's own types into what crosses the ABI, and back. */
#pragma once

#include "base/base.h"

/* Gives the message to `message`, which may be NULL, and returns the status. */
skep_status boundary_error(const GError *error, char **message);
/* Takes `bytes`. */
skep_bytes boundary_bytes(GBytes *bytes);
/* Copies a struct that begins with its size. What the caller's version lacks is zero. */
void boundary_read_struct(void *own, gsize own_size, const void *given);
/* Reading such a struct as all zero would drop its user, or its limits. */
gboolean boundary_lacks_size(const void *given);
/* A JSON object. NULL gives an empty one. */
json_t *boundary_options(const char *text, GError **error);
/* `given` may be NULL. What it leaves unset gets its default. */
gboolean boundary_engine_options(skep_engine_options *options, const skep_engine_options *given,
                                 GError **error);
