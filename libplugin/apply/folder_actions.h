/*
 * A folder action is what a metastore is to do to folders of this zone's own storage. Hive reports
 * success when the storage has failed it, so the applier notes each one for its caller to verify.
 */
#pragma once

#include "apply/context.h"

typedef enum {
    FOLDER_DELETE,
    FOLDER_MOVE,
    FOLDER_EMPTY,
    FOLDER_LEAVE, /* The folder of a dropped external table stays, until its database goes. */
} FolderActionKind;

typedef struct {
    FolderActionKind kind;
    Key *key;           /* The object, by its name afterwards; of several partitions, the table. */
    GPtrArray *folders; /* Locations. Of a move: from and to. */
    gboolean is_unsent; /* The metastore has yet to be asked. */
    guint64 since_ms;   /* For the caller: a file that is newer is not the action's. */
} FolderAction;

/* An array of FolderAction. */
GPtrArray *folder_actions_new(void);
/* Lends the action, which has no folders yet. */
FolderAction *folder_actions_add(GPtrArray *folder_actions, FolderActionKind kind, const Key *key);
void folder_action_add_folder(FolderAction *action, skep_object_kind kind, GBytes *image);

/* After the metastore has made that step, on the object that was `source`. */
void folder_actions_note_step(const Applier *applier, FolderActionKind kind, const Step *step,
                              GBytes *source);
