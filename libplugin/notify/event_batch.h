/* Gathers the events that some work causes for query engines, to announce them together. */
#pragma once

#include "change/applied_steps.h"
#include "classify/request.h"

/* The kind of an event whose change is not known: its table is invalidated. */
#define EVENT_KIND_REPAIR "repair"
#define EVENT_KIND_RESTORE "restore"

typedef json_t EventBatch; /* A list. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventBatch, json_decref)

EventBatch *event_batch_new(void);
/* Each of these adds at most one event for a table. */
void event_batch_add_change(EventBatch *batch, const Change *change, const char *origin);
/* For the steps that were made; and one of that `kind` for each table that changed otherwise. */
void event_batch_add_applied(EventBatch *batch, const Change *change, const AppliedSteps *applied,
                             const char *kind, const char *origin);
void event_batch_add_request(EventBatch *batch, const Request *request, const char *origin);
void event_batch_add_new_files(EventBatch *batch, const Key *table, const char *origin);
/* For the table that the object is, or belongs to, if any. */
void event_batch_add_key(EventBatch *batch, const Key *key, const char *kind, const char *origin);

/* As skep_host.announce takes them, or NULL if there are none. */
char *event_batch_to_json(const EventBatch *batch);
/* Blocks until they are durable. Call it before saving that their work is done. */
gboolean event_batch_announce(const EventBatch *batch, const skep_host *host, GError **error);
