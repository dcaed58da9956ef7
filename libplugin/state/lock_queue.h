/*
 * Grants locks on scopes, first come, first served. A request joins the queues of all its names at
 * once, so requests cannot deadlock. The agreed claims use one lock queue, and a zone's jobs
 * another.
 */
#pragma once

#include "state/scope.h"

typedef struct LockQueue LockQueue;
typedef struct LockRequest LockRequest;

/* `granted` may be called within lock_request and lock_release, and must call neither. */
LockQueue *lock_queue_new(void (*granted)(void *context, void *owner), void *context);
/* Also frees the requests that were not released, and grants nothing more. */
void lock_queue_free(LockQueue *lock_queue);

LockRequest *lock_request(LockQueue *lock_queue, Scope *scope, void *owner);
void lock_pass_to(LockRequest *lock, void *owner);
/* Ends the request, whether it was granted or not. */
void lock_release(LockQueue *lock_queue, LockRequest *lock);
/*
 * For a granted lock with just one exclusive name: the owners of the next requests for that name,
 * up to `limit`, as long as each has no other exclusive name and waits for nothing else.
 */
GPtrArray *lock_followers(const LockRequest *lock, guint limit);
/* Whether a later scope waits for one of its names. */
gboolean lock_is_awaited(const LockRequest *lock);
