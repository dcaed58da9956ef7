/* The source's side: writes the next dump of a series into the staging area. */
#pragma once

#include "dump/executor.h"

gboolean dump_write(Executor *executor, GError **error);
