/* The host's errors. The code says what the caller may do next. */
#pragma once

#include <glib.h>

#define HOST_ERROR g_quark_from_static_string("skep-host-error")

typedef enum {
    HOST_ERROR_FAILED,      /* It did not happen, and an operator must fix the cause. */
    HOST_ERROR_UNAVAILABLE, /* It did not happen and never will. Trying again may help. */
    HOST_ERROR_UNKNOWN,     /* It may have happened, or may still happen. */
    HOST_ERROR_COMPACTED,   /* The entries asked for were trimmed. */
    HOST_ERROR_REPLACED,    /* The log, or this host, has been replaced. The host must stop. */
} HostError;

/* These set `*error`, and are FALSE or NULL. */
#define HOST_FAIL(error, code, ...)                                                                \
    (g_set_error(error, HOST_ERROR, HOST_ERROR_##code, __VA_ARGS__), FALSE)
#define HOST_FAIL_NULL(error, code, ...) ((void)HOST_FAIL(error, code, __VA_ARGS__), NULL)
#define HOST_ERROR_IS(error, code) g_error_matches(error, HOST_ERROR, HOST_ERROR_##code)
#define HOST_ERROR_MAY_PASS(error)                                                                 \
    (HOST_ERROR_IS(error, UNAVAILABLE) || HOST_ERROR_IS(error, UNKNOWN))
