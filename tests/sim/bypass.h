/* Runs in which clients may write straight to a metastore, and the hosts follow them. */
#pragma once

#include "sim.h"

/* Turns a plan into one of those, with an event log in each zone or in none. */
void bypass_plan(Plan *plan, gboolean has_log);
/* Has every zone scan its catalog, and settles. */
void bypass_scan(World *world);
/* What the zone's status lists as diverged, and then what it lists as held. */
json_t *bypass_list_reports(Zone *zone);
/* Scans, and checks what must hold at the end. Gives the first broken promise, or NULL. */
const char *bypass_finish(World *world, gboolean may_report);
