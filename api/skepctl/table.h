/* Aligned tables of JSON objects. */
#pragma once

#include "api/skepctl/output.h"

/* A list of them ends with a NULL title. */
typedef struct {
    const char *title;
    const char *field;
    const char *if_empty; /* NULL: "-". */
} Column;

/* A line for each object of `rows`, under the titles. `style_of` may be NULL. */
void table_print(const Column *columns, const json_t *rows, Style (*style_of)(const json_t *row));
/* A blank line and that table, or nothing if there are no rows. */
void table_print_if_any(const Column *columns, const json_t *rows);
/* A line for each field that `object` has, after its title. */
void record_print(const Column *columns, const json_t *object);
