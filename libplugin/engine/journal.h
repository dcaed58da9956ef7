/*
 * Which tables and partitions the zone's work has touched, so that a dump need read no others. It
 * is bounded and in memory: a mark that it can no longer answer for only costs a full reading.
 */
#pragma once

#include "engine/command.h"

struct Journal *journal_new(void);
void journal_free(struct Journal *journal);

/* For a try that is starting: where it is to note what it reads. NULL until someone has asked. */
ReadSet *journal_lend(const Engine *engine);
/* Takes what journal_lend gave, when the try has ended. */
void journal_take(Engine *engine, ReadSet *touched);

gboolean run_touched_since(Engine *engine, Command *command, GError **error);
