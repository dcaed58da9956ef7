/* Remembers the other zones' changes that this zone has lately applied, within a fixed size. */
#pragma once

#include "engine/core.h"
#include "work/origin/submission.h"

struct RecentChanges *recent_changes_new(void);
void recent_changes_free(struct RecentChanges *recent);

/* It became visible at some time since `began_ms`, which is 0 if an earlier host applied it. */
void recent_changes_add(Engine *engine, Scope *scope, Ruleset *rules, GBytes *change,
                        guint64 began_ms);
/* Finds those that a client may not have seen, if it read these names at that time. */
void recent_changes_find_unseen(const Engine *engine, Scope *scope, ReadTimes read,
                                UnseenChanges *unseen);
