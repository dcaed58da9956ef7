/* The steps of a run that carry Ranger's policies and Atlas's entities beside the dump. */
#pragma once

#include "host/files/folder.h"
#include "host/policies/policy.h"

/*
 * Exports after a dump, or imports after a load, whose `report` it reads. Adds each step's outcome
 * to `outcomes`, and goes on past one that fails.
 */
gboolean governance_steps_run(const HostServices *services, const json_t *policy,
                              gboolean is_import, Folder *staging, const json_t *report,
                              json_t *outcomes, GError **error);
