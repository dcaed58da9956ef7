/* Passes what a write has learnt of its table (work/origin/known_table.h) on to the next write. */
#pragma once

#include "engine/core.h"
#include "work/origin/known_table.h"

/* Writes that take no claim may change a table, so no reading of it serves for longer. */
enum { READING_KEEPS_MS = 500 };

GTree *known_tables_new(void);
/* Takes `known`. */
void known_tables_put(Engine *engine, Scope *scope, KnownTable *known);
/* NULL unless the scope is one table's, and that is known. */
KnownTable *known_tables_take(Engine *engine, Scope *scope);
/* For when other work on these names begins. */
void known_tables_forget(Engine *engine, Scope *scope);
