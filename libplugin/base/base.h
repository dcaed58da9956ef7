/* What every part of the library uses: its error domain, and the small aids of common/. */
#pragma once

#include "common/bytes.h"
#include "common/containers.h"
#include "common/json.h"

/* Its codes are skep_status values. */
#define SKEP_ERROR g_quark_from_static_string("skep-error")

/* Sets `error`, with any credentials hidden, and returns FALSE. */
gboolean error_set(GError **error, skep_status status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same for a function that returns a pointer: it gives NULL. */
#define error_set_null(...) ((void)error_set(__VA_ARGS__), NULL)
/* Moves `*problem`, which must be set, into `error`, and returns FALSE. */
gboolean error_pass_on(GError **error, GError **problem);
/* SKEP_INVALID for an error of another domain. */
skep_status error_status(const GError *error);

/* Collects what a host's callback gives to a skep_result_fn: pass host_result_take, and this. */
typedef struct {
    GError **error;
    skep_status expected;  /* A failure keeps this status. */
    skep_status otherwise; /* Any other failure gets this one. */
    GBytes *bytes;         /* The caller frees it. NULL after a failure. */
} HostResult;
void host_result_take(void *result, skep_status status, skep_bytes bytes);

/* Whether a caller's struct, which begins with its size, sets anything from byte `known` on. */
gboolean struct_sets_beyond(const void *given, gsize known);
