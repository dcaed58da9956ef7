/* Another zone's change in this zone. Each `base` is that of an ApplyWork. */
#pragma once

#include "work/replica/apply_work.h"

void apply_work_clear(Work *base);
gboolean work_apply(Work *base, Metastore *metastore);
