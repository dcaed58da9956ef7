/* The job that answers the question in another zone's claim (work/inventory.h). */
#pragma once

#include "engine/core.h"

/* For any claim that is granted. */
void job_inventory_add_if_asked(Engine *engine, const Claim *claim);
