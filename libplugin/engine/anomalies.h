/* What a zone has found out about its objects: which are diverged, in doubt, or were restored. */
#pragma once

#include "engine/core.h"

/* Takes the marks and in-doubt records out of `records`. */
struct Anomalies *anomalies_new(Engine *engine, Records *records);
void anomalies_free(struct Anomalies *anomalies);

/*
 * Lends the work the marks and in-doubt records on its objects. FALSE if other work has one of the
 * records. `taker` is the id of the work's job.
 */
gboolean anomalies_lend(Engine *engine, Work *work, guint64 taker);
/* Takes in what a try has found. */
void anomalies_collect(Engine *engine, Work *work, gboolean succeeded);
/* Takes back the in-doubt records that were lent to `taker`. Whether there were any. */
gboolean anomalies_release(Engine *engine, guint64 taker);
/* Releases the in-doubt records of each taker that `exists` denies. */
void anomalies_release_orphans(Engine *engine, gboolean (*exists)(Engine *engine, guint64 taker));

gboolean anomalies_any_in_doubt(const Engine *engine);
/* An in-doubt record that nobody has, and that is due to be checked; or NULL. */
InDoubtRecord *anomalies_next_due(Engine *engine);
void anomalies_end_record(Engine *engine, guint64 claim);
/* Forgets the in-doubt records of the claims that have ended, without checking their objects. */
void anomalies_drop_past_records(Engine *engine);
/* Has a checkpoint erase those, so that none outlasts the entries that showed it to be outdated. */
void anomalies_erase_dropped(const Engine *engine, RecordBatch *batch);

GTree *anomalies_find_marks(const Engine *engine, Scope *scope);
/* The keys of the objects that are diverged, borrowed. */
GPtrArray *anomalies_list_diverged(const Engine *engine);
guint64 anomalies_count_diverged(const Engine *engine);
/*
 * Lends, as a JSON list, the names of the tables that are diverged or hold something that is.
 * NULL if nothing is diverged, or too much to list.
 */
const char *anomalies_name_tables(const Engine *engine);
/* Adds "diverged", "incomplete", "conflicts", "inDoubt" and "restored". */
void anomalies_describe(const Engine *engine, json_t *status);
