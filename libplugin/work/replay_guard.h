/*
 * Keeps an object from being created or dropped a second time until the order knows that the zone
 * has applied the first (engine/replay_barrier.h). Otherwise a zone that was restored from a backup
 * could replay both unnoticed, and drop a newer object or its folder. Any thread may call it.
 */
#pragma once

#include "change/change.h"

typedef struct ReplayGuard ReplayGuard;

ReplayGuard *replay_guard_new(void);
void replay_guard_free(ReplayGuard *guard);

gboolean replay_guard_admits(ReplayGuard *guard, const Change *change);
/* Once it is saved that the change is applied. */
void replay_guard_add(ReplayGuard *guard, const Change *change);
/* Call these in turn. The second forgets what had been added when the first was called. */
void replay_guard_close(ReplayGuard *guard);
void replay_guard_forget_closed(ReplayGuard *guard);
