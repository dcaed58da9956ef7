/* Carries the statistics of a table's partitions across an alter in which Hive would lose them. */
#pragma once

#include "apply/context.h"

/* Saves them through the applier, and deletes them. Each step has an old and a new name. */
gboolean statistics_set_aside(const Applier *applier, const Change *statistics, GError **error);
/* Stores them again, under the name that the table has now. Also call it before a later try. */
gboolean statistics_restore(const Applier *applier, const Change *statistics, GError **error);

/* Hive calls all statistics that it stores up to date. These steps take back what is not so. */
Change *statistics_plan_accuracy(const Change *change);
