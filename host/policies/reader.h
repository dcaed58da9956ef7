/* The commands reader.list and reader.table, which read this zone's metastore. */
#pragma once

#include "host/policies/services.h"

gboolean reader_has_command(const char *command);
/* As ApiCommands' `run`. */
skep_status reader_run(const HostServices *services, const char *command, const json_t *arguments,
                       json_t **answer);
