/* This zone's policies and their schedules, and the commands for them and for their runs. */
#pragma once

#include "host/policies/services.h"

typedef struct Policies Policies;

/* Reads what is saved, and starts the runs that were interrupted or missed. */
Policies *policies_new(const HostServices *services, GError **error);
/* Runs its own commands, and hands any other to the engine. */
ApiCommands policies_interface(Policies *policies);

/* Asks the runs to stop. They go on at the next start. */
void policies_close(Policies *policies);
gboolean policies_are_idle(Policies *policies);
/* Only once it is closed and idle. */
void policies_free(Policies *policies);
