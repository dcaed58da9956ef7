/* The job that checks whether the late call of an in-doubt record has landed. */
#pragma once

#include "engine/core.h"

/* Starts one for each record that is due. */
void job_in_doubt_tick(Engine *engine);
