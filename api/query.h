/* Reads a request's query against the parameters that its route takes. */
#pragma once

#include "common/option.h"

/*
 * `pairs` holds each name and then its value, still percent-encoded. Gives an object with the
 * defaults filled in. Blank text counts as absent. `parameters` may be NULL.
 */
json_t *query_parse(const Option *parameters, GStrv pairs, GError **error);
