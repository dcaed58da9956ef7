/* Finds the dumps that a target has yet to load, and verifies them before anything changes. */
#pragma once

#include "dump/executor.h"

/*
 * Returns their manifests, oldest first. `loaded` is the record of the last dump loaded, or NULL;
 * if none is newer, that dump is returned again. If only a new bootstrap can mend a failure,
 * `*refused` becomes the number of the newest dump.
 */
json_t *chain_find(Executor *executor, const json_t *loaded, guint64 *refused, GError **error);
