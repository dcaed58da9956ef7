/* Takes over the policies, runs and checkpoints that earlier releases kept as files. */
#pragma once

#include "host/files/folder.h"
#include "host/state/state.h"

/*
 * Moves them from `root` into the zone's state, in one save, and exactly once whenever it crashes.
 * A policy or a series that the zone already has, from another of its hosts, stays as it is.
 * This host's file of such a policy is kept under superseded/.
 */
gboolean migrate_policy_files(State *state, const Folder *root, GError **error);
