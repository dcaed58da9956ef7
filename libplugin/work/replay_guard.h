/*
 * The databases, tables and partitions that have come or gone by changes which the order does not
 * yet know to be applied. None of them comes or goes again until it does (engine/fence.h). So no
 * replay that goes unnoticed can drop a newer object, or make an old one and drop its folder again.
 * Any thread.
 */
#pragma once

#include "change/change.h"

typedef struct ReplayGuard ReplayGuard;

ReplayGuard *replay_guard_new(void);
void replay_guard_free(ReplayGuard *guard);

gboolean replay_guard_admits(ReplayGuard *guard, const Change *change);
/* Once it is saved that the change is applied. */
void replay_guard_add(ReplayGuard *guard, const Change *change);
/* Sets apart all that was added so far, for replay_guard_forget_closed. The two take turns. */
void replay_guard_close(ReplayGuard *guard);
void replay_guard_forget_closed(ReplayGuard *guard);
