/* Finds the dumps that a target is to load, and proves them whole before anything changes. */
#pragma once

#include "dump/executor.h"

/*
 * Their manifests, oldest first; if there is none after `loaded`, that one again. `loaded` is the
 * last that was loaded, or NULL. `*refused` becomes the number of the newest dump, if what is
 * wrong takes a new bootstrap.
 */
json_t *chain_find(Executor *executor, const json_t *loaded, guint64 *refused, GError **error);
