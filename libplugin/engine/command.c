/* Answers an open command, or proposes an entry for it. */
#include "engine/command.h"

#include "engine/outbox.h"

void command_finish(Engine *engine, Command *command, json_t *answer, const GError *error)
{
    g_autoptr(json_t) json = error != NULL ? json_error_answer(error->message) : answer;
    g_ptr_array_remove(engine->commands, command);
    outbox_abandon(engine, command->ticket);
    g_autofree char *text = json_to_text(json);
    command->done(command->argument, error != NULL ? error_status(error) : SKEP_OK,
                  bytes_of_text(text));
    json_decref(command->arguments);
    json_decref(command->edit);
    json_decref(command->rule);
    g_free(command);
}

static void on_taken(Engine *engine, void *argument, const GError *error)
{
    Command *command = argument;
    if (error != NULL)
        command_finish(engine, command, NULL, error);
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

gboolean command_read_container(const json_t *arguments, Key **key, GError **error)
{
    const char *database = member_text(arguments, "dbName");
    const char *table = member_text(arguments, "tableName");
    skep_object_kind kind = table != NULL ? SKEP_OBJECT_TABLE : SKEP_OBJECT_DATABASE;
    *key = database != NULL ? key_new((Key){kind, database, .table = table}) : NULL;
    return table == NULL || database != NULL ||
           error_set(error, SKEP_INVALID, "tableName: it needs a dbName");
}
