/*
 * What policies keep in the zone's state, so that it is fenced and follows a failover:
 *
 *   definitions/NAME   a policy, with the time of its next run
 *   runs/ID            a run and its report
 *   removals/ID/N      what an unfinished load has removed so far (run_totals.h)
 *   state/SERIES/...   what dumps and loads keep from run to run (series_store.h)
 *   imports/ID         marks the files of an earlier release as taken over (migration.h)
 */
#pragma once

#include <jansson.h>

#include "host/state/state.h"

#define DEFINITIONS "definitions"
#define RUNS "runs"
#define REMOVALS "removals"
#define SERIES "state"

/* Some records, sorted by name: those that were read, or those to be written together. */
typedef GTree Records;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, g_tree_unref)
#define FOR_EACH_RECORD(node, records)                                                             \
    for (GTreeNode *node = (records) != NULL ? g_tree_node_first(records) : NULL; (node) != NULL;  \
         (node) = g_tree_node_next(node))

/* Reading and removing take the record of that name, and all that begin with it and a slash. */
Records *records_read(State *state, const char *name, GError **error);
/* Writes the records in `more`, which may be NULL, in the same save. */
gboolean records_remove(State *state, const char *name, Records *more, GError **error);
/* All or none of them. */
gboolean records_write(State *state, Records *records, GError **error);

/* Makes a write of `records` remove that one record. */
void records_add_removal(Records *records, const char *kind, const char *name);
/* These compress a large record, and expand it again. */
void records_add(Records *records, const char *name, skep_bytes bytes);
GBytes *record_bytes(GTreeNode *node);

/* The same for a JSON object, with a format version. Reports are stored without their secrets. */
void records_add_json(Records *records, const char *kind, const char *name, const json_t *object);
json_t *record_json(GTreeNode *node, GError **error);
/* `label` names the bytes in an error. */
json_t *record_parse(GBytes *bytes, const char *label, GError **error);

/* Writes one JSON object, together with the records in `more`, which may be NULL. */
gboolean record_save(State *state, const char *kind, const char *name, const json_t *object,
                     Records *more, GError **error);
