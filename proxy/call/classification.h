/* Classifies a whole request and puts it in the metastore's protocol: on a worker, if it is large.
 */
#pragma once

#include "proxy/core/proxy.h"

typedef struct {
    const skep_call *classified; /* The taker's. NULL if that was not asked for, or failed. */
    skep_bytes converted;        /* Empty if it needs no converting, or is refused. */
    char *failure;               /* Why it is malformed, or NULL. */
} Classification;

typedef void (*ClassificationFn)(void *owner, const Classification *result);

typedef struct {
    GByteArray *request; /* Must not change until `done`. */
    skep_protocol protocol;
    gboolean needs_classifying;
    ClassificationFn done; /* The rules of the result are still the current ones during this. */
    void *owner;
} ClassifyRequest;

typedef struct PendingClassification PendingClassification;

/* NULL if `done` has been called already. Else that comes on a later turn, and ends the
 * classification. */
PendingClassification *classification_start(Proxy *proxy, const ClassifyRequest *input);
void classification_cancel(PendingClassification *pending);
