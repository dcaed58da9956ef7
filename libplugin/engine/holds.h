/* The tables that the host is putting files into, whose folders this zone must leave in place. */
#pragma once

#include "state/scope.h"

typedef struct {
    Scope *scope;
    guint64 position; /* Of the last entry that the zone had taken when it last grew. */
} Hold;

/* By the names that the host gives them. */
typedef GTree Holds;

Holds *holds_new(void);
/* Adds a set of tables' keys to the hold of that name, which it makes if there was none. */
const Hold *holds_add(Holds *holds, const char *name, GTree *tables, guint64 position);
void holds_end(Holds *holds, const char *name);
gboolean holds_conflict(Holds *holds, Scope *scope);
