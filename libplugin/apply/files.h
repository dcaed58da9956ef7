/* Decides what a zone may let its metastore do to files. If it is unsure, it allows nothing. */
#pragma once

#include "apply/context.h"

/* Only if the origin deleted its files, and this zone's copy is not shared with another zone. */
gboolean files_may_delete_partition(const Applier *applier, const Step *step, GBytes *image);
/* The same for a table. It reads each partition's location, as the metastore deletes those too. */
gboolean files_may_delete_table(const Applier *applier, Files files, Key table, gboolean *may,
                                GError **error);
/* For a drop that did `files` at the origin. `may_delete` is the answer of one of those two. */
DropFlags files_drop_flags(Files files, gboolean may_delete);
gboolean files_may_move(const Applier *applier, const Step *step, const char *from, const char *to);
/* Whether the metastore's refusal to move files is one that trying again will not change. */
gboolean files_cannot_move(const Applier *applier, const GError *problem);
/* Records that files which were to move have stayed. In the undoing of a call, that is an error. */
gboolean files_left_behind(const Applier *applier, const Step *step, const char *location,
                           GError **error);

/* Whether a plain create could make again a directory that the origin has since moved away. */
gboolean files_must_not_make(const Applier *applier, const char *location);
/* An empty directory at which a partition can be added, before it gets its real location. */
char *files_parking_location(const Applier *applier, const char *location);
gboolean files_is_parked(GBytes *partition);
/* The view from which a step may make its new table. Each try of the step gets the same name. */
char *files_staging_name(const Step *step);
/* The table through which the files of that table, or of its partitions, are counted. */
char *files_counting_name(const Key *key);
/* The table through which the folders of that database are deleted, once it has gone. */
char *files_deleting_name(const Key *database);
gboolean files_is_staging(const Key *key);

/* Whether `location` is `name` directly within `parent`, as Hive lays things out by default. */
gboolean location_is_default(const char *location, const char *parent, const char *name);
