/* One open command, for the code that runs it. */
#pragma once

#include "base/base.h"
#include "common/option.h"
#include "engine/core.h"

typedef struct Command {
    skep_result_fn done;
    void *argument;
    json_t *arguments;
    guint64 ticket;
    guint64 deadline_ms;
    /* Gives the answer, once the proposal is taken. */
    void (*on_taken)(Engine *engine, struct Command *command);
    /* If set, it is called after every event, and it alone ends the wait. */
    void (*poll)(Engine *engine, struct Command *command);

    json_t *edit;
    json_t *rule;          /* The edited one. */
    guint64 rules_version; /* That it waits for the proxies to store, or 0. */
} Command;

/* Puts the clean arguments in place of the given ones. */
gboolean command_clean_arguments(Command *command, const Option *known, GError **error);
/* The `poll` of a command that a background job answers: the background job's own time limits end
 * the wait. */
void command_keep_waiting(Engine *engine, Command *command);
/* Both free the command. The first takes `json`. */
void command_answer(Engine *engine, Command *command, skep_status status, json_t *json);
void command_answer_error(Engine *engine, Command *command, skep_status status, const char *why);
/* Takes `body`. */
gboolean command_propose(Engine *engine, Command *command, ProposalKind kind, Value *body,
                         void (*then)(Engine *engine, Command *command), GError **error);
