/* The REST server's one way into a host: running its commands. */
#pragma once

#include <jansson.h>

#include "skep.h"

typedef struct {
    void *context;
    /*
     * Runs one of the engine's commands, and blocks until it ends. Several threads call at once.
     * `arguments` may be NULL. `*answer` is the caller's: the result, or {"error": "why"}.
     */
    skep_status (*run)(void *context, const char *command, const json_t *arguments,
                       json_t **answer);
} ApiCommands;
