/* What a zone's threads share about its folders. Each function may be called from any thread. */
#pragma once

#include "catalog/key.h"
#include "files/ledgers.h"

typedef struct FolderBoard FolderBoard;

FolderBoard *folder_board_new(void);
void folder_board_free(FolderBoard *board);
LedgerCache *folder_board_ledgers(FolderBoard *board);

/*
 * Claims lock names, and two tables may have one folder. So whoever changes an index holds its
 * folder, and so does a claim from its listing until its step is in the index. It never blocks.
 */
gboolean folder_board_hold(FolderBoard *board, const char *path, guint64 holder);
void folder_board_release(FolderBoard *board, guint64 holder);

/* Landings use the incoming folders, and a sweep removes from them, so they take turns. */
gboolean folder_board_begin_landing(FolderBoard *board);
void folder_board_end_landing(FolderBoard *board);
gboolean folder_board_begin_sweep(FolderBoard *board);
void folder_board_end_sweep(FolderBoard *board);

/* Why a folder may give other rows than in another zone, and what mends that. */
typedef enum {
    FAULT_UNPUBLISHED, /* It is missing or unreadable, or its changes are held back. */
    FAULT_UNLANDED,    /* Agreed files have yet to come or to go. */
    FAULT_UNEQUAL,     /* Another zone has another idea of its file set. A repair mends it. */
    FAULT_KINDS
} FaultKind;

typedef struct {
    FaultKind kind;
    char *path;
    Key *key; /* The table or partition. */
    char *reason;
} FolderFault;

/* A NULL `reason` clears it. Whether that is news. */
gboolean folder_board_set_fault(FolderBoard *board, FaultKind kind, const char *path,
                                const Key *key, const char *reason);
/* A copy of the reason of one of the folder's faults, or NULL. */
char *folder_board_find_fault(FolderBoard *board, const char *path);
/* Clears all faults of a folder and of those within it. */
void folder_board_forget(FolderBoard *board, const char *path);
guint folder_board_count_faults(FolderBoard *board);
/* Copies of the first `limit` faults, by path. `*total` counts them all. */
GPtrArray *folder_board_list_faults(FolderBoard *board, guint limit, guint *total);

typedef struct {
    guint64 fetched_files, fetched_bytes;
    guint64 adopted_files;
    guint64 trashed_files;
    guint64 conflicts;
} FileTotals;

void folder_board_count(FolderBoard *board, FileTotals more);
FileTotals folder_board_totals(FolderBoard *board);
