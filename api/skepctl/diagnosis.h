/* The part of `skepctl doctor` that has the host try its metastore and storage. */
#pragma once

#include "api/skepctl/findings.h"

/* `filter` is a pattern of databases, or NULL. */
void diagnose(Doctor *doctor, const json_t *status, const json_t *path_rules, const char *filter);
