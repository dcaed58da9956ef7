/*
 * One `rclone rcd`, on loopback and with a secret, for all of a host's calls. It is started by the
 * first call, and again by the first after it has died. Threads may share one.
 */
#pragma once

#include "common/json.h"
#include "common/settings.h"
#include "host/stores/store.h"

typedef struct Rclone Rclone;

/* Borrows its arguments for its life. */
Rclone *rclone_new(const Settings *settings, GCancellable *stop);
void rclone_free(Rclone *rclone);

/* The errors of these are SKEP_NOT_FOUND where rclone says so, and otherwise SKEP_UNAVAILABLE. */

/* Takes over `arguments`. `answer` may be NULL. */
gboolean rclone_call(Rclone *rclone, const char *method, json_t *arguments, json_t **answer,
                     GError **error);
/* As operations/list, which it gives one item at a time. Takes over `arguments`. */
gboolean rclone_list(Rclone *rclone, json_t *arguments, void (*take)(void *, const json_t *item),
                     void *argument, GError **error);
/* As Store's `read`, but the range must begin within the file and not be empty. */
gboolean rclone_download(Rclone *rclone, const char *fs, const char *path, guint64 offset,
                         guint64 length, StoreBytesFn take, void *argument, GError **error);
/* Writes the bytes of the transfer's source; or, without one, an empty file. */
gboolean rclone_upload(Rclone *rclone, const char *fs, const char *path, FileTransfer *transfer,
                       GError **error);
/* As rclone_call, for a copy that rclone makes by itself. It ends when copies are stopped. */
gboolean rclone_call_for(Rclone *rclone, FileTransfer *transfer, const char *method,
                         json_t *arguments, GError **error);

/* A smaller file is uploaded in one piece, so that its ETag is its digest. */
enum { RCLONE_SINGLE_PART_BYTES = 5 * 1024 * 1024 };
