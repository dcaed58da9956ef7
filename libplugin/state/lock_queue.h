/*
 * Gives scopes their turns, in the order of asking. A scope joins the queues of all its names at
 * once, so none can deadlock. The agreed claims use one of these, and a zone's jobs another.
 */
#pragma once

#include "state/scope.h"

typedef struct LockQueue LockQueue;
typedef struct LockRequest LockRequest;

/* `granted` may be called within lock_request and lock_release, and must call neither. */
LockQueue *lock_queue_new(void (*granted)(void *context, void *owner), void *context);
/* Frees the turns that have not ended too, and grants nothing more. */
void lock_queue_free(LockQueue *lock_queue);

LockRequest *lock_request(LockQueue *lock_queue, Scope *scope, void *owner);
void lock_pass_to(LockRequest *lock, void *owner);
/* Whether it was granted or not. */
void lock_release(LockQueue *lock_queue, LockRequest *lock);
/*
 * For a granted turn that has one name alone: the owners of the next turns for that name, up to
 * `limit`, as long as each has no other name alone and waits for nothing else.
 */
GPtrArray *lock_followers(const LockRequest *lock, guint limit);
/* Whether a later scope waits for one of its names. */
gboolean lock_is_awaited(const LockRequest *lock);
