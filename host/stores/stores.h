/*
 * The host's skep_storage. Start here.
 *
 *   store      is what a driver implements; location is what it is given
 *   local      drives this machine's file systems; remote drives all that rclone reaches
 *   carrying   runs the copies or moves of one call; transfer takes bytes between two drivers
 *   meter      counts the bytes, and keeps to the limit
 */
#pragma once

#include "common/settings.h"
#include "host/state/state.h"
#include "host/stores/progress.h"
#include "host/stores/store.h"

typedef struct Stores Stores;

/*
 * Reaches no store until it is used. Borrows its arguments for its life. `index` is NULL for a
 * caller that needs no file index.
 */
Stores *stores_new(const Settings *settings, State *index, GError **error);
/* Only once no call is under way. */
void stores_free(Stores *stores);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stores, stores_free)

/* In place of the limit that the settings give for live copies. Only before the first call. */
void stores_set_limit(Stores *stores, guint64 bytes_per_second);

/* The rest is for any thread. */

const skep_storage *stores_interface(const Stores *stores);
/* Ends the copies that are under way, and fails those that come later. */
void stores_stop_copying(Stores *stores);
/* The same for every call that reaches a store. */
void stores_stop(Stores *stores);

/* For the host's own small files; `text` is a location. They block, and fail as a driver does. */
gboolean stores_list(Stores *stores, const char *text, StoreFileFn take, void *argument,
                     GError **error);
GBytes *stores_read(Stores *stores, const char *text, GError **error);
/* Whole or not at all, in place of any file that is there. */
gboolean stores_write(Stores *stores, const char *text, skep_bytes bytes, GError **error);
/* With all that is in it. It may be absent. */
gboolean stores_remove(Stores *stores, const char *text, GError **error);

CopyProgress stores_progress(Stores *stores);
