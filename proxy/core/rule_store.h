/* The rules that route writes, their copy on disk, and when a version may be acknowledged. */
#pragma once

#include "proxy/io/loop.h"
#include "skep.h"

typedef struct RuleStore RuleStore;

/* Loads what an earlier run left at `path`. Free it after the loop, whose workers use it. */
RuleStore *rule_store_new(const skep_api *api, Loop *loop, const char *path);
void rule_store_free(RuleStore *store);

/* NULL while there are none. Valid until they are replaced and the writes under them have ended. */
const skep_rules *rule_store_rules(const RuleStore *store);

/*
 * Routes by that document from now on, and starts to save it. If it cannot be read there are no
 * rules, since the old ones are known to be out of date.
 */
void rule_store_replace(RuleStore *store, skep_bytes document);
/*
 * Whether to tell the host now that this version is in force. TRUE once after each replacement,
 * when it is on disk and all writes under older rules have ended.
 */
gboolean rule_store_take_acknowledgement(RuleStore *store, guint64 *version);
/* Names the watcher to wake when an acknowledgement may be due, or NULL. */
void rule_store_notify(RuleStore *store, IoWatcher *watcher);
/* Tries a failed save again. */
void rule_store_tick(RuleStore *store);

/*
 * Call these around each write that goes straight to the metastore. The first returns the
 * epoch of the rules, which rises with each replacement and is never zero.
 */
guint64 rule_store_begin_write(RuleStore *store);
void rule_store_end_write(RuleStore *store, guint64 epoch);
/* Whether the rules have not been replaced since that epoch. */
gboolean rule_store_is_current(const RuleStore *store, guint64 epoch);
