/*
 * The rows that say what a task has changed. Each zone tells the order its own, so they are kept
 * even if the task's coordinator is lost, or the task has ended.
 */
#pragma once

#include "base/base.h"
#include "wire/value.h"

typedef struct {
    GPtrArray *packed; /* As rows_pack makes them. */
    GString *recent;   /* Too few to compress well: JSON objects with commas between. */
    json_t *counts;    /* By "state". */
    json_t *taken;     /* How many rows and bytes it holds, against the limits. */
} Actions;

/* A JSON list of rows as entries carry it, and back. What cannot be read gives NULL. */
GBytes *rows_pack(const json_t *rows);
json_t *rows_unpack(GBytes *packed);

Actions actions_new(void);
void actions_clear(Actions *actions);
void actions_add(Actions *actions, GBytes *packed);
/* Appends all its rows to `list`, packed. */
void actions_list(const Actions *actions, GPtrArray *list);
gsize actions_size(const Actions *actions);
/* Whether some were only counted. */
gboolean actions_are_truncated(const Actions *actions);

Value *actions_encode(const Actions *actions); /* NULL if there are none. */
void actions_restore(Actions *actions, const Value *value);
