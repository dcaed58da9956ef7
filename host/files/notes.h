/*
 * The requests of skep_host.fetch_files that copy nothing. Each notes in this zone's ledger what
 * has happened to a folder, for later pulls. They block.
 */
#pragma once

#include <jansson.h>

#include "host/files/access.h"

/* For one with "isRepair". */
gboolean note_repair(Access *access, const char *zone, const json_t *request, GError **error);
/* For one with "moves". It carries the partner's marks along too, since the origin asks nobody. */
gboolean note_moves(Access *access, const char *zone, const json_t *request, GError **error);
