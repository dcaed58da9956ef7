/*
 * Metastores move and delete whole folders, and report success even where they could not. These
 * move or erase the indexes, and finish what was left. `options` are those of intake_options.h.
 */
#pragma once

#include "files/file_step.h"
#include "files/mirror.h"

/* Makes the folder of a new database or partitioned table as the origin has it. */
gboolean relocation_make_parent(const Mirror *mirror, const FileStep *step, guint options,
                                GError **error);
/*
 * A folder that was made when the origin had moved its own had none to take after. So one that is
 * still empty is made again before its move. `indexes` are those within it.
 */
void relocation_renew_empty(const Mirror *mirror, const FileStep *step, const GPtrArray *indexes);
/* Before a replica's metastore moves a folder: clears its new place. */
gboolean relocation_prepare(const Mirror *mirror, const FileStep *step, guint options,
                            GError **error);
/* After the metastore has done its part, in any zone. */
gboolean relocation_finish(const Mirror *mirror, const FileStep *step, guint options,
                           GError **error);
/* For an array of the Folders of objects that a repair has removed. Their files stay for now. */
gboolean relocation_disown(const Mirror *mirror, const GPtrArray *folders, GError **error);
/* For a folder whose move has been undone, so that its files do not look rewritten. */
gboolean relocation_note_return(const Mirror *mirror, const char *path, GError **error);
