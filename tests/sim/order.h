/* A model of the agreed order, as unreliable as the host's contract allows. */
#pragma once

#include "plan.h"
#include "scheduler.h"

typedef struct {
    Scheduler *scheduler;
    const Plan *plan;
    GPtrArray *entries;
    guint64 head;
    guint64 trimmed; /* The last position that was removed. */
    gsize bytes;     /* Of the entries that are kept. */
    GBytes *snapshot;
    guint64 snapshot_position;
    GPtrArray *readers;
    GTree *heartbeats; /* Zone to GBytes. */
    guint64 calm_from; /* When the last proposal will have met its fate. */
} Order;

/* When a zone cannot reach a majority. */
typedef struct {
    guint64 since;
    guint64 until;
} Outage;

/* Entries that a faulty host does not deliver. */
typedef struct {
    guint chance;    /* In a thousand. */
    guint countdown; /* Deliveries until it skips one. 0: never. */
    guint64 always;  /* A position that it skips each time. */
    gboolean has_skipped;
} Skips;

/* One engine's connection to the order. */
typedef struct {
    Order *order;
    const char *zone;
    const Gate *gate;
    const Outage *outage;
    Skips *skips;
    const skep_api *api;
    skep_engine *engine;
    guint64 next; /* 0 while paused. */
    gboolean scheduled;
} OrderReader;

Order *order_new(Scheduler *scheduler, const Plan *plan);
void order_free(Order *order);

void order_propose(OrderReader *reader, guint64 id, skep_bytes entry);
void order_read_from(OrderReader *reader, guint64 position);
void order_pause(OrderReader *reader);
gboolean order_is_reachable(const OrderReader *reader);
void order_save_snapshot(Order *order, guint64 position, skep_bytes snapshot, guint64 trim_before);
