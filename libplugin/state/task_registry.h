/* The part of the replicated state that holds checks, repairs and their schedules. */
#pragma once

#include "catalog/key.h"
#include "common/operation.h"
#include "state/actions.h"
#include "state/entry.h"
#include "wire/pack.h"

typedef struct {
    guint64 id;      /* The position of the entry that started it. */
    json_t *request; /* With its "type", and the "zones" that are compared with the truth zone. */
    json_t *status;  /* What its notes have said. See common/operation.h. */
    GPtrArray *rows; /* Those that its notes have brought, packed. */
    Actions actions; /* The rest of its report. */
} Task;

/* A repair that some zones have yet to report. */
typedef struct {
    guint64 task;
    Key *key;
    json_t *zones; /* A list. */
} OpenUnit;

typedef struct {
    GTree *tasks;      /* By id. The oldest that have ended make room for new ones. */
    GTree *units;      /* Claim to OpenUnit. */
    json_t *schedules; /* By rule. */
} TaskRegistry;

TaskRegistry *registry_new(void);
void registry_free(TaskRegistry *registry);

Task *registry_find(const TaskRegistry *registry, guint64 id);
Task *registry_find_named(const TaskRegistry *registry, const char *identity);
gboolean task_is_running(const Task *task);

/* These take the structs of PROPOSAL_TASK, PROPOSAL_NOTE and PROPOSAL_SCHEDULE. */
gboolean registry_start(TaskRegistry *registry, guint64 position, const Value *body,
                        GError **error);
gboolean registry_note(TaskRegistry *registry, const Value *body, GError **error);
gboolean registry_schedule(TaskRegistry *registry, const Value *body, GError **error);

/* Takes a CHANGE_UNIT. FALSE if its task has ended, and then no zone may make that repair. */
gboolean registry_open_unit(TaskRegistry *registry, guint64 task, guint64 claim,
                            const Value *asked);
/* Takes the struct of a PROPOSAL_ANSWER, also after its task has ended. */
void registry_answer(TaskRegistry *registry, const char *zone, const Value *body);
gboolean registry_awaits(const TaskRegistry *registry, guint64 claim, const char *zone);
/* Whether the zone has yet to report one of the task's repairs. */
gboolean registry_task_awaits(const TaskRegistry *registry, guint64 task, const char *zone);

Value *registry_encode(const TaskRegistry *registry);
void registry_restore(TaskRegistry *registry, const Value *value);
