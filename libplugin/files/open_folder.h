/* A folder that one try holds on the board, with its index and its latest listing. */
#pragma once

#include "files/conflict_kind.h"
#include "files/file_index.h"
#include "files/folder.h"

typedef struct {
    const Mirror *mirror;
    Folder folder;
    char *location; /* In this zone. */
    FileIndex *index;
    Listing *listing;   /* NULL until it has been read. */
    gboolean may_write; /* This zone's clients may, so what they do to it counts. */

    /* For landing. */
    const char *source_path; /* Where other zones have it. */
    gboolean is_late;        /* An earlier step was taken without its files. */
    gboolean is_unused;      /* Its table is yet to be made here, so no statement writes to it. */
    const char *model_zone;  /* Whose folder a new one takes after, or NULL. */
    GHashTable *fetched;     /* An IndexedFile's id to the StoredFile that waits to be landed. */
    GError *obstacle;        /* Why something stays pending, or NULL. */
} OpenFolder;

OpenFolder *open_folder_new(const Mirror *mirror, const Folder *folder, GError **error);
void open_folder_free(OpenFolder *open);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenFolder, open_folder_free)

/* Ends the holds of every folder that was opened with that mirror. */
void open_folders_release(const Mirror *mirror);
gboolean open_folder_list(OpenFolder *open, GError **error);
gboolean open_folder_has_history(const OpenFolder *open);
/* Whether it still has any of the agreed rows that it had before the files that are arriving. */
gboolean open_folder_keeps_rows(const OpenFolder *open);
/* Its files are not there, because the folder is not. That is no client's removal. */
gboolean open_folder_is_missing(const OpenFolder *open);
/* Saves the changed indexes of an array of OpenFolder. */
gboolean open_folders_save(const Mirror *mirror, const GPtrArray *folders, GError **error);
gboolean open_folder_save(const OpenFolder *open, GError **error);
/* Logs it, and keeps it in the index for the folder's next step to publish. */
void open_folder_note_conflict(OpenFolder *open, ConflictKind kind);

/* Puts a fault on the board, and into the log if it is news. A NULL `reason` clears it. */
void folder_report(const Mirror *mirror, const Folder *folder, FaultKind kind, const char *reason);
void folder_warn(const Mirror *mirror, const Folder *folder, const char *what);
#define FOLDER_IS_MISSING "its folder is missing"
#define CHANGED_MEANWHILE "a client changed the folder meanwhile"
#define NOT_A_WRITER                                                                               \
    "its files were changed in this zone, which may not write the table; repair it from a zone "   \
    "that may"
#define LEFTOVER_FOLDER "the folder held files from before, which go to the trash"
