/* Keeps changes away from a folder that has the files of a table which is left out. */
#pragma once

#include "files/file_step.h"
#include "work/work.h"

/* For a folder with files that are not its object's. Sets `*reason` if it must be left alone. */
gboolean left_out_check_folder(const Work *work, Metastore *metastore, const Folder *folder,
                               char **reason, GError **error);
/* The same for a step that brings an object to its folder, whatever that holds. */
gboolean left_out_check_arrival(const Work *work, Metastore *metastore, const FileStep *step,
                                char **reason, GError **error);
/* The same for one that moves or deletes the folder of the object, which is still called `key`. */
gboolean left_out_check_departure(const Work *work, Metastore *metastore, const FileStep *step,
                                  const Key *key, char **reason, GError **error);
