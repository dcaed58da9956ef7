/* What a zone has found out about its objects: which are diverged, in doubt, or were restored. */
#pragma once

#include "engine/core.h"

/* Takes the marks and doubts out of `records`. */
struct Findings *findings_new(Engine *engine, Records *records);
void findings_free(struct Findings *findings);

/*
 * Gives the work the marks and doubts on its objects. FALSE if other work has one of the doubts.
 * `taker` is any number that tells the work from all other.
 */
gboolean findings_lend(Engine *engine, Work *work, guint64 taker);
/* Takes in what a try has found. */
void findings_collect(Engine *engine, Work *work, gboolean succeeded);
/* Whether `taker` had any doubts. */
gboolean findings_release(Engine *engine, guint64 taker);
/* Releases the doubts of each taker that `exists` denies. */
void findings_release_orphans(Engine *engine, gboolean (*exists)(Engine *engine, guint64 taker));

gboolean findings_have_doubts(const Engine *engine);
/* A doubt that nobody has, and that is due to be looked at; or NULL. */
Doubt *findings_next_due(Engine *engine);
void findings_end_doubt(Engine *engine, guint64 claim);
/* Forgets the doubts of the claims that have ended, without a look at their objects. */
void findings_drop_past_doubts(Engine *engine);
/* Has a checkpoint erase those, so that none outlasts the entries that showed it to be outdated. */
void findings_erase_dropped(const Engine *engine, RecordBatch *batch);

/* The keys of the objects that are diverged, borrowed. */
GPtrArray *findings_list_diverged(const Engine *engine);
guint64 findings_count_diverged(const Engine *engine);
/*
 * Lends, as a JSON list, the names of the tables that are diverged or hold something that is.
 * NULL if nothing is diverged, or too much to list.
 */
const char *findings_name_tables(const Engine *engine);
/* Adds "diverged", "incomplete", "inDoubt" and "restored". */
void findings_describe(const Engine *engine, json_t *status);
