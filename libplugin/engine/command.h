/* A command from the host that waits for its answer. zone/commands.c has the table of commands. */
#pragma once

#include "engine/core.h"

typedef struct Command {
    skep_result_fn done;
    void *argument;
    json_t *arguments;
    const char *variant; /* Tells apart the commands that one function runs. */
    guint64 ticket;
    guint64 deadline_ms;
    /* Gives the answer, once the proposal is taken. */
    void (*on_taken)(Engine *engine, struct Command *command);
    /* If set, it is called after every event, and it alone ends the wait. */
    void (*poll)(Engine *engine, struct Command *command);

    json_t *edit;
    json_t *rule;          /* The edited one. */
    guint64 rules_version; /* The version that it waits for the proxies to store, or 0. */
} Command;

/* The `poll` of a command that a background job answers, and whose own timeouts end the wait. */
void command_keep_waiting(Engine *engine, Command *command);
/* Gives the host `answer`, which it takes, or else the error; and frees the command. */
void command_finish(Engine *engine, Command *command, json_t *answer, const GError *error);
/* Takes `body`, and calls `then` once the replicated state has accepted the proposal. */
gboolean command_propose(Engine *engine, Command *command, ProposalKind kind, Value *body,
                         void (*then)(Engine *engine, Command *command), GError **error);
/* Sets `*key` to what the arguments dbName and tableName name, or to NULL if they are absent. */
gboolean command_read_container(const json_t *arguments, Key **key, GError **error);
