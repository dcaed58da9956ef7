/* If the zone is idle, reads a write's objects while its claim is on its way to the order. */
#pragma once

#include "engine/core.h"
#include "work/origin/submission.h"

void job_read_ahead_start(Engine *engine, Scope *scope, Submission *submission);
/* The reading counts only if the write's own job is the next one: then no change came between. */
gboolean job_read_ahead_is_fresh(const Engine *engine, const ReadAhead *ahead, const Claim *claim);
