/* A zone's query engines, which may cache a table at any moment, and must hear of each change. */
#pragma once

#include "model/model.h"

typedef struct QueryEngines QueryEngines;

QueryEngines *query_engines_new(void);
void query_engines_free(QueryEngines *query_engines);

/* After each call that may have changed the metastore. Only the engine's calls owe an event. */
void query_engines_look(QueryEngines *query_engines, const Model *model, gboolean is_owed);
/* The first of the events that tells of what has not happened, or NULL. */
char *query_engines_find_false(const QueryEngines *query_engines, const char *events);
void query_engines_hear(QueryEngines *query_engines, const char *events);
/* A table that came, went or changed its partitions or columns after its last event; or NULL. */
const char *query_engines_find_stale(const QueryEngines *query_engines);
