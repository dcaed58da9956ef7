/* Runs one of the engine's commands, for a caller that wants a refusal as a GError. */
#pragma once

#include <glib.h>

#include "api/commands.h"

/* Blocks. Takes `arguments`, which may be NULL. Gives NULL if the command did not succeed. */
json_t *ask_engine(const ApiCommands *engine, const char *command, json_t *arguments,
                   GError **error);
