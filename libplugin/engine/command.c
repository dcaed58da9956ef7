/* Answers an open command, or proposes an entry for it. */
#include "engine/command.h"

#include <string.h>

#include "engine/outbox.h"

gboolean command_clean_arguments(Command *command, const Option *known, GError **error)
{
    g_autoptr(json_t) given = command->arguments;
    command->arguments = options_read(given, known, OPTIONS_OF_COMMAND, error);
    return command->arguments != NULL;
}

void command_answer(Engine *engine, Command *command, skep_status status, json_t *json)
{
    g_ptr_array_remove(engine->commands, command);
    outbox_abandon(engine, command->ticket);
    g_autofree char *text = json_to_text(json);
    command->done(command->argument, status, (skep_bytes){text, strlen(text)});
    json_decref(json);
    json_decref(command->arguments);
    json_decref(command->edit);
    json_decref(command->rule);
    g_free(command);
}

void command_answer_error(Engine *engine, Command *command, skep_status status, const char *why)
{
    command_answer(engine, command, status, json_pack("{s:o}", "error", json_text(why)));
}

static void on_taken(Engine *engine, void *argument, const GError *error)
{
    Command *command = argument;
    if (error != NULL)
        command_answer_error(engine, command, error_status(error), error->message);
    else
        command->on_taken(engine, command);
}

gboolean command_propose(Engine *engine, Command *command, ProposalKind kind, Value *body,
                         void (*then)(Engine *engine, Command *command), GError **error)
{
    if (engine->halt_reason != NULL) {
        value_free(body);
        return error_set(error, SKEP_UNAVAILABLE, "%s", engine->halt_reason);
    }
    command->on_taken = then;
    command->deadline_ms = engine_now(engine) + engine->runtime.options.order_timeout_ms;
    command->ticket = outbox_propose(engine, kind, body, on_taken, command);
    return TRUE;
}

void command_keep_waiting(Engine *engine G_GNUC_UNUSED, Command *command G_GNUC_UNUSED)
{
}
