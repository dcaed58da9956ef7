/*
 * Mirroring files. Start here.
 *
 * The folder of each partition, or unpartitioned table, has an agreed file set. Only a file step in
 * the order changes it. A zone compares its own storage with its own index, and with nothing else.
 *
 *   folder       says which folder holds an object's files
 *   listing      reads what a folder holds; storage makes the calls; file_names judges the names
 *   file_index   is what the zone has published or landed in one folder, and what it still must do
 *   difference   turns the difference between a listing and the index into a file_step
 *   intake       takes agreed steps: it opens each folder (open_folder), and runs the next four
 *   agreement    takes a step into the index; adoption finds the files that are here already
 *   conflicts    judges what clients did to a folder while another zone's step was on its way
 *   placement    chooses the name under which each file lands
 *   landing      makes the storage follow the index: fetches, moves to the trash, moves into place
 *   relocation   follows a folder that a metastore has moved or deleted; left_behind moves its rest
 *   upgrade      keeps what was removed in format 1 from coming back, by that format's ledgers
 *   folder_board is what threads share: which folders are in use, and which have a fault
 *
 * All of it is blocking code for worker threads, and any of it may be tried again after a failure.
 */
#pragma once

#include "files/folder_board.h"
#include "files/storage.h"
#include "files/trash.h"
#include "match/ruleset.h"

#define INCOMING_FOLDER OWN_FOLDER "/incoming"

/* What one try works with. */
typedef struct {
    const skep_host *host; /* For its zone, its storage and its log. */
    FolderBoard *board;
    const Ruleset *rules;
    guint64 claim;              /* Names the files that it publishes. Or 0. */
    guint64 unix_ms;            /* Dates what it moves to the trash. */
    const CopyWatcher *watcher; /* Of what it fetches; or NULL. */
} Mirror;

/* Whether a zone with that host mirrors any files under those rules. */
gboolean mirror_is_on(const skep_host *host, const Ruleset *rules);
/* The location in `zone` of a neutral path, or NULL if that zone has no root for it. */
char *mirror_locate(const Mirror *mirror, const char *zone, const char *path);
char *mirror_locate_here(const Mirror *mirror, const char *path);
/* "/rest" of skep://RULE/rest, or "". */
const char *mirror_below_root(const char *path);
/* `own` is a name below the root, in this zone, of the path rule that has `path`. */
char *mirror_locate_own(const Mirror *mirror, const char *path, const char *own);
/* Where in this zone's trash `path` would go now: TRASH_FOLDER/20270103T014525Z-CLAIM/rest. */
char *mirror_locate_trash(const Mirror *mirror, const char *path);
/* Where the file of that id, in the folder `path`, waits to be moved into place. */
char *mirror_locate_incoming(const Mirror *mirror, const char *path, guint64 id);
/* `name` is as in skep_file, and so may be "". */
char *location_of_file(const char *folder, const char *name);

void mirror_log(const Mirror *mirror, skep_log_level level, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
