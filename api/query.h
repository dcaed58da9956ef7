/* Reads a request's query against the parameters that its route takes. */
#pragma once

#include <microhttpd.h>

#include "common/option.h"

/* An object with the defaults filled in. Blank text counts as absent. `parameters` may be NULL. */
json_t *query_parse(const Option *parameters, struct MHD_Connection *connection, GError **error);
