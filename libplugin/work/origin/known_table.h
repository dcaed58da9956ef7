/*
 * What a zone's last write to a table has learnt, so that the next one can do without some
 * readings. The engine passes it on while it is recent, and nothing else has touched the table.
 */
#pragma once

#include "work/origin/submission.h"

typedef struct {
    Key *key;
    GBytes *image;
    Capabilities capabilities;
    guint64 read_ms; /* The engine's note. 0 if the running write reads the table for itself. */

    /* A partition as the metastore stored it, and the form of its reply then. Or NULL. */
    GBytes *stored, *replied;
    guint predictions; /* That were made from these. */
} KnownTable;

void known_table_free(KnownTable *known);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownTable, known_table_free)
/* Spares the metastore's handle the reading of that table. */
void known_table_lend(const KnownTable *known, Metastore *metastore);
/* From a write's second reading. NULL if the table is gone. */
KnownTable *known_table_new(const Key *key, ObjectSet *after, const Metastore *metastore);

/*
 * A metastore's reply to an add has the partitions nearly as it stores them. It may turn null into
 * empty, change letter case, or mangle text that its database cannot hold. So the reply stands in
 * for a reading only if it differs in nothing but plain ASCII from one whose reading was made.
 */
void known_table_learn_adds(KnownTable *known, const Request *request, GBytes *reply,
                            ObjectSet *after);
/* The second reading of that add, or NULL if it must be made. */
ObjectSet *known_table_predict_adds(KnownTable *known, const Request *request, GBytes *reply,
                                    const ExpectedState *before);
