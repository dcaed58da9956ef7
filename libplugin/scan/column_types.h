/* Hive's column types as JSON. */
#pragma once

#include "base/base.h"

/*
 * A primitive type is its text. The others are {"array": T}, {"map": {"key": T, "value": T}},
 * {"struct": [{"name", "type"}]} and {"uniontype": [T]}. What cannot be read stays text.
 */
json_t *type_to_json(const char *type);
