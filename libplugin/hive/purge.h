/*
 * Makes external.table.purge mean the same in each zone. Hive 4 deletes the files of an external
 * table that has it, and Apache's earlier versions ignore it. So the image of such a table also
 * says what a drop does in the zone that it was read from, and each zone stores the form that has
 * the same effect there. The image says so in TRANSLATION_MARK, which no release compares
 * or stores as it is.
 */
#pragma once

#include "wire/value.h"

typedef enum {
    PURGE_UNKNOWN, /* It has no such parameters, or an earlier release made the image. */
    PURGE_IGNORED,
    PURGE_OBEYED,
} Purge;

/* Whether it is external and has the parameter, whatever a metastore makes of that. */
gboolean table_asks_for_purge(const Value *table);
Purge table_purge(const Value *table);
/* Whether a drop leaves its files alone. */
gboolean table_keeps_files(const Value *table);

/* Notes in a table that a metastore gave what a drop does there. `obeys`: that server purges. */
void table_note_purge(Value *table, gboolean obeys);
/* Makes a table that is not translated ready to be stored in such a metastore. */
void table_form_purge(Value *table, gboolean obeys);

/* Makes an external table a managed one, for one call that is to delete or move its files. */
void table_make_interim(Value *table);
gboolean table_is_interim(const Value *table);
void table_end_interim(Value *table);
