/* The truth zone's work for a repair unit. */
#pragma once

#include "work/work.h"

/* Reads what `work->unit` names, and gives the reference copy as `work->change`. */
gboolean work_read_reference(Work *work, Metastore *metastore);
