/* The target's side: loads the dumps that are new, and acknowledges them. */
#pragma once

#include "dump/executor.h"

gboolean dump_load(Executor *executor, GError **error);
