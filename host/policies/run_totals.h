/*
 * What a run has changed so far, saved as it goes. A host that resumes an interrupted run
 * finds only what is left to do, and adds that to what the earlier hosts did.
 */
#pragma once

#include "host/policies/records.h"

typedef struct RunTotals RunTotals;

/* For a run's record as it was last saved. */
RunTotals *run_totals_new(State *state, const json_t *record);
void run_totals_free(RunTotals *totals);
/* Puts a part's report into the record. Whether that now shows more changes, and is to be saved. */
gboolean run_totals_take(RunTotals *totals, json_t *record, const char *part, const json_t *report);
/* At the end: puts the earlier rows into `record`, and the removal of their records into `changes`.
 */
void run_totals_complete(const RunTotals *totals, json_t *record, Records *changes);
