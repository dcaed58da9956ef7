/*
 * Checks promise 11. It sees only what clients did to files and what each zone shows a reader, and
 * follows each table and partition by its tag, and each file by its author.
 */
#pragma once

#include "world.h"

typedef struct RowHistory RowHistory;
/* What one statement does to the files of one folder. */
typedef struct Deed Deed;

typedef enum { INTENT_INSERT, INTENT_OVERWRITE, INTENT_COMPACT } Intent;

RowHistory *row_history_new(World *world);
void row_history_free(RowHistory *history);

/* `object` is a table or partition of that zone, or NULL if the files come before it. */
Deed *row_history_begin(RowHistory *history, Zone *zone, const Stored *object, Intent intent);
void row_history_remove(RowHistory *history, Deed *deed, const char *path);
/* Each row is 'r' and three digits. */
void row_history_write(RowHistory *history, Deed *deed, const char *path, const char *rows);
/* After anything that may have changed what a reader gets there. */
void row_history_look(RowHistory *history, Zone *zone);

/*
 * Once all is quiet: the zones that have not `left` must give the same rows, which some serial
 * order of the statements gives, unless a conflict of the fitting kind names the object. Later
 * statements are then ordered after all the earlier ones.
 */
void row_history_verify(RowHistory *history);
