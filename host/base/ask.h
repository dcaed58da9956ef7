/* A command whose refusal is only an error to pass on. */
#pragma once

#include <glib.h>

#include "api/commands.h"

/* Blocks. Takes `arguments`, which may be NULL. Gives NULL if the command did not succeed. */
json_t *ask_engine(const ApiCommands *engine, const char *command, json_t *arguments,
                   GError **error);
