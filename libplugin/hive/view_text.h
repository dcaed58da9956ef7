/* Finds the tables that a view reads, in the texts that Hive, Spark and Trino store for it. */
#pragma once

#include "base/base.h"
#include "wire/value.h"

typedef void (*TableFn)(const char *database, const char *table, gpointer data);

/*
 * Names come in lower case, and may repeat. It reads no more of SQL than it must, so it may also
 * give a name that is no table. `database` is the view's own.
 */
void view_for_each_table(const Value *view, const char *database, TableFn visit, gpointer data);
