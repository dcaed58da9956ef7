/* Checks a rule at intervals. The zone that set the schedule starts the checks. */
#pragma once

#include "engine/command.h"

gboolean run_set_schedule(Engine *engine, Command *command, GError **error);
json_t *run_list_schedules(Engine *engine, const json_t *arguments, GError **error);

/* Starts the checks that are due. It keeps each rule's Schedule in `timetable`, which frees both.
 */
void schedules_pump(Engine *engine, GHashTable *timetable);
