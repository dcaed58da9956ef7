/* The commands. To add one, put it in a table below: help and completion are made from those. */
#pragma once

#include "api/skepctl/client.h"
#include "api/skepctl/table.h"
#include "common/containers.h"
#include "common/error.h"

/* The exit status. */
typedef enum { OUTCOME_GOOD = 0, OUTCOME_DIFFERENT = 1, OUTCOME_ERROR = 2 } Outcome;

typedef struct Command Command;

typedef struct {
    const Command *command;
    char **words; /* Those after the command's name; as many as its `arguments` allow. */
    json_t *options;
    gboolean wants_json;
    Client *client; /* Made by the first call. */
    GError *error;  /* Printed at the end, and makes the outcome OUTCOME_ERROR. */
} Invocation;

struct Command {
    const char *name; /* One word, or two. */
    /* Such as "ID [ZONE...]": brackets mark the optional, dots the repeated. */
    const char *arguments;
    const char *summary;
    Outcome (*run)(Invocation *invocation);
    const char *options;  /* Their names, beyond COMMON_OPTIONS, with spaces between. */
    const char *examples; /* Lines, each without "skepctl ". */
    /* For a `run` that several commands share: their API call, and how to print its answer. */
    const char *method, *path;
    void (*print)(const json_t *answer);
};

/* Each table ends with a NULL name. */
const Command *member_commands(void);
const Command *rule_commands(void);
const Command *task_commands(void);
const Command *scan_commands(void);
const Command *trash_commands(void);
const Command *catalog_commands(void);
const Command *event_commands(void);
const Command *policy_commands(void);
const Command *reader_commands(void);
const Command *doctor_commands(void);
const Command *help_commands(void);

/* Of Command: those of all the tables. */
GPtrArray *command_list(void);
/* The command with the longest name that `words` begin with, or NULL. */
const Command *command_find(char *const *words);
/* The names of all the options that it takes. */
GStrv command_dup_options(const Command *command);

/* Sets the invocation's error. */
Outcome fail(Invocation *invocation, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* NULL unless it was given. */
const char *option_text(const Invocation *invocation, const char *name);
/* Whether any option in `list` was given. If so, it sets the error to "--OPTION why". */
gboolean refuse_options(Invocation *invocation, const char *list, const char *why);
/* Splits DB[.TABLE] at its first dot, into the two fields of `target`. */
gboolean read_object_name(Invocation *invocation, const char *name, json_t *target,
                          const char *database_field, const char *table_field);

/* Calls the API. Gives the answer; or NULL, with the invocation's error set. */
json_t *ask(Invocation *invocation, const Call *call);
/* Prints an answer as JSON if that is wanted, else with `print`. Takes NULL for a failed call. */
Outcome show(const Invocation *invocation, const json_t *answer,
             void (*print)(const json_t *answer));
Outcome ask_and_show(Invocation *invocation, const Call *call, void (*print)(const json_t *answer));
/* The command's own call, in whose path the words stand for each "{}". */
Call command_call(const Invocation *invocation, const json_t *query, const json_t *body);
/* The `run` of a command that only makes its call and prints the answer. */
Outcome run_call(Invocation *invocation);
