/*
 * Hides Hive 4's translation of managed tables, which some vendors' Hive 3 makes too. Such a server
 * stores a new managed table as an external one whose files it still deletes, and may move. Skep
 * sees the managed table that it stands for, with one parameter left as a mark. The mark is the
 * zone's own: it is not compared, and no zone stores another's.
 */
#pragma once

#include "wire/value.h"

gboolean table_has_translation_mark(const Value *table);
/* Makes a table that such a metastore gave into the one that it stands for. */
void table_undo_translation(Value *table);
/* Takes from a managed table the parameters that a translation would replace or remove. */
void table_drop_translatable_parameters(Value *table);
/*
 * Zones need not agree on those parameters, or on the mark. When a change from `before` to `after`
 * makes them count, `merged` takes them from `after`.
 */
void table_adopt_flags(Value *merged, const Value *before, const Value *after);

typedef enum {
    TRANSLATION_NONE,
    TRANSLATION_FULL,
    TRANSLATION_PAUSED, /* The same, except that a rename leaves the files where they are. */
} Translation;

/* Makes a table ready to be stored. */
void table_translate(Value *table, Translation translation);
