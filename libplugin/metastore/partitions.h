/* Reads the partitions that a selector chooses, in the calls that cost least. */
#pragma once

#include "metastore/details.h"
#include "metastore/read_set.h"

/* Adds them to the owner's object set, and their names to its `partitions`. */
gboolean read_partitions(const Owner *owner, const Selector *selector, GError **error);
