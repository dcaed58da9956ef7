/* Help and shell completion, made from the tables of commands and options. */
#pragma once

#include "api/skepctl/command.h"

/* Of the command that `words` name, or of all if there are none. */
Outcome help_show(Invocation *invocation, char *const *words);
/* Such as "skepctl rules show ID". */
char *help_dup_usage(const Command *command);
/* "; also: rules add, rules show" for the commands that begin with its name, or "". */
char *help_dup_subcommands(const Command *command);
/* Prints what may follow `words`, the last of which is unfinished. */
void help_complete(char *const *words);
