/* The tables that the host is putting files into. This zone drops and moves none of their folders.
 */
#pragma once

#include "order/scope.h"

typedef struct {
    Scope *scope;
    guint64 position; /* Of the last entry that the zone had taken when it began. */
} Hold;

typedef GTree Holds;

Holds *holds_new(void);
/* Gives the table's hold, which stays as it was if there is one. */
const Hold *holds_add(Holds *holds, const Key *table, guint64 position);
void holds_remove(Holds *holds, const Key *table);
gboolean holds_conflict(Holds *holds, Scope *scope);
