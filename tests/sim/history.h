/* Checks the promises about metadata, from what each metastore did and each client was told. */
#pragma once

#include "scheduler.h"
#include "write.h"

typedef struct History History;

/* One call that a zone's metastore runs. */
typedef struct {
    guint zone;
    const char *zone_name;
    const Model *model;
    const ClientWrite *write; /* NULL if the call is the engine's own. */
    gboolean amid_write;      /* A write of its zone may still be published. */
    gboolean late;            /* Its caller had stopped waiting for it. */
} Landing;

History *history_new(Scheduler *scheduler);
void history_free(History *history);

/* After each call that may have changed a metastore. */
void history_landed(History *history, const Landing *landing);
/* When a client gets its answer. */
void history_ended(History *history, const ClientWrite *write);
/* Whether a call changed the object there that was not acknowledged, or was a late of the
 * engine's. */
gboolean history_has_unagreed_change(History *history, guint zone, const char *name);
/* Notes that it may diverge there; and asks whether it, or what it was renamed from, was noted. */
void history_taint(History *history, guint zone, const char *name);
gboolean history_is_tainted(History *history, guint zone, const char *name);
gboolean history_holds_tainted_table(History *history, guint zone, const char *database);
/* Leaves the object, with all that it holds, out of the final check in that zone alone. */
void history_excuse(History *history, guint zone, const char *name);
/*
 * Once all is quiet: some choice of the writes that ended "unknown", with all that were
 * acknowledged, must explain what each write found, and what each zone in the mask holds.
 */
void history_verify(History *history, guint zone_mask);
