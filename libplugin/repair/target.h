/* The work for a repair unit in every zone but the truth zone. */
#pragma once

#include "work/work.h"

/* Compares with the reference copy in `work->change`, repairs if it is asked to, and gives
 * `answer`. */
gboolean work_reconcile(Work *work, Metastore *metastore);
