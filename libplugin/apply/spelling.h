/*
 * Makes a rename move the same files here as at the origin. A metastore decides that by comparing
 * locations as text, and one root can have several spellings, such as with and without a port.
 */
#pragma once

#include "apply/context.h"

/* `location` under the spelling of its root that `model` has, or else as it is. Takes NULL. */
char *spelling_like(const Applier *applier, const char *location, const char *model);
/* Whether two locations of this zone are one place. */
gboolean spelling_is_same(const Applier *applier, const char *a, const char *b);
/* Whether `location` is `folder` or lies below it, in any spelling. FALSE if either is NULL. */
gboolean spelling_is_within(const Applier *applier, const char *location, const char *folder);

/* Stores a table or partition with its location spelt as that of `model`, which compares equal. */
gboolean spelling_align(const Applier *applier, const Key *key, Key model, GError **error);
/*
 * The same for a table at its default place, whose rename is to move its files. Gives the location
 * that it has then, or none if the metastore would not put them in the new database's folder.
 */
gboolean spelling_prepare_move(const Applier *applier, const Step *rename, const char *from,
                               char **location, GError **error);
