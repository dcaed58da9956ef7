/* What a file's name says about it. A name is below its folder, and may have '/' in it. */
#pragma once

#include "base/base.h"

#define JOB_FOLDER "_temporary" /* Of Hadoop's output committer. */

/* An engine's unfinished work, a Hadoop checksum, or Skep's own. It is in no file set. */
gboolean file_is_ignored(const char *name);
/* Whether a reader of a plain table takes rows from it. */
gboolean file_has_rows(const char *name);
/* Whether two inserts could each choose this name, as with 000000_0. */
gboolean file_name_is_generic(const char *name);
/* As 000000_0_copy_2.gz, from 000000_0.gz or from any other copy of that. 0 gives no suffix. */
char *file_copy_name(const char *name, guint number);
/* The file in which Hadoop's local file system keeps its checksums. */
char *file_checksum_name(const char *name);

/* Whether it lies in the log of a Delta table, or the timeline of a Hudi table. */
gboolean file_is_of_history(const char *name);
/* Whether its appearance there commits a write. */
gboolean file_is_commit(const char *name);
gboolean file_is_delta_commit(const char *name);
/* Such a table is readable throughout if files land by rising rank and name, and go in reverse. */
int file_landing_rank(const char *name);
/* Whether that order matters also among the files of its own rank. */
gboolean file_lands_alone(const char *name);
const char *file_last_segment(const char *name);
/* `name`, or else the first of its copy names that is not taken. */
typedef gboolean (*NameTest)(const void *argument, const char *name);
char *file_free_name(const char *name, NameTest is_taken, const void *argument);
