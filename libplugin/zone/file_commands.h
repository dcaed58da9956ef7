/* The commands by which a host puts files into tables. */
#pragma once

#include "engine/command.h"

gboolean run_hold_files(Engine *engine, Command *command, GError **error);
gboolean run_release_files(Engine *engine, Command *command, GError **error);
gboolean run_announce_files(Engine *engine, Command *command, GError **error);
