/* Gathers the items of waiting threads into groups, and commits one group at a time. */
#include "host/state/group_commit.h"

typedef struct {
    GPtrArray *items;
    GCond changed; /* Its own, so that the end of a commit does not wake the whole next group. */
    gboolean has_ended, is_committed;
    GError *error;
} Group;

struct GroupCommit {
    CommitFn commit;
    void *context;

    GMutex lock; /* Guards what follows, and the groups. */
    Group *gathering;
    gboolean is_committing;
};

GroupCommit *group_commit_new(CommitFn commit, void *context)
{
    GroupCommit *self = g_new(GroupCommit, 1);
    *self = (GroupCommit){.commit = commit, .context = context};
    g_mutex_init(&self->lock);
    return self;
}

void group_commit_free(GroupCommit *self)
{
    g_mutex_clear(&self->lock);
    g_free(self);
}

static Group *group_new(void)
{
    Group *group = g_rc_box_new0(Group);
    group->items = g_ptr_array_new();
    g_cond_init(&group->changed);
    return group;
}

static void group_clear(void *argument)
{
    Group *group = argument;
    g_ptr_array_unref(group->items);
    g_cond_clear(&group->changed);
    g_clear_error(&group->error);
}

/* Holds the lock, except while it commits. */
static void commit_gathered(GroupCommit *self)
{
    Group *group = g_steal_pointer(&self->gathering);
    self->is_committing = TRUE;
    g_mutex_unlock(&self->lock);
    group->is_committed = self->commit(self->context, group->items, &group->error);
    g_mutex_lock(&self->lock);
    self->is_committing = FALSE;
    group->has_ended = TRUE;
    if (self->gathering != NULL)
        g_cond_signal(&self->gathering->changed);
    g_cond_broadcast(&group->changed);
}

gboolean group_commit_join(GroupCommit *self, void *item, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    Group *group = self->gathering != NULL ? g_rc_box_acquire(self->gathering) : group_new();
    self->gathering = group;
    g_ptr_array_add(group->items, item);
    while (self->is_committing && !group->has_ended)
        g_cond_wait(&group->changed, &self->lock);
    if (!group->has_ended)
        commit_gathered(self);
    gboolean is_committed = group->is_committed;
    if (!is_committed)
        g_propagate_error(error, g_error_copy(group->error));
    g_rc_box_release_full(group, group_clear);
    return is_committed;
}
