/*
 * Engines do not say whether their files are those of an insert, an overwrite or a compaction. A
 * conflict is a meeting of two zones' writes whose right outcome may depend on that.
 */
#pragma once

#include "base/base.h"

/* The values are stored, as bits of one number. */
typedef enum {
    CONFLICT_OVERWRITES = 1 << 0,
    CONFLICT_TRUNCATION = 1 << 1,
    CONFLICT_EMPTY_FOLDER = 1 << 2,
    CONFLICT_LANDING = 1 << 3,
    CONFLICT_EQUAL_FILES = 1 << 4,
    CONFLICT_LOST_INDEX = 1 << 5,
    CONFLICT_FORK = 1 << 6,
} ConflictKind;

/* What happened and whose rows were kept, for each of those kinds. */
char *conflict_kinds_explain(guint kinds);
/* Their names, as a JSON list. */
json_t *conflict_kinds_to_json(guint kinds);
