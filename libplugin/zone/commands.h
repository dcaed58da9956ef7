/* Runs the commands that a host can give (docs/embedding.md). */
#pragma once

#include "engine/core.h"

/* Answers the commands that are still open. */
void commands_free(Engine *engine);

void commands_submit(Engine *engine, const char *name, const char *arguments, skep_result_fn done,
                     void *argument);
/* Answers those that have come to their end, or to their deadline. */
void commands_pump(Engine *engine);
