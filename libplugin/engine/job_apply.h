/* The job that applies another zone's change. */
#pragma once

#include "engine/core.h"

/* For a claim that has ended with `change`, and that this zone had no job for. */
void job_apply_add(Engine *engine, const Claim *claim, GBytes *change);
