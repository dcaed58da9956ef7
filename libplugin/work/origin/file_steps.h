/* What a client's write, and the statement around it, have done to mirrored folders. */
#pragma once

#include "change/change.h"
#include "files/file_step.h"
#include "work/origin/write_work.h"

/*
 * The file steps of the write that has left `after` and made `change`. A folder
 * that cannot be read has a fault on the board, and is left to the scan.
 */
FileSteps *write_find_file_steps(const WriteWork *work, ObjectSet *after, const Change *change);
/* A key tree of the table or partitions whose folders the write has emptied; or NULL. */
GTree *write_find_emptied(const WriteWork *work, ObjectSet *after);
