/* Classifies a request, and converts it to the metastore's protocol. A worker does large ones. */
#pragma once

#include "proxy/core/proxy.h"

typedef struct {
    const skep_call *classified; /* `done` takes it. NULL if it was not needed, or failed. */
    skep_bytes converted;        /* Empty if it needs no converting, or is refused. */
    char *failure;               /* Why it is malformed, or NULL. */
} Classification;

typedef void (*ClassificationFn)(void *owner, const Classification *result);

typedef struct {
    GByteArray *request; /* Must not change until `done`. */
    skep_protocol protocol;
    gboolean needs_classifying;
    ClassificationFn done; /* While it runs, the rules that were used are still current. */
    void *owner;
} ClassifyRequest;

typedef struct PendingClassification PendingClassification;

/* NULL if it has already called `done`. Otherwise a later turn does that, and frees this. */
PendingClassification *classification_start(Proxy *proxy, const ClassifyRequest *input);
void classification_cancel(PendingClassification *pending);
