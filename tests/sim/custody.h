/*
 * Checks promise 6. Each table and partition gets one file when it first appears on a file system,
 * and this follows who deletes or moves it.
 */
#pragma once

#include "history.h"

typedef struct Custody Custody;

Custody *custody_new(Agenda *agenda, gboolean shared_storage);
void custody_free(Custody *custody);

/* A FileWatcher. */
void custody_file_moved(void *context, const char *tag, const char *from, const char *to);
/* Around each call that may change a metastore. */
void custody_begin(Custody *custody, const Landing *landing, const Message *request);
void custody_end(Custody *custody);
/* The files now in that directory may end astray. Who deletes or moves them is still checked. */
void custody_excuse_within(Custody *custody, guint zone, const char *directory);
/*
 * So may those that an unacknowledged write of that zone moved last; or of them, those that an
 * exchange moved while no object there had them. Tells whether there are any.
 */
gboolean custody_excuse_unacknowledged(Custody *custody, guint zone, gboolean if_exchanged_unseen);
/* Stops following the zone's own copies of files that another zone has elsewhere. Likewise. */
gboolean custody_excuse_missed_moves(Custody *custody, guint zone);
/* Once all is quiet: each object's file must be where the zone's metadata says. */
void custody_verify(Custody *custody, guint zone, const Model *model);
