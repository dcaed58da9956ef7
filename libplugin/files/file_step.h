/* A file step changes the file set of one folder. A change carries them beside its other steps. */
#pragma once

#include "files/folder.h"

typedef struct {
    guint64 id; /* Made from the claim that added it. Names may differ from zone to zone. */
    char *name; /* As the origin has it. */
    guint64 bytes;
    char *tag, *version; /* Of an added file, in the origin's store. */
} StepFile;

/* The values are stored. */
enum {
    STEP_IS_WHOLE = 1 << 0,    /* `added` is the whole set, and not only what is new. */
    STEP_IS_NEW = 1 << 1,      /* Its object is new, or has just got this folder. */
    STEP_IS_UNCALLED = 1 << 2, /* A scan found it, so no statement is known to have made it. */
    STEP_DELETES = 1 << 3,     /* Its object has gone, and with it the folder and all within. */
    STEP_ABANDONS = 1 << 4,    /* Its object has gone or left, and the files stay. */
    STEP_HAS_HISTORY = 1 << 5, /* See Listing. */
    STEP_REPLACES = 1 << 6,    /* It is an overwrite, of rows that an earlier step has removed. */
    STEP_IS_UNLISTED = 1 << 7, /* Its object is new, and the origin could not list the folder. */
    STEP_IS_PAST = 1 << 8,     /* In the origin, clients may since have used its places again. */
};

typedef struct {
    Folder folder;
    guint flags;
    char *moved_from;   /* The folder, with all within it, came from there. Then it has no files. */
    guint64 base;       /* file_index_digest in the origin, before the step. */
    GPtrArray *added;   /* Of StepFile, */
    GPtrArray *removed; /* and so is this. */
    guint conflicts;    /* Each ConflictKind that its zone has found since its last step. */

    /* Not stored. */
    char *origin;
    guint64 claim;
    gboolean is_unmoved; /* This zone has renamed the object, and left its folder. */
} FileStep;

FileStep *file_step_new(const Folder *folder, guint flags);
void file_step_free(FileStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileStep, file_step_free)
/* Copies `file` into `added` or `removed`. */
void step_files_add(GPtrArray *files, StepFile file);
/* Whether it only moves, deletes or abandons a folder. */
gboolean file_step_relocates(const FileStep *step);

typedef GPtrArray FileSteps;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSteps, g_ptr_array_unref)

FileSteps *file_steps_new(void);
Value *file_steps_encode(const FileSteps *steps); /* NULL if there are none. */
/* Those of a packed change that concern `zone`. */
FileSteps *file_steps_unpack(GBytes *change, const char *zone, const char *origin, guint64 claim,
                             GError **error);
