/* Skep's struct for a whole constraint, which Hive lacks: its rows, in the field of its kind. */
#pragma once

#include "wire/value.h"

/* The values are stored. */
enum {
    CONSTRAINT_PRIMARY_KEY = 1,
    CONSTRAINT_FOREIGN_KEY,
    CONSTRAINT_UNIQUE,
    CONSTRAINT_NOT_NULL,
    CONSTRAINT_DEFAULT,
    CONSTRAINT_CHECK,
};

typedef struct {
    int name_field; /* Of a row. */
    int order_field;
    int column_fields[2]; /* A foreign key also names its parent's column. */
} ConstraintKind;

/* NULL for a number that is no kind's. */
const ConstraintKind *constraint_kind(int number);

/*
 * Hive 3.1 forgets a constraint's columns when its table's columns change, and Hive 4 does not.
 * Where one of these two names no column, this takes it from the other too.
 */
void constraint_drop_forgotten_columns(Value *a, Value *b);
gboolean constraint_has_forgotten_columns(const Value *constraint);
