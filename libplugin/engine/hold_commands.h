/* The commands by which a host holds tables while it puts files into them. */
#pragma once

#include "engine/command.h"

gboolean run_hold_files(Engine *engine, Command *command, GError **error);
gboolean run_release_files(Engine *engine, Command *command, GError **error);
