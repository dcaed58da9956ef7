/* Alters that the plain call would be refused for, or in which it would do more than is wanted. */
#pragma once

#include "hive/translation.h"
#include "metastore/client.h"

/* Whether this server has translated the table. An alter must keep that as it is. */
Translation translation_of(Metastore *metastore, GBytes *image);
/* The table in the form in which this server stores it. */
Value *table_as_stored(Metastore *metastore, const Key *key, GBytes *image);
Value *table_untranslated(const Key *key, GBytes *image);
/* Whether a rename of that table, or of a partition, moves files only once it is untranslated. */
gboolean translation_bars_moves(Metastore *metastore, GBytes *image, gboolean *bars,
                                GError **error);

/*
 * In what follows, `key` and `source` are the name and image that the table has now.
 *
 * This one suspends the table first (hive/suspension.h), so no files move and no type is checked.
 */
gboolean alter_suspended(Metastore *metastore, const Key *key, GBytes *source, Value *table,
                         GError **error);
/* Gets past the check of column types, which the origin's metastore has passed or skipped. */
gboolean alter_columns(Metastore *metastore, const Key *key, GBytes *source, Value *table,
                       GError **error);
/* Stores `source` again if `problem` is a refusal to alter a suspended table. Returns FALSE. */
gboolean alter_resume_after(Metastore *metastore, const Key *key, GBytes *source,
                            const GError *problem, GError **error);
/* The image from before the table was suspended, or the same one if it is not suspended. */
GBytes *table_image_resumed(Metastore *metastore, GBytes *image);
