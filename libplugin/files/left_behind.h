/* Hive reports success even where it could not move or delete files. These finish its work. */
#pragma once

#include "files/file_index.h"
#include "files/file_step.h"

/* Moves whatever the folder holds to the trash. `must_go`: not even an empty folder may stay. */
gboolean left_behind_clear(const Mirror *mirror, const Folder *folder, gboolean must_go,
                           GError **error);
/* Moves the agreed rows that are still there to the trash. */
gboolean left_behind_by_truncation(const Mirror *mirror, const Folder *folder, GError **error);
/* Whether the folder, or any within it, has rows that no index knows. */
gboolean left_behind_find_unknown_rows(const Mirror *mirror, const char *path, gboolean *has_any,
                                       GError **error);
/* For these two, `indexes` are those within the folder that was to go, or to be moved. */
gboolean left_behind_by_deletion(const Mirror *mirror, const FileStep *step,
                                 const GPtrArray *indexes, GError **error);
gboolean left_behind_by_move(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes,
                             GError **error);
