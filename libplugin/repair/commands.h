/* The commands that start, follow and cancel tasks (docs/check-and-repair.md). */
#pragma once

#include "engine/command.h"

gboolean run_start_check(Engine *engine, Command *command, GError **error);
gboolean run_start_repair(Engine *engine, Command *command, GError **error);
gboolean run_start_transfer(Engine *engine, Command *command, GError **error);
gboolean run_get_task(Engine *engine, Command *command, GError **error);
gboolean run_list_tasks(Engine *engine, Command *command, GError **error);
gboolean run_cancel_task(Engine *engine, Command *command, GError **error);
gboolean run_page_diffs(Engine *engine, Command *command, GError **error);
