/* Compares two metastores with no host and no rules. Nothing holds them still meanwhile. */
#pragma once

#include "metastore/client.h"

json_t *direct_describe(Metastore *metastore, const json_t *given, GError **error);
json_t *direct_diff(Metastore *truth, Metastore *other, const json_t *given, GError **error);
