/*
 * Compares one folder with the truth zone's, and decides what a check reports and what a repair
 * may do to it. It changes nothing.
 *
 * A client puts its files in place before its call, so one look cannot tell a write that is under
 * way from a fault. A difference is reported, and a client's work is undone, only if an earlier
 * look has seen the same.
 */
#pragma once

#include "repair/folder_view.h"
#include "repair/unit.h"

typedef enum {
    FOLDER_IS_LEVEL, /* As far as the task cares. */
    FOLDER_DIFFERS,  /* A repair mends it. */
    FOLDER_AWAITS_LOOK,
    FOLDER_IS_REFUSED, /* Its row says why. */
} FolderOutcome;

/* How the truth zone's whole set is taken. */
typedef enum {
    MEND_BY_RESTORING,
    MEND_REMOVING_STRAYS, /* Also files under names that the truth zone lacks. */
    MEND_AS_WRITE,        /* The zones agree on the set before it, so it is a step like any. */
} Mending;

typedef struct {
    FolderOutcome outcome;
    Mending mending;
    json_t *row;              /* For the report; or NULL. */
    gboolean keeps_extra;     /* Strays are to stay, so it will not be level. */
    gboolean has_other_files; /* It differs by files that the truth zone does not have. */
    gboolean is_empty, is_being_written;
    guint64 files_to_copy, bytes_to_copy;
} FolderVerdict;

typedef struct {
    const Mirror *mirror;
    const RepairUnit *unit;
    const char *truth_zone;
    Value *seen; /* Gets fingerprints, for ANSWER_FILES_SEEN. */
} FolderJudge;

/* `is_new`: the object is yet to get that folder in this zone. */
FolderVerdict folder_judge(const FolderJudge *judge, const FolderView *truth, gboolean is_new);
/* For a fault of storage, which may pass: it waits for the next look, unless this is the last. */
FolderVerdict folder_judge_fault(const FolderJudge *judge, const Folder *folder,
                                 const char *reason);
/* For what no later look will change. */
FolderVerdict folder_judge_refusal(const FolderJudge *judge, const Folder *folder,
                                   const char *reason);
/* Whether the folder now has all the truth zone's files, and nothing is pending there. */
gboolean folder_verify(const Mirror *mirror, const FolderView *truth, GError **error);
