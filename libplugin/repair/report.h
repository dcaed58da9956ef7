/* The report of a check, repair, dump or load. It counts every row, and keeps a bounded number. */
#pragma once

#include "catalog/key.h"

typedef struct {
    guint64 rows;
    guint64 bytes;
} RowTally;

typedef struct {
    json_t *rows;   /* Those kept. Whoever has stored them may empty the list. */
    json_t *counts; /* By "state". */
    /* Each has its own limit, so that what was repaired cannot crowd out what is still wrong. */
    RowTally actions;
    RowTally problems;
    gboolean is_truncated;
} Report;

Report report_new(void);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

void counts_add(json_t *counts, const char *name, guint64 amount);
/* Takes `row`. */
void report_add(Report *report, json_t *row);
/* What only a full check compares, as a report's "notCompared". */
json_t *report_beyond_simple_check(void);
/* The row for an object that was not dealt with: its state is "failed", "spared" or the like. */
json_t *report_row(const Key *key, const char *state, const char *reason);
