/* Makes a change out of what clients have written past the proxy, as a write's job does of its own.
 */
#pragma once

#include "change/change.h"
#include "work/origin/write_work.h"

#define NOT_A_WRITERS_WRITE                                                                        \
    "a client changed it past the proxy in this zone, which may not write it; repair it from a "   \
    "zone that may"

/* The images of those records that the read set covers. */
ObjectSet *records_list_images(GTree *records, ReadSet *read_set);
/* Whether the storage says that the folder of a table or partition is not there. */
gboolean finding_folder_is_gone(const Work *work, const Side *side);

/* The change from `base.progress.before` to `after`. Its removals are yet to keep their files. */
Change *finding_derive(const WriteWork *work, ObjectSet *after);
/* Adds the file steps, and sets the work's results. */
gboolean finding_publish(WriteWork *work, ObjectSet *after, const Change *change);
