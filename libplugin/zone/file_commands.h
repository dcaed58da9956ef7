/* The commands by which a host puts files into tables. */
#pragma once

#include "engine/command.h"

json_t *run_hold_files(Engine *engine, const json_t *arguments, GError **error);
json_t *run_release_files(Engine *engine, const json_t *arguments, GError **error);
gboolean run_announce_files(Engine *engine, Command *command, GError **error);
