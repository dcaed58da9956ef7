/* skepctl: the REST API from the command line (docs/skepctl.md). */
#include <errno.h>

#include "api/skepctl/help.h"
#include "api/skepctl/options.h"

static gboolean check_options(const Command *command, json_t *options, GError **error)
{
    g_auto(GStrv) allowed = command_dup_options(command);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (options, name, value)
        if (!g_strv_contains((const char *const *)allowed, name))
            return FAIL(error, "%s takes no --%s. See skepctl help %s", command->name, name,
                        command->name);
    return TRUE;
}

static gboolean check_words(const Command *command, char **words, GError **error)
{
    g_auto(GStrv) arguments = g_strsplit(command->arguments, " ", -1);
    guint least = 0;
    while (arguments[least] != NULL && arguments[least][0] != '[')
        least++;
    guint most = strstr(command->arguments, "...") != NULL ? G_MAXUINT : g_strv_length(arguments);
    g_autofree char *usage = help_dup_usage(command);
    g_autofree char *subcommands = help_dup_subcommands(command);
    guint count = g_strv_length(words);
    if (count < least)
        return FAIL(error, "%s is missing. Usage: %s", arguments[count], usage);
    if (count > most)
        return FAIL(error, "Unexpected '%s'. Usage: %s%s", words[most], usage, subcommands);
    for (guint i = 0; i < count; i++)
        if (words[i][strspn(words[i], " \t\r\n")] == '\0')
            return FAIL(error, "An argument is empty. Usage: %s", usage);
    return TRUE;
}

static Outcome run(Invocation *invocation, char **words)
{
    if (member_flag(invocation->options, "version")) {
        puts("skepctl " SKEP_RELEASE);
        return OUTCOME_GOOD;
    }
    const Command *command = command_find(words);
    if (member_flag(invocation->options, "help"))
        return help_show(invocation, words);
    if (command == NULL) {
        help_show(invocation, words);
        return OUTCOME_ERROR;
    }
    invocation->command = command;
    invocation->words = words + (strchr(command->name, ' ') != NULL ? 2 : 1);
    if (!check_options(command, invocation->options, &invocation->error) ||
        !check_words(command, invocation->words, &invocation->error))
        return OUTCOME_ERROR;
    return command->run(invocation);
}

static void report_error(const Invocation *invocation)
{
    json_auto_t *answer = json_error_answer(invocation->error->message);
    if (invocation->wants_json)
        say_json(answer);
    note("skepctl: %s", invocation->error->message);
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "__complete")) {
        help_complete(argv + 2);
        return OUTCOME_GOOD;
    }
    g_auto(GStrv) words = NULL;
    Invocation invocation = {0};
    invocation.options = cli_options_parse(argv, &words, &invocation.error);
    invocation.wants_json = invocation.options != NULL
                                ? member_flag(invocation.options, "json")
                                : g_strv_contains((const char *const *)argv, "--json");
    Outcome outcome = invocation.options != NULL ? run(&invocation, words) : OUTCOME_ERROR;
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(&invocation, "Cannot write the output: %s", g_strerror(errno));
    if (invocation.error != NULL) {
        report_error(&invocation);
        outcome = OUTCOME_ERROR;
    }
    g_clear_error(&invocation.error);
    client_free(invocation.client);
    json_decref(invocation.options);
    return (int)outcome;
}
