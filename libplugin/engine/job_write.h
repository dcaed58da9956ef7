/* The jobs for this zone's clients: a write, with its publishing and undoing, and a lookup. */
#pragma once

#include "engine/core.h"

/* For a granted claim of this zone's that a client waits for. */
void job_write_start(Engine *engine, const Claim *claim);
/* For one with no client: publishes what an earlier host began, or makes an inherited commit. */
void job_write_recover(Engine *engine, const Claim *claim);
