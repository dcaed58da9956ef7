/* Turns a command's arguments into the request that starts a task. */
#pragma once

#include "engine/core.h"

/* `type` is "check", "repair" or "transfer". */
json_t *task_request_new(const Engine *engine, const char *type, const json_t *arguments,
                         GError **error);
gboolean task_request_is(const json_t *request, const char *type);
/* Milliseconds since 1970, or 0 if the host does not tell. */
guint64 task_wall_clock(const Engine *engine);
