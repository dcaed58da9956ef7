/* Runs the steps that carry Ranger's policies and Atlas's entities (docs/ranger-and-atlas.md). */
#pragma once

#include "common/settings.h"
#include "host/governance/export_context.h"

typedef struct Governance Governance;

typedef enum { SYSTEM_RANGER, SYSTEM_ATLAS, SYSTEM_COUNT } System;
typedef enum { SERVER_OWN, SERVER_PEER, SERVER_COUNT } Server;

/* "ranger" or "atlas", as in settings, policies and reports. */
const char *system_name(System system);

/* Checks the settings, which it borrows for its life, and connects to nothing. */
Governance *governance_new(const Settings *settings, GError **error);
/* Makes the steps under way, and later ones, fail soon. */
void governance_stop(Governance *governance);
void governance_free(Governance *governance);

/* Fails, naming the setting, unless that server is known. */
gboolean governance_require(const Governance *governance, System system, Server server,
                            GError **error);

/* Fails unless it is known whom a read-only database must still let write. */
gboolean governance_require_writer(const Governance *governance, GError **error);

typedef struct {
    const char *owner; /* Such as "rule sales". */
    System system;
    Server server;
    gboolean is_import;
    ExportContext context; /* Without `metastore_user` and `counts`. */
} GovernanceStep;

/*
 * Any thread. Blocks, and tries again while the server is away. The outcome goes into the status,
 * and onto the list `report`, which may be NULL.
 */
gboolean governance_run(Governance *governance, const GovernanceStep *step, json_t *report,
                        GError **error);
/* Shows in the status that a step could not begin. */
void governance_note_failure(Governance *governance, const GovernanceStep *step, const char *why);
/* Waits that long. FALSE, at once, when it is stopped. */
gboolean governance_sleep(Governance *governance, gint64 duration_us);

/* A list of the latest outcome of each step. */
json_t *governance_status(Governance *governance);
