/*
 * Checks promise 6. Each table and partition gets one file when it first appears on a file system,
 * and this follows who deletes or moves it.
 */
#pragma once

#include "history.h"

typedef struct FileHistory FileHistory;

FileHistory *file_history_new(Scheduler *scheduler, gboolean shared_storage);
void file_history_free(FileHistory *file_history);

/* A FileWatcher. */
void file_history_file_moved(void *context, const char *tag, const char *from, const char *to);
/* Around each call that may change a metastore. */
void file_history_begin(FileHistory *file_history, const Landing *landing, const Message *request);
void file_history_end(FileHistory *file_history);
/* The files now in that directory may end late. Who deletes or moves them is still checked. */
void file_history_excuse_within(FileHistory *file_history, guint zone, const char *directory);
/*
 * So may those that an unacknowledged write of that zone moved last; or of them, those that an
 * exchange moved while no object there had them. Tells whether there are any.
 */
gboolean file_history_excuse_unacknowledged(FileHistory *file_history, guint zone,
                                            gboolean if_exchanged_unseen);
/* Stops following the zone's own copies of files that another zone has elsewhere. Likewise. */
gboolean file_history_excuse_missed_moves(FileHistory *file_history, guint zone);
/* Once all is quiet: each object's file must be where the zone's metadata says. */
void file_history_verify(FileHistory *file_history, guint zone, const Model *model);
