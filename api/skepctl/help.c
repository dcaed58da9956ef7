/* Prints help, and completes words for the shell. */
#include "api/skepctl/help.h"

#include "api/skepctl/options.h"

/* zsh runs it too, through bashcompinit. With no candidate, the shell completes file names. */
static const char completion_script[] = "_skepctl() {\n"
                                        "    COMPREPLY=($(\"${COMP_WORDS[0]}\" __complete "
                                        "\"${COMP_WORDS[@]:1:$COMP_CWORD}\" 2>/dev/null))\n"
                                        "}\n"
                                        "complete -o default -F _skepctl skepctl\n";

char *help_dup_usage(const Command *command)
{
    return g_strchomp(g_strdup_printf("skepctl %s %s", command->name, command->arguments));
}

char *help_dup_subcommands(const Command *command)
{
    g_autoptr(GPtrArray) commands = command_list();
    g_autofree char *prefix = g_strconcat(command->name, " ", NULL);
    GString *names = g_string_new(NULL);
    FOR_EACH (const Command, other, commands)
        if (g_str_has_prefix(other->name, prefix))
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "; also: ", other->name);
    return g_string_free(names, FALSE);
}

static void print_options(GStrv names)
{
    puts("\nOptions:");
    for (char **name = names; *name != NULL; name++) {
        const CliOption *option = cli_option_find(*name);
        g_autofree char *form = g_strjoin(" ", option->name, option->value, NULL);
        g_autofree char *letter = g_strdup_printf("-%c,", option->letter);
        printf("  %-3s --%-18s %s\n", option->letter != 0 ? letter : "", form, option->help);
    }
}

static void print_examples(const char *examples)
{
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);
    puts("\nExamples:");
    for (char **line = lines; *line != NULL; line++)
        printf("  skepctl %s\n", *line);
}

static void print_overview(void)
{
    puts("Usage: skepctl COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:");
    g_autoptr(GPtrArray) commands = command_list();
    FOR_EACH (const Command, command, commands)
        printf("  %-18s %s\n", command->name, command->summary);
    g_auto(GStrv) names = g_strsplit(COMMON_OPTIONS " version", " ", -1);
    print_options(names);
    print_examples("diff thrift://east:9083 thrift://west:9083\n"
                   "--config live-hive-site.xml status\n"
                   "help repair");
    puts("\nIn place of options: SKEP_CONFIG, SKEP_API, and SKEP_TOKEN_FILE or SKEP_TOKEN.\n"
         "Exit status: 0 equal or well, 1 different or unwell, 2 error.");
}

Outcome help_show(Invocation *invocation, char *const *words)
{
    if (words[0] == NULL) {
        print_overview();
        return OUTCOME_GOOD;
    }
    const Command *command = command_find(words);
    if (command == NULL)
        return fail(invocation, "There is no command '%s'. See skepctl help", words[0]);
    g_autofree char *usage = help_dup_usage(command);
    g_autofree char *subcommands = help_dup_subcommands(command);
    g_auto(GStrv) names = command_dup_options(command);
    printf("Usage: %s [OPTIONS]\n\n%s%s.\n", usage, command->summary, subcommands);
    print_options(names);
    print_examples(command->examples);
    return OUTCOME_GOOD;
}

static gboolean takes_value(const char *word)
{
    const CliOption *option = g_str_equal(word, "-c")        ? cli_option_find("config")
                              : g_str_has_prefix(word, "--") ? cli_option_find(word + 2)
                                                             : NULL;
    return option != NULL && option->value != NULL;
}

/* The finished words that are neither options nor their values. NULL if a value comes next. */
static GStrv dup_plain_words(char *const *words)
{
    g_autoptr(GStrvBuilder) plain = g_strv_builder_new();
    gboolean is_value = FALSE;
    for (; words[1] != NULL; words++) {
        /* bash makes three words of --name=value. */
        if (g_str_equal(*words, "="))
            continue;
        if (!is_value && **words != '-' && !g_str_equal(*words, "help"))
            g_strv_builder_add(plain, *words);
        is_value = takes_value(*words);
    }
    return is_value ? NULL : g_strv_builder_end(plain);
}

static void complete_options(const Command *command, const char *start)
{
    g_auto(GStrv) names = command != NULL ? command_dup_options(command)
                                          : g_strsplit(COMMON_OPTIONS " version", " ", -1);
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *option = g_strconcat("--", *name, NULL);
        if (g_str_has_prefix(option, start))
            puts(option);
    }
}

static void complete_commands(GStrv before, const char *start)
{
    g_autoptr(GPtrArray) commands = command_list();
    guint count = g_strv_length(before);
    FOR_EACH (const Command, command, commands) {
        g_auto(GStrv) name = g_strsplit(command->name, " ", -1);
        if (g_strv_length(name) == count + 1 && (count == 0 || g_str_equal(name[0], before[0])) &&
            g_str_has_prefix(name[count], start))
            puts(name[count]);
    }
}

void help_complete(char *const *words)
{
    g_auto(GStrv) before = words[0] != NULL ? dup_plain_words(words) : NULL;
    if (before == NULL)
        return;
    const char *start = words[g_strv_length((GStrv)words) - 1];
    if (*start == '-')
        complete_options(command_find(before), start);
    else
        complete_commands(before, start);
}

static Outcome run_help(Invocation *invocation)
{
    return help_show(invocation, invocation->words);
}

static Outcome run_completion(Invocation *invocation)
{
    if (g_str_equal(invocation->words[0], "zsh"))
        puts("autoload -U +X bashcompinit && bashcompinit");
    else if (!g_str_equal(invocation->words[0], "bash"))
        return fail(invocation, "SHELL must be bash or zsh, not '%s'", invocation->words[0]);
    fputs(completion_script, stdout);
    return OUTCOME_GOOD;
}

const Command *help_commands(void)
{
    static const Command commands[] = {
        {"completion", "SHELL", "Print the completion script for bash or zsh",
         .run = run_completion, "",
         "completion bash > ~/.local/share/bash-completion/completions/skepctl"},
        {"help", "[COMMAND...]", "Show a command's options and examples", .run = run_help, "",
         "help rules add"},
        {0},
    };
    return commands;
}
