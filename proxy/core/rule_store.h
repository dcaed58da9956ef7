/* The rules that route writes, their copy on disk, and when a version may be acknowledged. */
#pragma once

#include "proxy/io/loop.h"
#include "skep.h"

typedef struct RuleStore RuleStore;

/* Loads what an earlier run left at `path`. Free it after the loop, whose workers use it. */
RuleStore *rule_store_new(const skep_api *api, Loop *loop, const char *path);
void rule_store_free(RuleStore *store);

/* NULL while there are none. Valid until the next rule_store_replace, or while a ticket is out. */
const skep_rules *rule_store_rules(const RuleStore *store);

/*
 * Routes by that document from now on, and starts to save it. If it cannot be read there are no
 * rules, since the old ones are known to be out of date.
 */
void rule_store_replace(RuleStore *store, skep_bytes document);
/* TRUE once after each replacement, when it is on disk and all older writes have ended. */
gboolean rule_store_take_acknowledgement(RuleStore *store, guint64 *version);
/* Names the watcher to wake when there may be one to take, or NULL. */
void rule_store_notify(RuleStore *store, IoWatcher *watcher);
/* Tries a failed save again. */
void rule_store_tick(RuleStore *store);

/* These bracket each write that goes straight to the metastore. A ticket is never zero. */
guint64 rule_store_begin_write(RuleStore *store);
void rule_store_end_write(RuleStore *store, guint64 generation);
/* Whether the rules are still those of when the ticket was given. */
gboolean rule_store_is_current(const RuleStore *store, guint64 generation);
