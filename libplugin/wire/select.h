/* Finds values by "place": field ids from the root down, such as "1.3.1". "|" separates choices. */
#pragma once

#include "wire/value.h"

/* Each element of a list on the way is searched. The array borrows. A NULL place gives none. */
GPtrArray *value_select(const Value *root, const char *place);
/* The same, but a list at the end gives its elements too. */
GPtrArray *value_select_elements(const Value *root, const char *place);
const Value *value_select_first(const Value *root, const char *place);
