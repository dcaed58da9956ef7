/*
 * Writes Skep's copies at the target. Ranger's own import can only replace all policies or none, so
 * this uses its API for single ones.
 */
#pragma once

#include "host/governance/endpoint.h"
#include "host/governance/export_context.h"

typedef struct {
    const Endpoint *target;
    const ExportContext *context;
    GError *failure; /* What to report. One that is worth another try ends all writing. */
} Copies;

/*
 * Makes the database's `stored` policies be `wanted`, and uses up the first list. Restrictions go
 * first. If one is refused, or `gap` says that one is missing, the copies grant nothing. Takes
 * `gap`, which may be NULL.
 */
void copies_reconcile(Copies *copies, const char *database, json_t *stored, const json_t *wanted,
                      GError *gap);
/* Makes one policy be `wanted`, or deletes it if that is NULL. */
void copies_replace(Copies *copies, const json_t *stored, const json_t *wanted);
