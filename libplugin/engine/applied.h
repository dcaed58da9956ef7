/* Remembers the other zones' changes that this zone has lately applied, within a fixed size. */
#pragma once

#include "engine/core.h"

struct Applied *applied_new(void);
void applied_free(struct Applied *applied);

/* It became visible at some time since `began_ms`, which is 0 if an earlier host applied it. */
void applied_add(Engine *engine, Scope *scope, Ruleset *rules, GBytes *change, guint64 began_ms);
/* Gives the work of a client's write those that the client may not have seen. */
void applied_lend(const Engine *engine, Work *work);
