/* Compares two metastores with no host and no rules. Writes meanwhile may show as differences. */
#pragma once

#include "metastore/client.h"

/* Proves that a metastore answers: gives its version and how many databases it has. */
json_t *direct_describe(Metastore *metastore, const json_t *given, GError **error);
/* The report of how `other` differs from `truth`. `given` holds the options, unchecked. */
json_t *direct_diff(Metastore *truth, Metastore *other, const json_t *given, GError **error);
