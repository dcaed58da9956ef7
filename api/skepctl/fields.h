/* The options of dumps, policies and the catalog reader, as the fields that the API takes. */
#pragma once

#include "api/skepctl/command.h"

#define FILTER_OPTIONS "values dates from to time-zone"

/* The fields for the options given, or NULL if one is wrong. `object` is DB[.TABLE], or NULL. */
json_t *fields_from_options(Invocation *invocation, const char *object);
