/* The commands that start, follow and cancel tasks (docs/check-and-repair.md). */
#pragma once

#include "engine/command.h"

gboolean run_start_task(Engine *engine, Command *command, GError **error);
gboolean run_get_task(Engine *engine, Command *command, GError **error);
json_t *run_list_tasks(Engine *engine, const json_t *filter, GError **error);
gboolean run_cancel_task(Engine *engine, Command *command, GError **error);
json_t *run_page_diffs(Engine *engine, const json_t *filter, GError **error);
