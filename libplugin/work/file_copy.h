/*
 * Where a path rule has files copied, work waits here for the host. Each function gives FALSE,
 * with `awaits_files` set, until the host is ready. Changes have this zone's paths.
 */
#pragma once

#include "change/change.h"
#include "work/work.h"

/* What a job has asked of the host, kept from try to try. */
typedef struct {
    char *pending; /* As skep_host.fetch_files takes it, until it is done; or NULL. */
    gboolean has_asked, has_told_of_moves;
} FileRequests;

/* Begins each try: whether what an earlier one asked for is done. */
gboolean file_copy_poll(Work *work, FileRequests *files);
/* Asks for the files of what another zone's change makes or alters. */
gboolean file_copy_await(Work *work, FileRequests *files, Metastore *metastore,
                         const Change *change);
/* Asks again, once objects of the change are diverged no more. */
gboolean file_copy_await_again(Work *work, FileRequests *files, Metastore *metastore,
                               const Change *change);
/* Says which objects a repair makes, so that the files they lack do not count as deleted. */
gboolean file_copy_note_repair(Work *work, FileRequests *files, Metastore *metastore,
                               const Change *repair);
/* Says which folders a change has moved, once it is applied: what is known of them goes along. */
gboolean file_copy_note_moves(Work *work, FileRequests *files, Metastore *metastore,
                              const Change *change);
