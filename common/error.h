/* The one error domain of the code that the programs share. */
#pragma once

#include <glib.h>

#define COMMON_ERROR g_quark_from_static_string("skep-common-error")

enum {
    COMMON_TIMED_OUT = 1,
    COMMON_DISTRUSTED,  /* The peer could not show that it knows the secret. */
    COMMON_DENIED,      /* The peer is well, and said no to this user. */
    COMMON_PEER_LOST,   /* The peer has gone in mid-call. */
    COMMON_UNREACHABLE, /* No peer takes connections. */
};                      /* Any other code is zero. */

/* Whether the peer went away or fell silent, rather than said no. */
static inline gboolean error_is_lost_peer(const GError *error)
{
    return g_error_matches(error, COMMON_ERROR, COMMON_PEER_LOST) ||
           g_error_matches(error, COMMON_ERROR, COMMON_TIMED_OUT);
}

/* These set `*error`, and are FALSE. */
#define FAIL_AS(error, code, ...) (g_set_error(error, COMMON_ERROR, code, __VA_ARGS__), FALSE)
#define FAIL(error, ...) FAIL_AS(error, 0, __VA_ARGS__)
/* The same for a function that returns a pointer: it is NULL. */
#define FAIL_NULL(error, ...) ((void)FAIL(error, __VA_ARGS__), NULL)
