/* What a step or a call means to a query engine. The rows are in rules/notifications.def. */
#pragma once

#include "change/change.h"
#include "classify/method.h"

/* Of the fields that one step changes, the latest in this list decides. */
typedef enum {
    EVENT_IGNORE,           /* The field says nothing of the statement. */
    EVENT_REFRESH_IF_ALONE, /* Unless another field shows which statement it was. */
    EVENT_NOTHING,
    EVENT_REFRESH,
    EVENT_INVALIDATE,
} EventAction;

/* Its action is EVENT_NOTHING, EVENT_REFRESH or EVENT_INVALIDATE. */
typedef struct {
    const char *kind;
    EventAction action;
} Impact;

Impact impact_on_step(const Step *step);
Impact impact_on_call(Operation operation);
