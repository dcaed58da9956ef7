/* Writes, moves and removes files in HDFS. */
#pragma once

#include "host/stores/hdfs_folders.h"

/* These are as in Store. */
gboolean hdfs_put(const Hdfs *hdfs, FileTransfer *transfer, GError **error);
gboolean hdfs_move(const Hdfs *hdfs, const Location *from, const Location *to, GError **error);
gboolean hdfs_remove(const Hdfs *hdfs, const Location *location, gboolean only_folders,
                     GError **error);

/* Makes a whole copy that lies at `copy` the transfer's target, as hdfs_put would have left it. */
gboolean hdfs_place_copy(const Hdfs *hdfs, const FileTransfer *transfer, const Location *copy,
                         GError **error);
