/* The job that answers the question in another zone's claim (work/holdings.h). */
#pragma once

#include "engine/core.h"

/* For any claim that is granted. */
void job_holdings_add_if_asked(Engine *engine, const Claim *claim);
