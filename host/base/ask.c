/* Runs an engine command, and turns its refusal into a GError. */
#include "host/base/ask.h"

#include "common/json.h"
#include "host/base/error.h"

json_t *ask_engine(const ApiCommands *engine, const char *command, json_t *arguments,
                   GError **error)
{
    json_auto_t *owned = arguments;
    json_auto_t *answer = NULL;
    if (engine->run(engine->context, command, owned, &answer) == SKEP_OK)
        return g_steal_pointer(&answer);
    return HOST_FAIL_NULL(error, FAILED, "%s", member_text_or_empty(answer, "error"));
}
