/* Looks up commands, and holds the helpers that they share. */
#include "api/skepctl/command.h"

#include "api/skepctl/options.h"

GPtrArray *command_list(void)
{
    const Command *const tables[] = {
        member_commands(), rule_commands(),    task_commands(),  scan_commands(),
        trash_commands(),  catalog_commands(), event_commands(), policy_commands(),
        reader_commands(), doctor_commands(),  help_commands(),
    };
    GPtrArray *commands = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Command *command = tables[i]; command->name != NULL; command++)
            g_ptr_array_add(commands, (gpointer)command);
    return commands;
}

const Command *command_find(char *const *words)
{
    g_autoptr(GPtrArray) commands = command_list();
    const Command *found = NULL;
    for (guint i = 0; words[0] != NULL && i < commands->len; i++) {
        const Command *command = commands->pdata[i];
        g_auto(GStrv) name = g_strsplit(command->name, " ", -1);
        if (!g_str_equal(name[0], words[0]))
            continue;
        if (name[1] == NULL)
            found = command;
        else if (g_strcmp0(name[1], words[1]) == 0)
            return command;
    }
    return found;
}

GStrv command_dup_options(const Command *command)
{
    g_autofree char *names = g_strconcat(command->options, " " COMMON_OPTIONS, NULL);
    return g_strsplit(g_strchug(names), " ", -1);
}

Outcome fail(Invocation *invocation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GError *error = g_error_new_valist(COMMON_ERROR, 0, format, arguments);
    va_end(arguments);
    g_clear_error(&invocation->error);
    invocation->error = error;
    return OUTCOME_ERROR;
}

const char *option_text(const Invocation *invocation, const char *name)
{
    return member_text(invocation->options, name);
}

gboolean refuse_options(Invocation *invocation, const char *list, const char *why)
{
    g_auto(GStrv) names = g_strsplit(list, " ", -1);
    for (char **name = names; *name != NULL; name++)
        if (json_object_get(invocation->options, *name) != NULL)
            fail(invocation, "--%s %s", *name, why);
    return invocation->error != NULL;
}

gboolean read_object_name(Invocation *invocation, const char *name, json_t *target,
                          const char *database_field, const char *table_field)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    for (guint i = 0; parts[i] != NULL; i++) {
        if (*g_strstrip(parts[i]) == '\0')
            return FAIL(&invocation->error, "'%s' must be DB or DB.TABLE", name);
        json_object_set_new(target, i == 0 ? database_field : table_field, json_string(parts[i]));
    }
    return TRUE;
}

json_t *ask(Invocation *invocation, const Call *call)
{
    if (invocation->client == NULL)
        invocation->client = client_new(invocation->options, &invocation->error);
    return invocation->client != NULL ? client_call(invocation->client, call, &invocation->error)
                                      : NULL;
}

Outcome show(const Invocation *invocation, const json_t *answer,
             void (*print)(const json_t *answer))
{
    if (answer == NULL)
        return OUTCOME_ERROR;
    (invocation->wants_json ? say_json : print)(answer);
    return OUTCOME_GOOD;
}

Outcome ask_and_show(Invocation *invocation, const Call *call, void (*print)(const json_t *answer))
{
    json_auto_t *answer = ask(invocation, call);
    return show(invocation, answer, print);
}

Call command_call(const Invocation *invocation, const json_t *query, const json_t *body)
{
    Call call = {invocation->command->method, invocation->command->path, .query = query,
                 .body = body};
    for (gsize i = 0; i < G_N_ELEMENTS(call.names) && invocation->words[i] != NULL; i++)
        call.names[i] = invocation->words[i];
    return call;
}

Outcome run_call(Invocation *invocation)
{
    Call call = command_call(invocation, NULL, NULL);
    return ask_and_show(invocation, &call, invocation->command->print);
}
