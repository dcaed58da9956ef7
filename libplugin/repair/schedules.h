/* Checks a rule at intervals. The zone that set the schedule starts the checks. */
#pragma once

#include "engine/command.h"

gboolean run_set_schedule(Engine *engine, Command *command, GError **error);
json_t *run_list_schedules(Engine *engine, const json_t *arguments, GError **error);

/* When each of this zone's schedules is next due. */
typedef GHashTable Timetable;
Timetable *timetable_new(void);
void timetable_free(Timetable *timetable);
void timetable_pump(Engine *engine, Timetable *timetable);
