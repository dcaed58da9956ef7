/*
 * Suspends a table between two calls, by making it a view: a metastore checks no column types of a
 * view, and moves none of its files. The view has no text, so no engine can read rows from it, and
 * it keeps all else. A parameter tells it from a real view, and holds the table's type.
 */
#pragma once

#include "wire/value.h"

void table_suspend(Value *table);
gboolean table_is_suspended(const Value *table);
/* Leaves any other table as it is. */
void table_resume(Value *table);
