/* Lets the threads that arrive during one commit share the next, and so its sync. */
#pragma once

#include <glib.h>

typedef struct GroupCommit GroupCommit;

/* Commits all of `items` or none. One runs at a time, on the thread of one of them. */
typedef gboolean (*CommitFn)(void *context, const GPtrArray *items, GError **error);

GroupCommit *group_commit_new(CommitFn commit, void *context);
void group_commit_free(GroupCommit *self);

/* Blocks until the commit that has `item` has ended, and gives its outcome. */
gboolean group_commit_join(GroupCommit *self, void *item, GError **error);
