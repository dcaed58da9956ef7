/* A fallback makes a call through another method, if a metastore lacks it: rules/fallbacks.def. */
#pragma once

#include "wire/codec.h"

/* How the caller's result relates to the one that the metastore gives. */
typedef enum {
    RESULT_SAME,
    RESULT_WRAPPED,   /* It is a struct with that result, if there is one, as field 1. */
    RESULT_UNWRAPPED, /* It is field 1 of that result. */
} ResultForm;

typedef struct {
    const char *method;
    const char *other; /* NULL if the result is an empty list of `element_type`. */
    ResultForm result;
    ThriftType element_type;
    const char *arguments;
    const char *exceptions; /* "from>to", where the ids differ. 0 is Thrift's own exception. */

    /* Places (wire/select.h). A value counts as set unless it is empty, zero or false. */
    const char *when;         /* The row fits only if one of these is set. */
    const char *unless;       /* The other method cannot do what these ask for. */
    const char *unless_false; /* The same, for a flag that is true by default. */
    const char *harmless_key; /* A map at `unless` may hold this alone, as "false". */

    /* For a method that the metastore has, with an argument that it does not know. */
    int lacking_exception;   /* What it then answers. */
    const char *result_into; /* The other method's result goes here, and the call is made again. */
} Fallback;

enum { FALLBACK_LIMIT = 64 };

/* The number of the method's first row, or -1. */
int fallback_number(skep_bytes method);
/* Whether the reply shows that its method has rows, and needs them. */
gboolean fallback_is_needed(const Message *reply);
/* NULL if no row fits the request. */
const Fallback *fallback_choose(const Message *request);
/* Changes the request into one of the row's other method. */
void fallback_rewrite(const Fallback *row, Message *request);
/* Takes `result`, and puts it into the request where the row says. */
void fallback_complete(const Fallback *row, Message *request, Value *result);
/* The reply for a row with no other method. */
GBytes *fallback_empty_reply(const Fallback *row, const Message *request);
